// Package inputs finds and reads the files that go along with a job's tasks, and works
// out what they and the job's absolute paths ask of a node. It may import node/api,
// node/catalog, node/job and node/runner/cell.
package inputs

import (
	"fmt"
	"io"
	"os"

	"github.com/grovegrid/grove/cmd/grove/internal/folder"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
)

// Inputs is what a job takes from its folder.
type Inputs struct {
	Files *catalog.Catalog
	// LeftOut counts what stays behind, though it is in a folder that travels.
	LeftOut LeftOut

	disk   *disk
	found  *naming.Found
	native bool // a program for this machine is among the files
}

// LeftOut counts files and folders by why they do not travel.
type LeftOut struct {
	Dotfiles int
	Links    int // that lead outside their folder
}

// Depth says how far Gather reads.
type Depth bool

// The depths.
const (
	Listed Depth = false // the files have no hashes, so they cannot be submitted
	Hashed Depth = true
)

// Gather finds the inputs of a valid Spec in spec.Delivery.Dir. Nothing in home is ever
// among them. Its error is the user's to correct.
func Gather(spec *job.Spec, home string, depth Depth) (*Inputs, error) {
	root, err := folder.Open(spec.Delivery.Dir, home)
	if err != nil {
		return nil, err
	}
	in := &Inputs{disk: &disk{dir: root.Dir, listings: map[string]*listing{}}}
	if in.found, err = naming.Find(spec, in.disk); err != nil {
		return nil, err
	}
	if in.found.Unmet != nil && len(spec.After) == 0 { // else an earlier job may create it
		return nil, in.found.Unmet
	}
	w := walker{Inputs: in, root: root}
	for _, name := range in.found.Names {
		if err := w.named(name); err != nil {
			return nil, err
		}
	}
	if err := in.read(w.entries, depth); err != nil {
		return nil, err
	}
	in.Files, err = catalog.New(w.entries, spec.Total())
	return in, err
}

// Empty reports whether nothing travels.
func (in *Inputs) Empty() bool { return len(in.Files.Entries()) == 0 }

// Open opens one of the files.
func (in *Inputs) Open(e *catalog.Entry) (io.ReadCloser, error) { return in.disk.open(e.Path) }

// Notes words what the user may expect to travel, but does not.
func (in *Inputs) Notes(spec *job.Spec) (notes []string) {
	for _, p := range in.found.Outside {
		if _, err := os.Lstat(in.disk.abs(p)); err == nil {
			notes = append(notes, fmt.Sprintf("%s is outside the current directory, so tasks will not find it: submit from a folder above it, or link to it from here and name the link", p))
			break
		}
	}
	if in.found.Here && len(in.Files.Entries()) == 0 && len(spec.After) == 0 {
		notes = append(notes, `in a task, "." is an empty folder of its own; to send all of this one, add -i .`)
	}
	if in.LeftOut.Links > 0 {
		notes = append(notes, "links that lead out of a named folder do not travel; to send what they lead to, give the folder to -i")
	}
	return notes
}
