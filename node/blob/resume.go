package blob

import (
	"fmt"
	"io"
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/hashed"
	"github.com/grovegrid/grove/node/job"
)

const (
	// minSuspended is the least of a blob that is worth keeping after a break.
	minSuspended = 1 << 20
	// maxSuspended is how many such starts are kept. The oldest goes first.
	maxSuspended = 32
)

type suspended struct {
	hash   job.Hash
	writer *Writer
}

// Fill reads the rest of a blob, and no further, and checks its hash. Unless it fails, the
// caller commits the blob. If the fault is r's, the blob is suspended.
func (w *Writer) Fill(r io.Reader, want core.Blob) error {
	_, err := hashed.Copy(w, r, int64(want.Size-w.size))
	if err != nil && !w.failed {
		w.Suspend(want.Hash)
	} else if err == nil && w.blob() != want {
		err = ErrMismatch
	}
	if err != nil {
		w.Discard()
		return fmt.Errorf("store output %x of job %s: %w", want.Hash[:6], w.job, err)
	}
	return nil
}

// Suspend ends w, and keeps what it has for Resume. After Commit or Discard it does nothing.
func (w *Writer) Suspend(h job.Hash) {
	if w.file == nil || w.size < minSuspended {
		w.Discard()
		return
	}
	s, kept := w.store, *w
	w.file = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.suspended = append(s.suspended, suspended{h, &kept}); len(s.suspended) > maxSuspended {
		s.suspended[0].writer.Discard()
		s.suspended = s.suspended[1:]
	}
}

// Resume hands over the Writer of a suspended blob, or returns nil.
func (s *Store) Resume(j job.ID, h job.Hash) *Writer {
	return s.take(func(u suspended) bool { return u.writer.job == j && u.hash == h })
}

func (s *Store) take(wanted func(suspended) bool) *Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := slices.IndexFunc(s.suspended, wanted)
	if k < 0 {
		return nil
	}
	w := s.suspended[k].writer
	s.suspended = slices.Delete(s.suspended, k, k+1)
	return w
}

func (s *Store) discardSuspended(j job.ID) {
	ofJob := func(u suspended) bool { return u.writer.job == j }
	for w := s.take(ofJob); w != nil; w = s.take(ofJob) {
		w.Discard()
	}
}
