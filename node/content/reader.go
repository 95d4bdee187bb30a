package content

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/hashed"
	"github.com/grovegrid/grove/node/job"
)

// openBundles is how many bundles a Reader keeps open. A task's files are copied in several
// runs at once, and each run is in a bundle of its own.
const openBundles = 8

// Reader reads one content after another, and opens a bundle once for a run of them.
// It is for one goroutine, which must Close it.
type Reader struct {
	s       *Store
	bundles []bundle // the one opened last is last
	large   *os.File // if that is what was read last
}

type bundle struct {
	file *file
	open *os.File
}

// Reader returns a new Reader.
func (s *Store) Reader() *Reader { return &Reader{s: s} }

// Close closes the files that were read last.
func (r *Reader) Close() {
	for _, b := range r.bundles {
		_ = b.open.Close()
	}
	r.bundles = nil
	r.closeLarge()
}

func (r *Reader) closeLarge() {
	if r.large != nil {
		_ = r.large.Close()
	}
	r.large = nil
}

// Open returns a section of an *os.File that is good until the next call, or ErrMissing.
func (r *Reader) Open(h job.Hash) (*io.SectionReader, error) {
	r.closeLarge()
	// A copy that proves to be damaged is forgotten, and may have a spare.
	for p := r.s.place(h); p.file != nil; p = r.s.place(h) {
		if k := slices.IndexFunc(r.bundles, func(b bundle) bool { return b.file == p.file }); k >= 0 {
			return io.NewSectionReader(r.bundles[k].open, p.offset, p.size), nil
		}
		open, err := r.s.open(p.file)
		switch {
		case errors.Is(err, ErrMissing):
			continue
		case err != nil:
			return nil, err
		case !strings.HasSuffix(p.file.name, bundleSuffix):
			r.large = open
			return io.NewSectionReader(open, p.offset, p.size), nil
		case len(r.bundles) == openBundles:
			_ = r.bundles[0].open.Close()
			r.bundles = slices.Delete(r.bundles, 0, 1)
		}
		r.bundles = append(r.bundles, bundle{p.file, open})
	}
	return nil, ErrMissing
}

// Detach is Open for a reader that outlives the next call. Large content is an *os.File,
// and small content is in memory until it is closed.
func (r *Reader) Detach(h job.Hash) (io.ReadCloser, error) {
	section, err := r.Open(h)
	if err != nil {
		return nil, err
	}
	if file := r.large; file != nil {
		r.large = nil
		return file, nil
	}
	c := copies.Get().(*smallCopy)
	c.data = slices.Grow(c.data[:0], int(section.Size()))[:section.Size()]
	c.Reset(c.data)
	_, err = io.ReadFull(section, c.data)
	return c, err
}

// smallCopy is content in a buffer that serves the next, since garbage for each of
// many small files would cost as much as reading them.
type smallCopy struct {
	bytes.Reader
	data []byte
}

var copies = sync.Pool{New: func() any { return new(smallCopy) }}

// Close must be called only once.
func (c *smallCopy) Close() error {
	copies.Put(c)
	return nil
}

// ReadAll returns the whole of some content, unless it is larger than limit.
func (s *Store) ReadAll(h job.Hash, limit int64) ([]byte, error) {
	r := s.Reader()
	defer r.Close()
	section, err := r.Open(h)
	if err != nil {
		return nil, err
	}
	if section.Size() > limit {
		return nil, ErrMismatch
	}
	data := make([]byte, section.Size())
	_, err = io.ReadFull(section, data)
	return data, err
}

func (s *Store) place(h job.Hash) place {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.places[h]
}

// open opens a complete file, and forgets whatever in it is damaged.
func (s *Store) open(f *file) (*os.File, error) {
	f.checking.Lock()
	defer f.checking.Unlock()
	open, err := os.Open(s.path(f.name))
	if errors.Is(err, fs.ErrNotExist) {
		s.discard(func() *file { return f })
		return nil, ErrMissing
	}
	if err != nil {
		return nil, DiskError{err}
	}
	info, err := open.Stat()
	if err != nil {
		return nil, DiskError{errors.Join(err, open.Close())}
	}
	if !info.ModTime().Equal(f.checked) {
		if !s.check(f, open) {
			_ = open.Close()
			s.discard(func() *file { return f })
			return nil, ErrMissing
		}
		f.checked = info.ModTime()
	}
	return open, nil
}

