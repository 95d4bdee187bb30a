package usage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/grovegrid/grove/node/config"
)

const fileVersion = 1

type stored struct {
	Version int `json:"version"`
	Totals
}

// File keeps a node's Totals. It is not safe for concurrent use.
type File struct {
	Path string
	held []byte // what the file is known to hold
}

// Load returns the stored totals, or else empty ones that start at now. A file that is damaged,
// or from a newer Grove, is moved aside so that Save does not replace it: warning then says so.
func (f *File) Load(now time.Time) (t Totals, warning, err error) {
	text, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return Totals{Since: now}, nil, nil
	} else if err != nil {
		return t, nil, err
	}
	t, cause := parse(text)
	if cause == nil {
		f.held = text
		return t, nil, nil
	}
	aside := fmt.Sprintf("%s.unread-%d", f.Path, now.Unix())
	return Totals{Since: now}, fmt.Errorf("%w; it is kept as %s", cause, aside), os.Rename(f.Path, aside)
}

func parse(text []byte) (Totals, error) {
	var s stored
	if err := json.Unmarshal(text, &s); err != nil {
		return Totals{}, err
	}
	if s.Version != fileVersion {
		return Totals{}, fmt.Errorf("its version is %d, and this Grove reads %d", s.Version, fileVersion)
	}
	return s.Totals, nil
}

// Save replaces the file in one step, unless it holds t already.
func (f *File) Save(t Totals) error {
	text, err := json.Marshal(stored{fileVersion, t})
	if err != nil || bytes.Equal(text, f.held) {
		return err
	}
	if err := config.ReplaceFile(f.Path, text); err != nil {
		return err
	}
	f.held = text
	return nil
}
