package ledger

import (
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
)

// change is one write transaction.
type change struct {
	self                   overlay.ID
	tx                     *bolt.Tx
	jobs                   map[job.ID]*openJob
	ended, removed, marked []job.ID
}

// openJob is a job's buckets within a transaction.
type openJob struct {
	root, results, index, tries *bolt.Bucket
	summary                     *Summary
}

func jobIn(root *bolt.Bucket, s *Summary) *openJob {
	j := &openJob{root, root.Bucket(bucketResults), root.Bucket(bucketIndex), root.Bucket(bucketTries), s}
	// Results only ever append. The index is filled at several places at once,
	// where pages split full would soon split again.
	j.results.FillPercent, j.index.FillPercent = 1, 0.8
	return j
}

// findJob returns nil if there is no such job, and with an error.
func findJob(tx *bolt.Tx, id job.ID) (*openJob, error) {
	root := tx.Bucket(bucketJobs).Bucket([]byte(id))
	if root == nil {
		return nil, nil
	}
	s, err := get(root, keySummary, fromJSON[*Summary])
	if err != nil {
		return nil, err
	}
	if s.ID != id { // a checksum does not cover the bucket's name
		return nil, damage("job " + id + " has another job's records")
	}
	return jobIn(root, s), nil
}

// edit calls fn unless the job was removed, as it may be while writes are on their way.
func (c *change) edit(id job.ID, fn func(*openJob) error) error {
	j := c.jobs[id]
	if j == nil {
		var err error
		if j, err = findJob(c.tx, id); j == nil {
			return err
		}
		c.jobs[id] = j
	}
	return fn(j)
}

