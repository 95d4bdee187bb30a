package request

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/inputs"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
)

// The bounds on the search for programs.
const (
	maxWords       = 2048
	maxScriptDepth = 3
)

// An environments search follows all that a command may run, to find the virtualenvs and
// conda environments among it. On a node that cannot see one, the search of PATH would
// pass over it, and run the system's program of the same name.
type environments struct {
	spec *job.Spec
	seen map[string]bool
}

// requireEnvironments sets spec.Needs.Paths.
func requireEnvironments(spec *job.Spec) error {
	e := environments{spec, map[string]bool{}}
	words := naming.Words(spec)
	for _, word := range words[:min(len(words), maxWords)] {
		if err := e.pin(word); err != nil {
			return err
		}
	}
	if !spec.Shell && filepath.IsAbs(spec.Args[0]) && spec.Program != "" {
		spec.Program = spec.Args[0]
	}
	e.follow(spec.Program, 0)
	if naming.ValuesRun(spec) {
		for _, axis := range spec.Axes {
			for _, value := range axis.List[:min(len(axis.List), 16*maxWords)] {
				words = append(words, strings.Fields(value)...)
			}
		}
	}
	for _, word := range words {
		e.follow(word, 0)
	}
	return nil
}

// pin makes a relative path to an environment's program absolute. A copy of the program
// would travel alone, and run without the environment's packages.
func (e *environments) pin(word string) error {
	absolute := e.abs(word)
	if !strings.Contains(word, "/") || filepath.IsAbs(word) || !executable(absolute) || environmentOf(absolute) == "" {
		return nil
	}
	k := slices.Index(e.spec.Args, word)
	if k < 0 || e.spec.Shell {
		return fmt.Errorf("%s belongs to an environment, which cannot travel: write it as %s", word, absolute)
	}
	for ; k >= 0; k = slices.Index(e.spec.Args, word) {
		e.spec.Args[k] = absolute
	}
	return nil
}

// abs takes a relative path from the job's folder.
func (e *environments) abs(word string) string {
	if filepath.IsAbs(word) {
		return filepath.Clean(word)
	}
	return filepath.Join(e.spec.Delivery.Dir, word)
}

func executable(file string) bool {
	_, err := exec.LookPath(file)
	return err == nil
}

// follow notes the environment of what a word would run or source, and of what that runs.
func (e *environments) follow(word string, depth int) {
	if word == "" || e.seen[word] || len(e.seen) >= maxWords {
		return
	}
	e.seen[word] = true
	if !strings.Contains(word, "/") {
		for _, dir := range filepath.SplitList(e.spec.Path) {
			if file := filepath.Join(dir, word); filepath.IsAbs(file) && executable(file) {
				e.follow(file, depth)
				break
			}
		}
	}
	file := e.abs(word)
	if !isFile(file) {
		return
	}
	if root := environmentOf(file); root != "" {
		e.require(root)
		return
	}
	// Tools like pipx put a link to an environment's program on PATH.
	if target, err := filepath.EvalSymlinks(file); err == nil && environmentOf(target) != "" {
		e.require(environmentOf(target))
		if filepath.IsAbs(word) && !inputs.InSystem(file) {
			e.require(filepath.Dir(file))
		}
		return
	}
	if depth >= maxScriptDepth || inputs.InSystem(file) && filepath.IsAbs(word) {
		return
	}
	interpreter := inputs.Interpreter(file)
	e.follow(interpreter, depth+1)
	if naming.IsShell(interpreter) || filepath.Ext(file) == ".sh" {
		for _, word := range naming.Words(&job.Spec{Shell: true, Args: []string{inputs.Head(file)}}) {
			e.follow(word, depth+1)
		}
	}
}

// environmentOf returns the root of the environment that has file among its programs.
func environmentOf(file string) string {
	bin := filepath.Dir(file)
	for _, mark := range []string{"pyvenv.cfg", "conda-meta"} {
		if _, err := os.Stat(filepath.Join(bin, "..", mark)); err == nil && filepath.Base(bin) == "bin" {
			return filepath.Dir(bin)
		}
	}
	return ""
}

func (e *environments) require(dir string) {
	if !slices.Contains(e.spec.Needs.Paths, dir) {
		e.spec.Needs.Paths = append(e.spec.Needs.Paths, dir)
	}
}
