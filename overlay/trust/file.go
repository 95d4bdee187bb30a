package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const fileVersion = 1

// header starts every file.
type header struct {
	Version int `json:"version"`
}

func currentHeader() header { return header{fileVersion} }

type record interface {
	storedKey | storedMembership | storedInvitations | storedOrders
}

// load reads a file. If there is none, the error wraps fs.ErrNotExist.
func load[R record](path string, into *R) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var h header
	if err := json.Unmarshal(data, &h); err != nil {
		return damaged(path, err)
	}
	if h.Version > fileVersion {
		return fmt.Errorf("%s has format version %d, but this Grove reads version %d: upgrade Grove", path, h.Version, fileVersion)
	}
	if h.Version != fileVersion {
		return damaged(path, errors.New("it has no format version"))
	}
	if err := json.Unmarshal(data, into); err != nil {
		return damaged(path, err)
	}
	return nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%v): restore it from a backup, or move it away to start without it", path, cause)
}

// store replaces a file durably and all at once. Only its owner can read it.
func store[R record](path string, r R) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = replace(path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	if runtime.GOOS == "windows" { // it cannot sync a directory
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
