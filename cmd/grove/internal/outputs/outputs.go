// Package outputs writes the files that tasks created into a user's folder. It may import
// node/job and node/pack.
package outputs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
	"github.com/grovegrid/grove/node/pack"
)

// Layout says which files are written, and where.
type Layout uint8

// The layouts.
const (
	Matching Layout = iota // successful tasks' files that match -o, in one tree
	Merged                 // all of successful tasks' files, in one tree
	ByTask                 // all of every task's files, in a folder for each
)

// Options says what a Writer writes.
type Options struct {
	Dir    string
	Home   string // Grove's, which is never written to
	Layout Layout
	// Overwrite lets a file replace a different one.
	Overwrite bool
}

// Writer writes one job's files. It goes on past a file that it cannot write, and
// reports them all at the end.
type Writer struct {
	Options
	spec   *job.Spec
	wanted naming.Outputs
	target *target // opened for the first file
	claims map[string]job.Index
	tally
}

// New returns a Writer for a job, which touches nothing until there is a file to write.
func New(spec *job.Spec, o Options) (*Writer, error) {
	wanted, err := naming.NewOutputs(spec)
	return &Writer{Options: o, spec: spec, wanted: wanted, claims: map[string]job.Index{}, used: make([]bool, len(wanted))}, err
}

// Takes reports whether a result's files are to be given to Add.
func (w *Writer) Takes(r *job.Result) bool {
	if r.Files.Size == 0 {
		return false
	}
	if r.Outcome != job.Succeeded && w.Layout != ByTask {
		w.failedTasks++
		return false
	}
	return true
}

var errSeenEnough = errors.New("seen enough")

// Add writes what is wanted of task i's pack. It fails only if the pack cannot be read,
// and may then be called anew. again means that the user has had these files before: one
// that differs now holds their own changes, and stays.
func (w *Writer) Add(i job.Index, files io.Reader, again bool) error {
	wanted, source := w.wanted.For(i), &source{Reader: files}
	defer func() {
		if w.target != nil { // the user may move a folder before the next task ends
			w.target.folders.Close()
		}
	}()
	err := pack.Walk(source, func(e pack.Entry, content io.Reader) error {
		switch {
		case w.Layout == ByTask:
			if e.Escapes() { // in the task's own folder, which is less deep
				w.links.note(e.Path)
				return nil
			}
			e.Path = path.Join(strconv.Itoa(int(i)), e.Path)
		case w.bytecode(e.Path):
			return nil
		case w.Layout == Matching && !wanted.Match(e.Path, w.used):
			if !e.Mode.IsDir() {
				w.noteUnasked(i, e.Path)
				if len(w.wanted) == 0 {
					return errSeenEnough
				}
			}
			return nil
		}
		return w.write(i, e, content, source, again)
	})
	if errors.Is(err, errSeenEnough) {
		return nil
	}
	return err
}

// bytecode reports whether a file is in Python's cache, which every task that imports a
// module makes anew. Unless -o asks for it by name, it is neither a result nor a conflict.
func (w *Writer) bytecode(file string) bool {
	return strings.Contains("/"+file+"/", "/__pycache__/") &&
		!slices.ContainsFunc(w.spec.Delivery.Outputs, func(glob string) bool { return strings.Contains(glob, "pyc") })
}

func (w *Writer) write(i job.Index, e pack.Entry, content io.Reader, from *source, again bool) error {
	if first, claimed := w.claims[e.Path]; claimed {
		if first != i {
			w.noteConflict(e.Path, first, i)
		}
		return nil
	}
	var err error
	if w.target == nil {
		w.target, err = openTarget(w.Dir, w.Home, w.Layout != Matching)
	}
	written := false
	if err == nil {
		written, err = w.target.put(e, content, w.Overwrite && !again)
	}
	switch {
	case from.err != nil:
		return from.err
	case errors.Is(err, pack.ErrEscapes):
		w.links.note(e.Path)
	case errors.Is(err, errDiffers) && again:
		w.kept.note(e.Path)
	case errors.Is(err, errDiffers):
		w.different.note(e.Path)
	case err != nil:
		if cause, ok := errors.AsType[*fs.PathError](err); ok && w.target != nil {
			err = cause.Err
		}
		w.failed.note(e.Path + ": " + err.Error())
	case written:
		w.files, w.bytes = w.files+1, w.bytes+e.Size
	case !e.Mode.IsDir():
		w.same++
	}
	if !e.Mode.IsDir() {
		w.claims[e.Path] = i
	}
	return nil
}

// A source remembers its error, to tell a broken connection from a full disk.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}
