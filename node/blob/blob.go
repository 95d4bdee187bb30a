// Package blob keeps content that is too large for a message, named by its
// SHA-256 digest. Each job has a folder of its own, so removing a job needs no
// reference counts. It may import node/core, node/hashed and node/job.
package blob

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/grovegrid/grove/node/job"
)

// ErrMismatch says that content is not what its name promised.
var ErrMismatch = errors.New("content does not match its size and hash")

// Store is a folder of blobs. It is safe for concurrent use within one process.
type Store struct {
	// Room, unless nil, says why the disk cannot take that many more bytes. Set it before any use.
	Room func(bytes int64) error

	jobs    string // holds only complete, synced blobs
	partial string

	// folders keeps a job's folder from being removed while a blob moves in.
	folders sync.RWMutex
	// rooted has the jobs whose folder is known to survive a power cut, or is on its way there.
	rooted *lru.Cache[job.ID, func() error]
	// commits has a token for each CommitSoon that is under way.
	commits chan struct{}
	syncDir func(path string) error

	// intact has the time of change of blobs that were lately written or hashed.
	intact  *lru.Cache[string, time.Time]
	hashing singleflight.Group

	mu        sync.Mutex
	suspended []suspended
}

// Open opens or creates the store in dir, and discards unfinished writes.
func Open(dir string) (*Store, error) {
	s := &Store{jobs: filepath.Join(dir, "v1"), partial: filepath.Join(dir, "partial"), commits: make(chan struct{}, commitsAtOnce), syncDir: syncDir}
	err := errors.Join(os.RemoveAll(s.partial), os.MkdirAll(s.partial, 0o700), os.MkdirAll(s.jobs, 0o700))
	if err == nil {
		s.intact, err = lru.New[string, time.Time](maxIntact)
	}
	if err == nil {
		s.rooted, err = lru.New[job.ID, func() error](maxIntact)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store of large outputs: %w", err)
	}
	return s, nil
}

// folder spells the ID in hex, because a peer chose it.
func (s *Store) folder(j job.ID) string {
	return filepath.Join(s.jobs, "j"+hex.EncodeToString([]byte(j)))
}

func (s *Store) file(j job.ID, h job.Hash) string {
	return filepath.Join(s.folder(j), hex.EncodeToString(h[:]))
}

// Open opens a blob for reading. The error for a missing one is fs.ErrNotExist.
func (s *Store) Open(j job.ID, h job.Hash) (*os.File, error) {
	return os.Open(s.file(j, h))
}

// Has reports whether the whole blob is on disk.
func (s *Store) Has(j job.ID, h job.Hash) bool {
	_, err := os.Stat(s.file(j, h))
	return err == nil
}

// Remove deletes a blob if it is there.
func (s *Store) Remove(j job.ID, h job.Hash) error {
	s.folders.Lock()
	defer s.folders.Unlock()
	if err := os.Remove(s.file(j, h)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if os.Remove(s.folder(j)) == nil { // only after the job's last blob
		s.rooted.Remove(j)
	}
	return nil
}

// RemoveJob deletes every blob of a job.
func (s *Store) RemoveJob(j job.ID) error {
	s.discardSuspended(j)
	s.folders.Lock()
	defer s.folders.Unlock()
	s.rooted.Remove(j)
	return os.RemoveAll(s.folder(j))
}

// Jobs lists the jobs that have blobs, in order.
func (s *Store) Jobs() ([]job.ID, error) {
	entries, err := os.ReadDir(s.jobs)
	if err != nil {
		return nil, err
	}
	var ids []job.ID
	for _, e := range entries {
		if id, err := hex.DecodeString(e.Name()[1:]); err == nil && e.IsDir() {
			ids = append(ids, job.ID(id))
		}
	}
	return ids, nil
}

// Hashes lists a job's blobs.
func (s *Store) Hashes(j job.ID) (hashes []job.Hash, err error) {
	entries, err := os.ReadDir(s.folder(j))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if h, err := hex.DecodeString(e.Name()); err == nil && len(h) == len(job.Hash{}) {
			hashes = append(hashes, job.Hash(h))
		}
	}
	return hashes, err
}