// check forgets what is damaged in f, and reports whether anything is left.
func (s *Store) check(f *file, open *os.File) (intact bool) {
	sum := sha256.New()
	for _, h := range f.hashes {
		s.mu.Lock()
		places := append([]place{s.places[h]}, s.spares[h]...)
		s.mu.Unlock()
		for _, p := range places {
			if p.file != f {
				continue
			}
			sum.Reset()
			if s.digest(sum, io.NewSectionReader(open, p.offset, p.size), p.size) == nil && job.Hash(sum.Sum(nil)) == h {
				intact = true
			} else if len(f.hashes) > 1 { // else the whole file goes
				s.mu.Lock()
				s.forget(h, f)
				s.mu.Unlock()
			}
		}
	}
	return intact
}

func (s *Store) digest(sum hash.Hash, r io.Reader, size int64) error {
	buf := hashed.Buffers.Get().(*hashed.Buffer)
	defer hashed.Buffers.Put(buf)
	for size > 0 {
		n, err := io.ReadFull(r, buf[:min(int64(len(buf)), size)])
		if err != nil {
			return err
		}
		sum.Write(buf[:n])
		size -= int64(n)
		s.progress.Add(1)
	}
	return nil
}

// Has reports whether the store has all of some content, as far as it knows.
func (s *Store) Has(h job.Hash) bool { return s.place(h).file != nil }

// Follow is Open for content that may still be on its way, or be claimed within grace.
// It returns the whole size, and the bytes from an offset on. Those of a large content
// come as they arrive, and so before they are verified.
func (r *Reader) Follow(ctx context.Context, h job.Hash, from int64, grace time.Duration) (size int64, rest io.Reader, err error) {
	s := r.s
	if !s.Has(h) {
		s.expect(ctx, h, grace)
	}
	var t *tail
	waited := s.until(ctx, func() bool {
		if s.places[h].file != nil || s.claims[h] == nil {
			return true
		}
		if f := s.partial[h]; f != nil && f.growing {
			t, size = &tail{s: s, ctx: ctx, hash: h, grace: grace, file: f, offset: from}, f.size
			t.open, err = os.OpenInRoot(s.dir, f.name) // before it can be renamed, which os.Open would prevent on Windows
		}
		return t != nil
	})
	if err = errors.Join(waited, err); err != nil {
		return 0, nil, err
	}
	if t != nil {
		r.closeLarge()
		r.large = t.open
		return size, t, nil
	}
	section, err := r.Open(h)
	if err != nil {
		return 0, nil, err
	}
	_, err = section.Seek(from, io.SeekStart)
	return section.Size(), section, err
}

// expect reports whether content is here or claimed, within grace.
func (s *Store) expect(ctx context.Context, h job.Hash, grace time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	return s.until(ctx, func() bool { return s.places[h].file != nil || s.claims[h] != nil }) == nil
}

// tail reads a file that is being written. It outlasts a break that is soon resumed.
type tail struct {
	s      *Store
	ctx    context.Context
	hash   job.Hash
	grace  time.Duration
	file   *file
	open   *os.File
	offset int64
}

func (t *tail) Read(p []byte) (int, error) {
	var ready int64
	for {
		var over bool
		err := t.s.until(t.ctx, func() bool {
			ready, over = t.file.written-t.offset, t.file.gone || t.s.places[t.hash].file != nil
			return ready > 0 || over || t.s.claims[t.hash] == nil
		})
		if err != nil {
			return 0, err
		}
		if ready > 0 {
			break
		}
		if over || !t.s.expect(t.ctx, t.hash, t.grace) {
			return 0, ErrMissing
		}
	}
	n, err := t.open.ReadAt(p[:min(int64(len(p)), ready)], t.offset)
	t.offset += int64(n)
	return n, err
}
