// Package ledger is a node's durable memory, in one bbolt file: the jobs that
// were submitted on it or that it keeps, with their results, results that it has
// yet to deliver, and what makes it the same node after a restart.
// docs/storage.md has the format.
//
// It may import node/core, node/job, node/wire and overlay.
package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// format is the version of the file's layout.
const format = 1

// DamagedError says that the file is not what was written. It is left as it is.
type DamagedError struct {
	Path  string
	Cause string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the ledger %s is damaged (%s) and was left as it is: restore it from a backup, "+
		"or move it aside, with the folders blobs and inputs, to start without this node's jobs and remembered peers; the node keeps its key and its membership",
		e.Path, e.Cause)
}

// damage is the cause of a DamagedError, where the path is not at hand.
type damage string

func (d damage) Error() string { return string(d) }

// Ledger is safe for concurrent use. Reads see only what is on disk, and MarkCollected.
type Ledger struct {
	// Self tells the node's own jobs from its copies of others'. Set it before any Apply.
	Self overlay.ID
	// BeforeCommit, unless nil, runs before each commit, so that a test can slow the disk. Set it with Self.
	BeforeCommit func()
	// Ended, unless nil, gets the jobs that ended or were removed, after each commit that has any.
	// It must not block. Set it with Self.
	Ended func(...job.ID)

	db       *bolt.DB
	path     string
	log      hclog.Logger
	mapped   atomic.Int64 // about how many bytes, since they were last shed
	shedding atomic.Bool  // shedLater has a timer set
	list     list
	queue
}

// Open opens the ledger at path, and creates it if there is no such file.
func Open(path string, log hclog.Logger) (*Ledger, error) {
	l := &Ledger{path: path, log: log}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(path)
	case err == nil:
		err = guard(func() error { return l.inspect(path, info.Size()) })
	}
	if err == nil {
		err = guard(l.open)
	}
	if err != nil {
		return nil, l.explain(err)
	}
	go l.run()
	return l, nil
}

// Check looks for the damage that shows without writing, in a ledger that no node has open. It need not exist.
func Check(path string) error {
	l := &Ledger{path: path}
	info, err := os.Stat(path)
	if err == nil {
		err = guard(func() error { return l.inspect(path, info.Size()) })
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return l.explain(err)
}

func options(readOnly bool) *bolt.Options {
	return &bolt.Options{ReadOnly: readOnly, Timeout: time.Second, FreelistType: bolt.FreelistMapType}
}

// create builds the file under another name, so that a crash cannot leave a
// ledger that looks damaged.
func create(path string) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := bolt.Open(draft, 0o600, options(false))
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range topBuckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return tx.Bucket(bucketNode).Put(keyFormat, []byte(strconv.Itoa(format)))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// inspect checks a file without being able to change it: opened for writing,
// bbolt would turn an empty file into a new database.
func (l *Ledger) inspect(path string, size int64) error {
	if size == 0 {
		return damage("the file is empty")
	}
	db, err := bolt.Open(path, 0, options(true))
	var system *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return errors.New("another process has it open")
	case errors.As(err, &system):
		return err
	case err != nil:
		return damage(err.Error())
	}
	defer func() { _ = db.Close() }()
	return db.View(func(tx *bolt.Tx) error {
		if tx.Size() > size {
			return damage(fmt.Sprintf("it was cut to %d of its %d bytes", size, tx.Size()))
		}
		if err := tx.ForEach(l.checkInline); err != nil {
			return err
		}
		version := 0
		if b := tx.Bucket(bucketNode); b != nil {
			version, _ = strconv.Atoi(string(b.Get(keyFormat)))
		}
		if version > format {
			return fmt.Errorf("it has format %d and this Grove reads format %d: upgrade Grove, or use another --home", version, format)
		}
		for _, name := range topBuckets {
			if version != format || tx.Bucket(name) == nil {
				return damage("it is not a Grove ledger")
			}
		}
		return nil
	})
}

// checkInline looks at the small buckets that lie inside their parent's page. bbolt
// checks the kind of every other page, but descends for ever into one of these that is no leaf.
func (l *Ledger) checkInline(name []byte, b *bolt.Bucket) error {
	switch {
	case b == nil || b.Root() == 0 && b.Stats().InlineBucketInuse == 0:
		return damage("a bucket is malformed")
	case b.Root() == 0 || bytes.Equal(name, bucketResults) || bytes.Equal(name, bucketIndex):
		return nil // it holds no buckets, and may be large
	}
	l.touch(b.Tx(), viewBytes)
	return b.ForEachBucket(func(name []byte) error { return l.checkInline(name, b.Bucket(name)) })
}

func (l *Ledger) open() (err error) {
	if l.db, err = bolt.Open(l.path, 0o600, options(false)); err != nil {
		return err
	}
	l.init()
	err = l.view(func(tx *bolt.Tx) error {
		if err := l.loadList(tx); err != nil {
			return err
		}
		return tx.Bucket(bucketParcels).ForEach(func(key, _ []byte) error {
			l.written[string(key)] = true
			return nil
		})
	})
	if err != nil {
		_ = l.db.Close()
	}
	return err
}

// guard turns into an error what bbolt does on a damaged page: a panic, or a
// fault in its memory map.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damage(fmt.Sprint(cause))
		}
	}()
	return fn()
}

// explain adds the file's name to an error that is about the file.
func (l *Ledger) explain(err error) error {
	var (
		cause   damage
		damaged *DamagedError
		unknown *UnknownJobError
	)
	switch {
	case err == nil, errors.As(err, &damaged), errors.As(err, &unknown):
		return err
	case errors.As(err, &cause):
		return &DamagedError{Path: l.path, Cause: string(cause)}
	}
	return fmt.Errorf("ledger %s: %w", l.path, err)
}

func (l *Ledger) view(fn func(*bolt.Tx) error) error { return l.transact(l.db.View, viewBytes, fn) }

func (l *Ledger) update(fn func(*bolt.Tx) error) error {
	return l.transact(l.db.Update, updateBytes, fn)
}

func (l *Ledger) transact(begin func(func(*bolt.Tx) error) error, bytes int, fn func(*bolt.Tx) error) error {
	defer l.shedLater()
	return l.explain(guard(func() error {
		return begin(func(tx *bolt.Tx) error {
			l.touch(tx, bytes)
			return fn(tx)
		})
	}))
}

const (
	// A transaction reads about this much of the file, beside its large records.
	viewBytes, updateBytes = 8 << 10, 512 << 10
	// What has been read is shed when it comes to maxMapped, or after mappedTime.
	maxMapped, mappedTime = 2 << 20, time.Second
)

// touch counts bytes of the file as mapped.
func (l *Ledger) touch(tx *bolt.Tx, bytes int) {
	if l.mapped.Add(int64(bytes)) >= maxMapped {
		l.mapped.Store(0)
		shed(tx)
	}
}

// shedLater sheds what the latest transactions have mapped, so that a node at rest has nothing mapped.
func (l *Ledger) shedLater() {
	if l.shedding.Swap(true) {
		return
	}
	time.AfterFunc(mappedTime, func() {
		l.shedding.Store(false)
		// It fails only on a file that is closed, or whose damage the next read reports.
		_ = guard(func() error { return l.db.View(func(tx *bolt.Tx) error { shed(tx); return nil }) })
	})
}
