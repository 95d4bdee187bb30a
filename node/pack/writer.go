package pack

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
)

// Writer writes a pack. The same entries always give the same bytes, and no
// entries give none.
type Writer struct {
	to  io.Writer
	tar *tar.Writer
	seq sequence
}

// NewWriter returns a Writer that needs no closing: the pack is whole after each Add.
func NewWriter(w io.Writer) *Writer { return &Writer{to: w, tar: tar.NewWriter(w)} }

// Add appends an entry, whose path must come after the last by Compare. For a
// file it takes e.Size bytes from content.
func (w *Writer) Add(e Entry, content io.Reader) error {
	if err := w.seq.admit(e); err != nil {
		return err
	}
	if w.seq.entries == 1 {
		if _, err := io.WriteString(w.to, header); err != nil {
			return err
		}
	}
	// The GNU format takes names of any length that are not UTF-8.
	h := tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: e.Path, Mode: int64(e.Mode.Perm()), Size: e.Size, Linkname: e.Link}
	switch e.Mode.Type() {
	case fs.ModeDir:
		h.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
	}
	err := w.tar.WriteHeader(&h)
	if err == nil && e.Size > 0 {
		err = copyExactly(w.tar, content, e.Size)
	}
	if err != nil {
		return fmt.Errorf("pack %q: %w", e.Path, err)
	}
	return w.tar.Flush()
}
