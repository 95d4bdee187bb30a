package inputs

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// everywhere is what no share is needed for, or can stand in for.
var everywhere = []string{"/dev", "/proc", "/sys", "/bin", "/usr/bin"}

func underAny(p string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return job.Under(p, folder) })
}

// InSystem reports whether tasks may read a path on a node that shares nothing.
func InSystem(p string) bool { return underAny(p, cell.SystemPaths()) }

// Grid is where a job may run.
type Grid struct {
	Nodes []api.Node
	// Guest says that the submitter's tasks can read no more on the node that was asked than on the others.
	Guest bool
}

// RequireShares adds to the job's needs the shares that its absolute paths lie under. It
// calls survey only if there is such a path, and returns what the user should know.
// The Needs.Paths that spec has already are the environments of its programs.
func (in *Inputs) RequireShares(spec *job.Spec, survey func() (Grid, error)) (notes []string, err error) {
	if spec.Needs.Wasm {
		if k := slices.IndexFunc(in.found.Absolute[:min(len(in.found.Absolute), maxUnshared)], exists); k >= 0 {
			notes = []string{in.found.Absolute[k] + " is an absolute path, so it does not travel, and a module sees only its own folder: name it by a relative path"}
		}
		return notes, nil
	}
	paths := slices.DeleteFunc(in.found.Absolute, func(p string) bool { return p == "/" || underAny(p, everywhere) })
	if path.IsAbs(spec.Program) && !InSystem(spec.Program) {
		paths = append(paths, spec.Program)
	}
	environments := slices.Clone(spec.Needs.Paths)
	if len(paths)+len(environments) == 0 {
		return nil, nil
	}
	grid, err := survey()
	if err != nil {
		return nil, err
	}
	var shares []string
	for _, n := range grid.Nodes {
		shares = append(shares, n.Shares...)
	}
	// Of nested shares the deepest is required, which each of the others meets too.
	slices.SortFunc(shares, func(a, b string) int { return strings.Compare(b, a) })
	shares = slices.Compact(shares)
	others := slices.DeleteFunc(grid.Nodes, func(n api.Node) bool { return (n.Self && !grid.Guest) || n.Slots == 0 })
	var unshared []string
	for _, p := range paths {
		k := slices.IndexFunc(shares, func(share string) bool { return job.Under(p, share) })
		switch {
		case underAny(p, environments):
		case k >= 0:
			if !slices.Contains(spec.Needs.Paths, shares[k]) {
				spec.Needs.Paths = append(spec.Needs.Paths, shares[k])
			}
			// The program was found here, but the same path may hold other data, or be read-only.
			spec.Needs.Away = spec.Needs.Away || p != spec.Program
		case len(others) > 0 && len(unshared) < maxUnshared && !InSystem(p):
			unshared = append(unshared, strings.TrimSuffix(p, "/*"))
		}
	}
	effect, where := "tasks can read it only on this node. Name it by a relative path, or start other nodes with --share", "here and "
	if grid.Guest {
		effect, where = "no task can read it, as the system node does not run tasks as you. Name it by a relative path, or ask for a --share", ""
	}
	if k := slices.IndexFunc(unshared, exists); k >= 0 {
		notes = append(notes, fmt.Sprintf("%s is an absolute path, so it does not travel, and no node shares it: %s", unshared[k], effect))
	}
	if len(environments) > 0 {
		notes = append(notes, environmentNote(environments, others, where)...)
	}
	return notes, nil
}

// maxUnshared bounds the paths that are looked for on disk.
const maxUnshared = 64

func exists(p string) bool {
	_, err := os.Stat(p)
	return err == nil
}

func environmentNote(environments []string, others []api.Node, where string) []string {
	needs, sharing := job.Needs{Paths: environments}, 0
	for _, n := range others {
		if lack, _ := needs.Lack(&job.Traits{Shares: n.Shares}, false); lack == 0 {
			sharing++
		}
	}
	if sharing > 0 && sharing == len(others) {
		return nil
	}
	flags := []string{"grove", "up"}
	for _, p := range environments {
		flags = append(flags, "--share", p)
	}
	return []string{fmt.Sprintf("the job uses the environment %s, so it runs only %son nodes that share it (%d now). To add a node that has it: %s",
		environments[0], where, sharing, show.Words(flags))}
}