// finish stores the summary of each job that was edited.
func (c *change) finish() error {
	for _, j := range c.jobs {
		if err := put(j.root, keySummary, j.summary, toJSON); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) write(w core.Write) error {
	switch w := w.(type) {
	case core.PutJob:
		return c.putJob(w.Manifest)
	case core.PutState:
		if w.State.Done {
			c.ended = append(c.ended, w.Job)
		}
		return c.edit(w.Job, func(j *openJob) error { return j.putState(w.State) })
	case core.PutResults:
		return c.edit(w.Job, func(j *openJob) error { return j.putResults(w.Results) })
	case core.Reopen:
		return c.edit(w.Job, func(j *openJob) error { return j.reopen(w.Tasks) })
	case core.PutTries:
		return c.edit(w.Job, func(j *openJob) error { return j.putTries(w.Tries...) })
	case core.PutInsight:
		return c.edit(w.Job, func(j *openJob) error { return put(j.root, keyInsight, w.Insight, wire.MarshalInsight) })
	case core.DropJob:
		return c.remove(w.Job)
	case core.PutCollected:
		return c.collect(w.Job, time.Now())
	case core.PutFarewell:
		return put(c.tx.Bucket(bucketFarewells), farewellKey(w.Farewell), w.Farewell, wire.MarshalFarewell)
	case core.DropFarewell:
		return c.tx.Bucket(bucketFarewells).Delete(farewellKey(w.Farewell))
	case core.PutParcel:
		return put(c.tx.Bucket(bucketParcels), []byte(parcelKey(w.Parcel.Batch)), w.Parcel, wire.MarshalParcel)
	case core.DropParcel:
		return c.tx.Bucket(bucketParcels).Delete([]byte(parcelKey(w.Parcel.Batch)))
	case core.PutPlace:
		return put(c.tx.Bucket(bucketNode), keyPlace, w.Path, toJSON)
	case core.PutPeers:
		return put(c.tx.Bucket(bucketNode), keyPeers, w.Peers, wire.MarshalContacts)
	}
	return fmt.Errorf("cannot store a %T", w)
}

func (c *change) putJob(m *job.Manifest) error {
	jobs, order := c.tx.Bucket(bucketJobs), c.tx.Bucket(bucketOrder)
	if jobs.Bucket([]byte(m.ID)) != nil {
		return c.edit(m.ID, func(j *openJob) error { return j.revise(m) })
	}
	root, err := jobs.CreateBucket([]byte(m.ID))
	if err != nil {
		return err
	}
	for _, name := range [][]byte{bucketManifest, bucketResults, bucketIndex, bucketTries} {
		if _, err := root.CreateBucket(name); err != nil {
			return err
		}
	}
	serial, err := order.NextSequence()
	c.jobs[m.ID] = jobIn(root, summarize(m, serial, m.Origin.ID != c.self))
	return errors.Join(err,
		order.Put(serialKey(serial), []byte(m.ID)),
		put(root.Bucket(bucketManifest), keyManifest, m, wire.MarshalManifest),
		put(root, keyState, core.State{}, wire.MarshalState))
}

func (c *change) remove(id job.ID) error {
	return c.edit(id, func(j *openJob) error {
		delete(c.jobs, id)
		c.removed = append(c.removed, id)
		return errors.Join(
			c.tx.Bucket(bucketOrder).Delete(serialKey(j.summary.Serial)),
			c.tx.Bucket(bucketJobs).DeleteBucket([]byte(id)))
	})
}

// collect marks a job that has ended. A copy may hear of the collection before it
// has heard of the end.
func (c *change) collect(id job.ID, at time.Time) error {
	return c.edit(id, func(j *openJob) error {
		if s := j.summary; s.Done || s.Copy {
			s.CollectedAt = at
		}
		return nil
	})
}

func (j *openJob) revise(m *job.Manifest) error {
	s := j.summary
	if m.Revision <= s.Revision {
		return nil
	}
	s.Revision, s.Held, s.Reason = m.Revision, m.Held, ""
	s.Bytes += m.InputSize() // those of earlier revisions stay
	return put(j.root.Bucket(bucketManifest), keyManifest, m, wire.MarshalManifest)
}

func (j *openJob) putState(state core.State) error {
	s := j.summary
	if state.Generation != s.Term.Generation {
		s.CollectedAt = time.Time{}
	}
	switch {
	case !state.Done:
		s.Finished = time.Time{}
	case !s.Done:
		s.Finished = time.Now()
	}
	if s.Done && !state.Done {
		s.Reason = ""
	}
	s.Done, s.Settled, s.Keepers = state.Done, state.Settled, state.Keepers
	s.Term = job.Term{Generation: state.Generation, Epoch: state.Epoch, Coordinator: state.Coordinator.ID}
	s.Safe = state.Safe || (s.Copy && state.Settled)
	return put(j.root, keyState, state, wire.MarshalState)
}

func (j *openJob) putResults(results []job.Result) error {
	for k := range results {
		r := &results[k]
		key := indexKey(r.Index)
		if j.index.Get(key) != nil {
			continue // a task has one result, and a reader may have seen it
		}
		j.summary.Arrivals++
		j.summary.count(r, 1)
		if !j.summary.Copy {
			j.summary.CollectedAt = time.Time{}
		}
		e := entry{arrival: j.summary.Arrivals, try: r.Attempt.Try, succeeded: r.Outcome == job.Succeeded}
		err := errors.Join(
			put(j.results, serialKey(e.arrival), *r, wire.MarshalResult),
			put(j.index, key, e, marshalEntry),
			j.tries.Delete(key))
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *openJob) reopen(tasks job.Set) error {
	for i := range tasks.All() {
		key := indexKey(i)
		record := j.index.Get(key)
		if record == nil {
			continue
		}
		e, err := decode(key, record, unmarshalEntry)
		if err != nil {
			return err
		}
		r, err := get(j.results, serialKey(e.arrival), wire.UnmarshalResult)
		if err != nil {
			return err
		}
		j.summary.count(&r, -1)
		err = errors.Join(
			j.results.Delete(serialKey(e.arrival)),
			j.index.Delete(key),
			j.putTries(core.Tries{Index: i, Next: e.try + 1}))
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *openJob) putTries(tries ...core.Tries) error {
	for _, t := range tries {
		key := indexKey(t.Index)
		if j.index.Get(key) != nil {
			continue
		}
		if err := put(j.tries, key, t, wire.MarshalTries); err != nil {
			return err
		}
	}
	return nil
}
