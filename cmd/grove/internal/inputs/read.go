package inputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/catalog"
)

// read fills in the modes, sizes and hashes of the files, several at a time.
func (in *Inputs) read(entries []catalog.Entry, depth Depth) error {
	// The catalog takes a path that comes several times as the last has it.
	last := make(map[string]int, len(entries))
	for k := range entries {
		last[entries[k].Path] = k
	}
	var next atomic.Int64
	var native atomic.Bool
	group, ctx := errgroup.WithContext(context.Background())
	for range min(2*runtime.GOMAXPROCS(0), len(entries)) { // half may be waiting for the disk
		group.Go(func() error {
			buffer := make([]byte, 128<<10)
			for k := int(next.Add(1)) - 1; k < len(entries) && ctx.Err() == nil; k = int(next.Add(1)) - 1 {
				if e := &entries[k]; e.Kind == catalog.File && last[e.Path] == k {
					if err := in.readFile(e, depth, buffer, &native); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	err := group.Wait()
	in.native = native.Load()
	return err
}

func (in *Inputs) readFile(e *catalog.Entry, depth Depth, buffer []byte, native *atomic.Bool) error {
	f, err := in.disk.open(e.Path)
	if err != nil {
		return unreadable(e.Path, err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return unreadable(e.Path, err)
	}
	e.Mode, e.Size, e.Modified = info.Mode().Perm(), info.Size(), info.ModTime().UnixNano()
	if err := e.Check(); err != nil {
		return err
	}
	if e.Mode&0o111 != 0 && !native.Load() && elfPlatform(f) == (platform{runtime.GOOS, runtime.GOARCH}) {
		native.Store(true)
	}
	if depth == Listed {
		return nil
	}
	hash := sha256.New()
	if e.Size, err = io.CopyBuffer(hash, io.LimitReader(f, e.Size), buffer); err != nil {
		return unreadable(e.Path, err)
	}
	hash.Sum(e.Hash[:0])
	return nil
}

func unreadable(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot read the input %s: %w", name, err)
}
