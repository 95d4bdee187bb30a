package outputs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/folder"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
)

// A target is the folder that is written to. Its root keeps every write inside it,
// whatever links there are.
type target struct {
	*folder.Folder
	root    *os.Root
	folders pack.Folders
}

var (
	errDiffers = errors.New("a different file is there")
	errLinked  = errors.New("a link on its way leads out of the folder")
	errHome    = errors.New("that is in Grove's home")
	errFolder  = errors.New("a folder has that name")
)

func openTarget(dir, home string, create bool) (*target, error) {
	f, err := folder.Open(dir, home)
	if err == nil && f.InHome(f.Dir) {
		err = errHome
	}
	if err == nil && create {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &target{f, root, pack.Folders{Root: root}}, nil
}

// put makes an entry appear whole or not at all, and reports whether it wrote a file or a link.
func (t *target) put(e pack.Entry, content io.Reader, replace bool) (bool, error) {
	parent, err := t.Real(path.Dir(e.Path))
	resolved := path.Join(parent, path.Base(e.Path))
	switch {
	case err != nil:
		return false, err
	case !job.Under(parent, t.Dir):
		return false, errLinked
	case t.InHome(resolved):
		return false, errHome
	}
	e.Path = strings.TrimPrefix(resolved[len(t.Dir):], "/")
	if e.Mode.IsDir() {
		return false, pack.Create(t.root, e, nil)
	}
	in := t.root // for a link, which is judged by its whole path, and for the first file of a new folder
	if dir, name, err := t.folders.Of(e.Path); err == nil && e.Link == "" {
		in, e.Path = dir, name
	}
	there, err := in.Lstat(e.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, err
	case there.IsDir():
		return false, errFolder
	case !replace:
		return false, compare(in, e, content, there)
	}
	if e.Link != "" || there != nil && !there.Mode().IsRegular() {
		defer t.Forget()
	}
	partial := e
	partial.Path = path.Join(path.Dir(e.Path), ".grove-"+rand.Text()[:12])
	if err := pack.Create(in, partial, content); err != nil {
		return false, err
	}
	if err := in.Rename(partial.Path, e.Path); err != nil {
		return false, errors.Join(err, in.Remove(partial.Path))
	}
	return true, nil
}

// compare returns errDiffers unless what is there is the same as the entry.
func compare(in *os.Root, e pack.Entry, content io.Reader, there fs.FileInfo) error {
	if there.Mode().Type() != e.Mode.Type() || e.Link == "" && there.Size() != e.Size {
		return errDiffers
	}
	if e.Link != "" {
		link, err := in.Readlink(e.Path)
		if err == nil && link != e.Link {
			err = errDiffers
		}
		return err
	}
	f, err := in.Open(e.Path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	size := min(e.Size, 64<<10)
	ours, theirs := make([]byte, size), make([]byte, size)
	for rest := e.Size; rest > 0; rest -= size {
		size = min(size, rest)
		if _, err := io.ReadFull(content, ours[:size]); err != nil {
			return err
		}
		if _, err := io.ReadFull(f, theirs[:size]); err != nil {
			return err
		}
		if !bytes.Equal(ours[:size], theirs[:size]) {
			return errDiffers
		}
	}
	return nil
}
