package ledger

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// UnknownJobError says that Ref names no job, or starts the IDs of several.
type UnknownJobError struct {
	Ref     string
	Matches []string
}

func (e *UnknownJobError) Error() string {
	switch {
	case len(e.Matches) > 1:
		return fmt.Sprintf("%q starts the IDs of %d jobs, such as %s and %s: give more of it", e.Ref, len(e.Matches), e.Matches[0], e.Matches[1])
	case e.Ref == job.Last:
		return "there is no last job: you have no jobs; start one with `grove run` or `grove submit`"
	}
	return fmt.Sprintf("no job %q: `grove jobs` lists them", e.Ref)
}

// Find returns the job that ref names, of those that one caller submitted on this node.
func (l *Ledger) Find(ref string, by job.Caller) (job.ID, error) {
	theirs := func(e *Entry) bool { return e != nil && !e.Copy && e.Caller == by }
	l.list.mu.RLock()
	defer l.list.mu.RUnlock()
	if theirs(l.list.byID[job.ID(ref)]) {
		return job.ID(ref), nil
	}
	return Resolve(ref, func(yield func(job.ID, string) bool) {
		for _, e := range slices.Backward(l.list.entries) {
			if theirs(e) && !yield(e.ID, e.Name) {
				return
			}
		}
	})
}

// Resolve returns the job that ref names, unless it is a whole ID, given their IDs and names, newest
// first. It tries, in this order: job.Last, the newest job of that name, and the start of exactly one ID.
func Resolve(ref string, jobs iter.Seq2[job.ID, string]) (job.ID, error) {
	if ref == "" {
		return "", &UnknownJobError{}
	}
	var matches []string
	for id, name := range jobs {
		if ref == job.Last || name == ref {
			return id, nil
		}
		if strings.HasPrefix(string(id), ref) {
			matches = append(matches, string(id))
		}
	}
	if len(matches) != 1 {
		return "", &UnknownJobError{Ref: ref, Matches: matches}
	}
	return job.ID(matches[0]), nil
}

// Summary returns the job with exactly this ID.
func (l *Ledger) Summary(id job.ID) (s *Summary, err error) {
	l.mu.Lock()
	at, marked := l.collected[id]
	l.mu.Unlock()
	err = l.viewJob(id, func(j *openJob) error {
		if s = j.summary; marked && s.Done {
			s.CollectedAt = at
		}
		return nil
	})
	return s, err
}

// Manifest returns the latest revision of a job's manifest.
func (l *Ledger) Manifest(id job.ID) (m *job.Manifest, err error) {
	err = l.viewJob(id, func(j *openJob) error {
		if m, err = j.manifest(); err == nil {
			l.touch(j.root.Tx(), 2*len(m.Proof))
		}
		return err
	})
	return m, err
}

func (j *openJob) manifest() (*job.Manifest, error) {
	return get(j.root.Bucket(bucketManifest), keyManifest, wire.UnmarshalManifest)
}

// Insight returns what the core knew of a job when it last ended. That is the
// zero Insight if it never has.
func (l *Ledger) Insight(id job.ID) (in core.Insight, err error) {
	err = l.viewJob(id, func(j *openJob) error {
		if j.root.Get(keyInsight) != nil {
			in, err = get(j.root, keyInsight, wire.UnmarshalInsight)
		}
		return err
	})
	return in, err
}

func (l *Ledger) viewJob(id job.ID, fn func(*openJob) error) error {
	return l.view(func(tx *bolt.Tx) error {
		j, err := findJob(tx, id)
		if err != nil {
			return err
		}
		if j == nil {
			return &UnknownJobError{Ref: string(id)}
		}
		return fn(j)
	})
}

// MarkCollected notes that the user has had the results of a job, if it is done. A retry clears the mark.
// Summary shows it at once, but it waits for another write to go with: a crash only leaves the job uncollected.
func (l *Ledger) MarkCollected(id job.ID, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.marks++; l.marks == 1 {
		l.marked = time.Now()
	}
	l.collected[id], l.edits = at, append(l.edits, func(c *change) error {
		c.marked = append(c.marked, id)
		return c.collect(id, at)
	})
	l.poke()
}

// Explain queues a note of why the node cancels a job. A retry clears it.
func (l *Ledger) Explain(id job.ID, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.edits = append(l.edits, func(c *change) error {
		return c.edit(id, func(j *openJob) error {
			j.summary.Reason = reason
			return nil
		})
	})
	l.poke()
}
