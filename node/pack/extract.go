package pack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// ErrEscapes says that a link was not made, because it may lead out of its folder.
var ErrEscapes = errors.New("the link leads outside its folder")

// Extract creates a pack's entries under root, and returns the links that it
// left out with ErrEscapes. It replaces nothing: see Create.
func Extract(root *os.Root, r io.Reader) (skipped []Entry, err error) {
	err = Walk(r, func(e Entry, content io.Reader) error {
		err := Create(root, e, content)
		if errors.Is(err, ErrEscapes) {
			skipped, err = append(skipped, e), nil
		}
		return err
	})
	return skipped, err
}

// Create makes one entry under root, with the folders above it, under the umask.
// The error is fs.ErrExist if its name is taken, unless both are folders. A file
// that cannot be finished is removed.
func Create(root *os.Root, e Entry, content io.Reader) error {
	err := create(root, e, content)
	if errors.Is(err, fs.ErrNotExist) {
		if err = root.MkdirAll(path.Dir(e.Path), 0o777); err == nil {
			err = create(root, e, content)
		}
	}
	return err
}

func create(root *os.Root, e Entry, content io.Reader) error {
	switch {
	case e.Mode.IsDir():
		return root.MkdirAll(e.Path, e.Mode.Perm()|0o700)
	case e.Mode.Type() == fs.ModeSymlink:
		if e.Escapes() || belowLink(root, e.Path) {
			return fmt.Errorf("%q -> %q: %w", e.Path, e.Link, ErrEscapes)
		}
		return root.Symlink(e.Link, e.Path)
	}
	f, err := root.OpenFile(e.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|Unpolled, e.Mode.Perm())
	if err != nil {
		return err
	}
	if e.Size > 0 {
		if err = copyExactly(f, content, e.Size); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = root.Remove(e.Path)
		return fmt.Errorf("write %q: %w", e.Path, err)
	}
	return nil
}

// belowLink reports whether a path passes through a link, such as one from
// another pack, and so may be less deep than it looks.
func belowLink(root *os.Root, name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
