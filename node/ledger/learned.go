package ledger

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire"
)

var keyLearned = []byte("learned")

// LearnedFile keeps the state of a node's learners. It is a file apart from the
// ledger because it can be learned again: damage to it must cost nothing else.
// It is not safe for concurrent use.
type LearnedFile struct {
	Path string
	held [sha256.Size]byte // the hash of what the file is known to hold
}

// Load returns the zero Learned if there is no file, and with an error.
func (f *LearnedFile) Load() (core.Learned, error) {
	record, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return core.Learned{}, nil
	}
	if err != nil {
		return core.Learned{}, err
	}
	f.held = sha256.Sum256(record)
	return decode(keyLearned, record, wire.UnmarshalLearned)
}

// Save replaces the file in one step, unless it holds l already.
func (f *LearnedFile) Save(l core.Learned) error {
	data, err := wire.MarshalLearned(l)
	if err != nil {
		return err
	}
	record := seal(keyLearned, data)
	hash := sha256.Sum256(record)
	if hash == f.held {
		return nil
	}
	draft, err := os.OpenFile(f.Path+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(record)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), f.Path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	f.held = hash
	return nil
}
