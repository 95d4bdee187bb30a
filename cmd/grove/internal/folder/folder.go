// Package folder tells where the paths under a user's folder really lead. It may import node/job.
package folder

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/grovegrid/grove/node/job"
)

// Folder is one that files are read from or written to. Its paths have slashes.
type Folder struct {
	Dir   string // absolute, with no link in it
	home  string // likewise; empty if there is none to keep out of
	known map[string]string
}

// Open resolves a folder and Grove's home, neither of which need exist.
func Open(dir, home string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{known: map[string]string{}}
	if f.Dir, err = f.resolve(filepath.ToSlash(dir)); err != nil {
		return nil, err
	}
	if f.home, err = f.resolve(filepath.ToSlash(home)); err != nil {
		return nil, err
	}
	if f.Dir != f.home && f.InHome(f.Dir) { // whoever works there keeps files of their own in it
		f.home = ""
	}
	return f, nil
}

// Real returns the absolute path that a relative one leads to, whether or not that exists.
func (f *Folder) Real(name string) (string, error) { return f.resolve(path.Join(f.Dir, name)) }

func (f *Folder) resolve(absolute string) (string, error) {
	if resolved, ok := f.known[absolute]; ok {
		return resolved, nil
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if parent := path.Dir(absolute); errors.Is(err, fs.ErrNotExist) && parent != absolute {
		resolved, err = f.resolve(parent)
		resolved = path.Join(resolved, path.Base(absolute))
	}
	if err != nil {
		return "", err
	}
	f.known[absolute] = filepath.ToSlash(resolved)
	return f.known[absolute], nil
}

// Forget must be called after a link has been made or replaced.
func (f *Folder) Forget() { clear(f.known) }

// InHome reports whether a real path is Grove's home, or lies in it.
func (f *Folder) InHome(resolved string) bool { return f.home != "" && job.Under(resolved, f.home) }
