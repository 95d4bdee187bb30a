// Package workdir puts a task's inputs in its working directory, and packs what
// the task made there. Copies that a task left alone stay for the next one. It
// may import node/hashed, node/job and node/pack.
//
// No process of a task may be alive while a method runs. All access is through
// an os.Root and follows no link, so what a task left cannot lead elsewhere.
package workdir

import (
	"io"
	"io/fs"
	"os"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
)

const folderMode = 0o755

// Input is a file, folder or link that a task finds in its working directory.
type Input struct {
	pack.Entry
	Hash job.Hash // of a file
	// Modified is a file's modification time in Unix nanoseconds. Programs such as gzip, tar and make go by it.
	Modified int64
}

// Dir is one cell's working directory, for the tasks of one job.
type Dir struct {
	path  string
	owner int
	open  func(Input) (io.ReadCloser, error)

	held map[string]*held
	pass int  // counts the marking of held
	used bool // a task may have changed it since the last survey
}

// held is something that was put in the directory.
type held struct {
	Input
	info fs.FileInfo // of a file
	pass int
}

// New takes over an empty directory. Unless owner is -1, copies are given to that user and group.
func New(path string, owner int, open func(Input) (io.ReadCloser, error)) *Dir {
	return &Dir{path: path, owner: owner, open: open, held: map[string]*held{}}
}

// sweep forgets what the latest pass did not mark, and returns its paths.
func (d *Dir) sweep() (paths []string) {
	for path, h := range d.held {
		if h.pass != d.pass {
			delete(d.held, path)
			paths = append(paths, path)
		}
	}
	return paths
}

// give hands something to the task's user.
func (d *Dir) give(in *os.Root, name string) error {
	if d.owner < 0 {
		return nil
	}
	return in.Lchown(name, d.owner, d.owner)
}

func removeAll(root *os.Root, paths []string) error {
	for _, path := range paths {
		if err := root.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
