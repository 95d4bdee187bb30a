package pack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Reader reads a pack, entry by entry. It skips content by seeking where it can.
type Reader struct {
	from io.Reader
	tar  *tar.Reader
	seq  sequence
}

// NewReader reads a pack from r. An empty stream is an empty pack.
func NewReader(r io.Reader) *Reader { return &Reader{from: r} }

// Next moves to the next entry. It returns io.EOF after the last.
func (r *Reader) Next() (Entry, error) {
	if r.tar == nil {
		var first [len(header)]byte
		if _, err := io.ReadFull(r.from, first[:]); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return Entry{}, err
		}
		if string(first[:]) != header {
			return Entry{}, fmt.Errorf("%w: it begins %q, and this version of Grove reads %q", ErrInvalid, first, header)
		}
		r.tar = tar.NewReader(r.from)
	}
	h, err := r.tar.Next()
	if errors.Is(err, io.EOF) {
		return Entry{}, io.EOF
	} else if err != nil {
		return Entry{}, fmt.Errorf("read a pack of files: %w", err)
	}
	e := Entry{Path: h.Name, Mode: fs.FileMode(h.Mode) & fs.ModePerm, Size: h.Size, Link: h.Linkname}
	switch {
	case len(h.PAXRecords) > 0: // they can declare holes, which would unpack to any size
		e.Mode |= fs.ModeIrregular
	case h.Typeflag == tar.TypeDir:
		e.Mode |= fs.ModeDir
	case h.Typeflag == tar.TypeSymlink:
		e.Mode |= fs.ModeSymlink
	case h.Typeflag != tar.TypeReg:
		e.Mode |= fs.ModeIrregular
	}
	if err := r.seq.admit(e); err != nil {
		return Entry{}, err
	}
	return e, nil
}

// Read reads the content of the entry that Next returned.
func (r *Reader) Read(p []byte) (int, error) {
	if r.tar == nil {
		return 0, io.EOF
	}
	return r.tar.Read(p)
}

// Walk calls visit with each entry of a pack and its content, until one fails.
func Walk(r io.Reader, visit func(Entry, io.Reader) error) error {
	for entries := NewReader(r); ; {
		e, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(e, entries)
		}
		if err != nil {
			return err
		}
	}
}

// List returns the entries of a pack.
func List(r io.Reader) (entries []Entry, err error) {
	err = Walk(r, func(e Entry, _ io.Reader) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}
