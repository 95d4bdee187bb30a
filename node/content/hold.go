package content

import (
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/catalog"
)

// syncsAtOnce lets the file system put several files into one commit of its journal.
const syncsAtOnce = 16

// Hold keeps content from being evicted. It is safe for concurrent use.
type Hold struct {
	s     *Store
	name  string         // if it keeps
	files map[*file]bool // nil once released
	// saving orders the writes of its list.
	saving sync.Mutex
}

// Hold returns an empty hold on content that stays part of the cache.
func (s *Store) Hold() *Hold { return &Hold{s: s, files: map[*file]bool{}} }

// Keep returns the hold of that name, which must not be empty. Its content is outside
// the cache's limit, and goes when it is released, unless something else holds it.
func (s *Store) Keep(name string) *Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[name] == nil {
		s.kept[name] = &Hold{s: s, name: name, files: map[*file]bool{}}
	}
	return s.kept[name]
}

// Kept returns the names of the holds that keep content, in order.
func (s *Store) Kept() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.kept))
}

// attach and detach are called under the store's mu.
func (h *Hold) attach(f *file) {
	if h.files == nil || h.files[f] {
		return
	}
	h.files[f] = true
	if f.holds++; f.idle != nil {
		h.s.idle.Remove(f.idle)
		f.idle = nil
	}
	if h.name != "" {
		if f.keeps++; f.keeps == 1 {
			h.s.cached -= f.size
		}
	}
}

func (h *Hold) detach(f *file) {
	if h.files[f] {
		delete(h.files, f)
		if f.holds--; h.name != "" {
			if f.keeps--; f.keeps == 0 && !f.gone {
				h.s.cached += f.size
			}
		}
	}
	if f.holds == 0 && !f.gone && f.idle == nil {
		f.idle = h.s.idle.PushBack(f)
	}
}

// Add holds whichever of contents are here and intact, and returns the others.
func (h *Hold) Add(contents []catalog.Content) (missing []catalog.Content) {
	s := h.s
	readable := map[*file]bool{}
	for {
		var unseen []*file
		missing = missing[:0]
		s.mu.Lock()
		for _, c := range contents {
			f := s.places[c.Hash].file
			if _, seen := readable[f]; f != nil && !seen {
				h.attach(f)
				readable[f], unseen = false, append(unseen, f)
			}
			if len(unseen) == 0 && !readable[f] {
				missing = append(missing, c)
			}
		}
		s.mu.Unlock()
		if len(unseen) == 0 {
			return missing
		}
		for _, f := range unseen {
			open, err := s.open(f)
			// Other failures show when the content is read. Fetching it again would not mend them.
			if readable[f] = !errors.Is(err, ErrMissing); err == nil {
				_ = open.Close()
			}
		}
	}
}

// Size returns the bytes that h holds on the disk.
func (h *Hold) Size() (size int64) {
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	for f := range h.files {
		size += f.size
	}
	return size
}

func (h *Hold) listPath() string { return h.s.path(hex.EncodeToString([]byte(h.name)) + keepSuffix) }

// Save makes a hold that keeps, and all its content, survive a restart or a power cut.
func (h *Hold) Save() error {
	h.saving.Lock()
	defer h.saving.Unlock()
	s := h.s
	var lines []byte
	unsynced := map[*file]string{}
	s.mu.Lock()
	for f := range h.files {
		if !f.gone {
			if lines = append(append(lines, f.name...), '\n'); !f.synced {
				unsynced[f] = s.path(f.name)
			}
		}
	}
	s.mu.Unlock()
	var syncs errgroup.Group
	syncs.SetLimit(syncsAtOnce)
	for f, path := range unsynced {
		syncs.Go(func() error {
			err := syncPath(path, os.O_WRONLY)
			s.mu.Lock()
			defer s.mu.Unlock()
			f.synced = err == nil
			return err
		})
	}
	if err := syncs.Wait(); err != nil {
		return DiskError{err}
	}
	draft := s.path(randomName(draftSuffix))
	err := os.WriteFile(draft, lines, 0o600)
	if err == nil {
		err = syncPath(draft, os.O_WRONLY)
	}
	if err == nil {
		err = os.Rename(draft, h.listPath())
	}
	if err == nil && runtime.GOOS != "windows" { // which cannot sync a folder
		err = syncPath(s.dir, os.O_RDONLY)
	}
	if err != nil {
		return DiskError{errors.Join(err, ignoreMissing(os.Remove(draft)))}
	}
	return nil
}

func syncPath(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Release lets go of everything, for good.
func (h *Hold) Release() {
	s := h.s
	s.mu.Lock()
	files := slices.Collect(maps.Keys(h.files))
	for _, f := range files {
		h.detach(f)
	}
	h.files = nil
	keeps := s.kept[h.name] == h
	if keeps {
		delete(s.kept, h.name)
	}
	s.mu.Unlock()
	if keeps {
		_ = os.Remove(h.listPath()) // else it is released again after the next start
		for _, f := range files {
			s.discard(func() *file {
				if f.holds > 0 {
					return nil
				}
				return f
			})
		}
	}
	s.trim()
}
