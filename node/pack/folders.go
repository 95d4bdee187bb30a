package pack

import (
	"os"
	"path"
	"syscall"
)

// Unpolled is a flag for opening a regular file. It spares the calls that would try to make it pollable.
const Unpolled = syscall.O_NONBLOCK

// Folders opens a folder once for a run of paths in it, where a Root would walk to it for each.
type Folders struct {
	Root *os.Root

	dir  string
	open *os.Root
}

// Of returns the folder of a local path, which is good until the next call, and the path's name in it.
func (f *Folders) Of(file string) (_ *os.Root, name string, err error) {
	dir, name := path.Split(file)
	if dir == "" {
		return f.Root, name, nil
	}
	if f.open == nil || dir != f.dir {
		f.Close()
		f.dir = dir
		f.open, err = f.Root.OpenRoot(path.Clean(dir))
	}
	return f.open, name, err
}

// Close lets go of the latest folder. Of may be called again.
func (f *Folders) Close() {
	if f.open != nil {
		_ = f.open.Close()
		f.open = nil
	}
}
