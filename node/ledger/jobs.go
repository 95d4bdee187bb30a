package ledger

import (
	"context"
	"fmt"
	"strings"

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
		return "there is no last job: this node has no jobs"
	}
	return fmt.Sprintf("no job %q on this node: `grove jobs` lists them", e.Ref)
}

// Find returns the job that ref names. It tries, in this order: a whole ID,
// job.Last, the newest job of that name, and the start of exactly one ID.
func (l *Ledger) Find(ref string) (s *Summary, err error) {
	err = l.view(func(tx *bolt.Tx) error {
		if ref == "" {
			return &UnknownJobError{}
		}
		if j, err := findJob(tx, job.ID(ref)); j != nil {
			s = j.summary
			return err
		}
		var matches []string
		c := tx.Bucket(bucketOrder).Cursor()
		for _, id := c.Last(); id != nil; _, id = c.Prev() {
			if s, err = listed(tx, id); err != nil || ref == job.Last || s.Name == ref {
				return err
			}
			if strings.HasPrefix(string(id), ref) {
				matches = append(matches, string(id))
			}
		}
		if len(matches) != 1 {
			return &UnknownJobError{Ref: ref, Matches: matches}
		}
		s, err = listed(tx, []byte(matches[0]))
		return err
	})
	return s, err
}

// listed returns the summary of a job that bucketOrder names.
func listed(tx *bolt.Tx, id []byte) (*Summary, error) {
	j, err := findJob(tx, job.ID(id))
	if j == nil {
		return nil, damage(fmt.Sprintf("job %q is listed but missing", id))
	}
	return j.summary, err
}

// Summaries returns every job, oldest first.
func (l *Ledger) Summaries() (list []*Summary, err error) {
	err = l.view(func(tx *bolt.Tx) error {
		return tx.Bucket(bucketOrder).ForEach(func(_, id []byte) error {
			s, err := listed(tx, id)
			list = append(list, s)
			return err
		})
	})
	return list, err
}

// Summary returns the job with exactly this ID.
func (l *Ledger) Summary(id job.ID) (s *Summary, err error) {
	err = l.viewJob(id, func(j *openJob) error {
		s = j.summary
		return nil
	})
	return s, err
}

// Manifest returns the latest revision of a job's manifest.
func (l *Ledger) Manifest(id job.ID) (m *job.Manifest, err error) {
	err = l.viewJob(id, func(j *openJob) error {
		m, err = j.manifest()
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

// MarkCollected notes that the user has had the results of a job, if it is done.
// A retry clears the mark.
func (l *Ledger) MarkCollected(ctx context.Context, id job.ID) error {
	return l.await(ctx, func(c *change) error {
		return c.edit(id, func(j *openJob) error {
			j.summary.Collected = j.summary.Done
			return nil
		})
	})
}

// Explain notes why the node cancels a job. A retry clears it.
func (l *Ledger) Explain(ctx context.Context, id job.ID, reason string) error {
	return l.await(ctx, func(c *change) error {
		return c.edit(id, func(j *openJob) error {
			j.summary.Reason = reason
			return nil
		})
	})
}

// Remove deletes a job with its results. Later writes to it are ignored.
func (l *Ledger) Remove(ctx context.Context, id job.ID) error {
	return l.await(ctx, func(c *change) error { return c.remove(id) })
}
