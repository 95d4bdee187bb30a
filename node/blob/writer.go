package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/hashed"
	"github.com/grovegrid/grove/node/job"
)

// Writer streams a blob whose hash is not yet known.
type Writer struct {
	store   *Store
	job     job.ID
	file    *os.File // nil once committed or discarded
	out     hashed.File
	size    balancer.Bytes
	granted balancer.Bytes // the size up to which the disk had room
	failed  bool
}

const (
	// roomEvery is how much is written between two looks at the disk.
	roomEvery = 4 << 20
	// commitsAtOnce is how many calls of CommitSoon may be under way. Further ones wait.
	commitsAtOnce = 64
)

// Create begins a blob. The caller ends it with Commit or Discard.
func (s *Store) Create(j job.ID) (*Writer, error) {
	f, err := os.CreateTemp(s.partial, "")
	if err != nil {
		return nil, fmt.Errorf("store an output of job %s: %w", j, err)
	}
	return &Writer{store: s, job: j, file: f, out: hashed.File{To: f, Hash: sha256.New(), Durable: true}}, nil
}

func (w *Writer) Write(p []byte) (int, error) {
	if end := w.size + balancer.Bytes(len(p)); end > w.granted && w.store.Room != nil {
		if err := w.store.Room(int64(len(p))); err != nil {
			w.failed = true
			return 0, err
		}
		w.granted = end + roomEvery
	}
	n, err := w.out.Write(p)
	w.failed = w.failed || err != nil
	w.size += balancer.Bytes(n)
	return n, err
}

// Size returns how much has been written.
func (w *Writer) Size() int64 { return int64(w.size) }

func (w *Writer) blob() core.Blob {
	return core.Blob{Hash: job.Hash(w.out.Hash.Sum(nil)), Size: w.size}
}

// Commit names the blob. Once it returns, the blob survives a power cut.
func (w *Writer) Commit() (core.Blob, error) {
	b := w.blob()
	err := errors.Join(w.file.Sync(), w.file.Close())
	if err == nil {
		err = w.store.adopt(w.file.Name(), w.job, b.Hash)
	}
	if err != nil {
		w.Discard()
		return core.Blob{}, fmt.Errorf("store an output of job %s: %w", w.job, err)
	}
	w.file = nil
	return b, nil
}

// CommitSoon is Commit on another goroutine, so that several share the disk's syncs. It returns
// what waits for the outcome. Nothing else may use w before that has.
func (w *Writer) CommitSoon() func() (core.Blob, error) {
	w.store.commits <- struct{}{}
	commit := sync.OnceValues(func() (core.Blob, error) {
		defer func() { <-w.store.commits }()
		return w.Commit()
	})
	go func() { _, _ = commit() }()
	return commit
}

// Discard drops what was written. After Commit it does nothing.
func (w *Writer) Discard() {
	if w.file != nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name()) // else the next Open does
		w.file = nil
	}
}

// adopt waits for the disk without the lock, or each removal would wait too, and hold up every other commit.
func (s *Store) adopt(path string, j job.ID, h job.Hash) error {
	root, err := s.moveIn(path, j, h)
	if err != nil {
		return err
	}
	if err := root(); err != nil {
		s.rooted.Remove(j)
		return err
	}
	if err := s.syncDir(s.folder(j)); !errors.Is(err, fs.ErrNotExist) { // else it was removed just after it arrived
		return err
	}
	return nil
}

// moveIn returns what syncs the name of the job's folder, once for all its blobs.
func (s *Store) moveIn(path string, j job.ID, h job.Hash) (root func() error, _ error) {
	s.folders.RLock()
	defer s.folders.RUnlock()
	root, known := s.rooted.Get(j)
	if err := os.Mkdir(s.folder(j), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	} else if err == nil || !known {
		root = sync.OnceValue(func() error { return s.syncDir(s.jobs) })
		s.rooted.Add(j, root)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if err = os.Rename(path, s.file(j, h)); err == nil {
		s.intact.Add(s.file(j, h), info.ModTime())
	} else if s.Has(j, h) { // Windows does not replace a file that is being read
		err = os.Remove(path)
	}
	return root, err
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	d, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
