// Package content keeps the inputs of jobs, named by their SHA-256 digest and shared
// by all jobs. What no job of this node's own needs is a cache with a size limit.
// docs/storage.md has the format. It may import node/catalog, node/hashed and node/job.
package content

import (
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/node/job"
)

var (
	// ErrMissing says that the store does not have some content, or no longer has it intact.
	ErrMissing = errors.New("the content is not here, or is damaged")
	// ErrMismatch says that content is not what its name promised.
	ErrMismatch = errors.New("the content does not match its size and hash")
)

// DiskError is a failure of this node's disk, and not of whoever sent the content.
type DiskError struct{ error }

func (e DiskError) Unwrap() error { return e.error }

// Store is a folder of content. It is safe for concurrent use within one process.
type Store struct {
	dir   string
	limit int64
	room  func(bytes int64) error
	// progress counts the steps of writing and checking.
	progress atomic.Uint64

	mu      sync.Mutex
	places  map[job.Hash]place
	spares  map[job.Hash][]place // further copies, which arrived at the same time or as a repair
	partial map[job.Hash]*file
	claims  map[job.Hash]*Intake
	kept    map[string]*Hold
	idle    list.List // of the files that nothing holds, least recently used first
	cached  int64     // the size of the files that are not kept
	changed chan struct{}
}

// place is where some verified content lies.
type place struct {
	file         *file
	offset, size int64
}

// file is one large content, the start of one, or a bundle of small ones.
type file struct {
	name   string
	size   int64      // while it is written, the size that it may reach
	hashes []job.Hash // of what it holds, or will

	holds, keeps int
	idle         *list.Element
	gone         bool
	synced       bool
	// checked is the time of its last change when it was last known to be right. Files
	// of the cache are not synced, so each is checked at its first use after a start.
	checked  time.Time
	checking sync.Mutex
	// Of a partial file:
	written int64
	growing bool
}

// Open opens or creates the store in dir. room says why the disk cannot take that many more bytes.
func Open(dir string, limit int64, room func(bytes int64) error) (*Store, error) {
	s := &Store{
		dir: filepath.Join(dir, "v1"), limit: limit, room: room,
		places: map[job.Hash]place{}, spares: map[job.Hash][]place{},
		partial: map[job.Hash]*file{}, claims: map[job.Hash]*Intake{}, kept: map[string]*Hold{},
	}
	if err := s.load(); err != nil {
		return nil, fmt.Errorf("open the store of inputs: %w", err)
	}
	s.trim()
	return s, nil
}

// Limit returns the size of the cache.
func (s *Store) Limit() int64 { return s.limit }

// Progress returns a number that changes for as long as content arrives or is checked.
func (s *Store) Progress() uint64 { return s.progress.Load() }

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// nextChange returns a channel that announce closes. The caller holds mu.
func (s *Store) nextChange() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *Store) announce() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// resize sets the size of a file. The caller holds mu.
func (s *Store) resize(f *file, size int64) {
	if f.keeps == 0 && !f.gone {
		s.cached += size - f.size
	}
	f.size = size
}

// drop forgets a file, and returns the name under which it waits to be removed. Its
// own name is free at once, for a new copy. The caller holds mu.
func (s *Store) drop(f *file) string {
	s.resize(f, 0)
	f.gone = true
	if f.idle != nil {
		s.idle.Remove(f.idle)
		f.idle = nil
	}
	for _, h := range f.hashes {
		s.forget(h, f)
		if s.partial[h] == f {
			delete(s.partial, h)
		}
	}
	doomed := s.path(randomName(draftSuffix))
	_ = os.Rename(s.path(f.name), doomed)
	return doomed
}

// forget strikes f from the places of h. The caller holds mu.
func (s *Store) forget(h job.Hash, f *file) {
	spares := slices.DeleteFunc(s.spares[h], func(p place) bool { return p.file == f })
	if s.places[h].file == f {
		if delete(s.places, h); len(spares) > 0 {
			s.places[h], spares = spares[0], spares[1:]
		}
	}
	if delete(s.spares, h); len(spares) > 0 {
		s.spares[h] = spares
	}
}

// discard removes the file that pick returns, if any. pick runs under mu.
func (s *Store) discard(pick func() *file) bool {
	s.mu.Lock()
	f := pick()
	if f == nil || f.gone {
		s.mu.Unlock()
		return false
	}
	doomed := s.drop(f)
	s.mu.Unlock()
	_ = os.Remove(doomed) // else the next Open does
	return true
}

func (s *Store) evictAbove(size int64) bool {
	return s.discard(func() *file {
		if s.cached <= size || s.idle.Len() == 0 {
			return nil
		}
		return s.idle.Front().Value.(*file)
	})
}

// trim brings the cache down to its limit, or to what is in use.
func (s *Store) trim() {
	for s.evictAbove(s.limit) {
	}
}

// EmptyCache evicts all that nothing holds.
func (s *Store) EmptyCache() {
	for s.evictAbove(0) {
	}
}

// MakeRoom evicts from the cache until the disk can take that many bytes, or says why it cannot.
func (s *Store) MakeRoom(bytes int64) error {
	for {
		err := s.room(bytes)
		if err == nil {
			return nil
		}
		s.mu.Lock()
		cached := s.cached
		s.mu.Unlock()
		// The cache is not given up for what would not fit even then.
		if hopeless := bytes > cached && s.room(bytes-cached) != nil; hopeless || !s.evictAbove(0) {
			return err
		}
	}
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
