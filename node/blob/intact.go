package blob

import (
	"crypto/sha256"
	"io"
	"os"

	"github.com/grovegrid/grove/node/job"
)

// maxIntact is how many blobs a store remembers to be undamaged.
const maxIntact = 4096

// OpenIntact is Open for a reader that does not check the content itself. The error for a damaged
// blob is ErrMismatch. One that was written or hashed since the store was opened is hashed only if it has changed.
func (s *Store) OpenIntact(j job.ID, h job.Hash) (*os.File, error) {
	path := s.file(j, h)
	// A reader that tires of waiting for a large blob asks again.
	if _, err, _ := s.hashing.Do(path, func() (any, error) { return nil, s.check(path, h) }); err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (s *Store) check(path string, h job.Hash) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if changed, ok := s.intact.Get(path); ok && changed.Equal(info.ModTime()) {
		return nil
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if job.Hash(sum.Sum(nil)) != h {
		return ErrMismatch
	}
	s.intact.Add(path, info.ModTime())
	return nil
}
