package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

const (
	// pause is the least time between two commits that nobody is waiting for.
	pause = 50 * time.Millisecond
	// parcelDelay is how long a parcel has to be acknowledged before it is written.
	parcelDelay = 500 * time.Millisecond
	// collectedDelay is how long the mark of a collection waits for a commit to go with.
	collectedDelay = time.Second
	// A commit that takes slowCommit is worth a wait, of at most maxLinger, to save another.
	slowCommit, maxLinger = 4 * time.Millisecond, 20 * time.Millisecond
	// retryDelay is the time between tries of a commit that fails.
	retryDelay = time.Second
	// maxBacklog is roughly the bytes that may wait for the disk before Full.
	maxBacklog = 16 << 20
)

var errClosed = errors.New("the node is stopping")

// queue holds what is not yet on disk. Its lock is never held during I/O.
type queue struct {
	mu      sync.Mutex
	edits   []func(*change) error
	waiters []chan error
	urgent  bool
	closed  bool
	backlog int

	// collected has the jobs whose mark is not yet on disk, and marks counts those among the edits.
	collected map[job.ID]time.Time
	marks     int
	marked    time.Time     // the first of those
	took      time.Duration // the last commit
	lingering time.Time     // no commit starts before this, unless a job ends

	held    map[string]heldParcel // not yet among the edits
	written map[string]bool       // parcels on disk, or among the edits

	mark      uint64 // of the last Apply
	persisted uint64
	failure   error // of the last commit
	changed   chan struct{}

	wake    chan struct{}
	stopped chan struct{}
}

type heldParcel struct {
	put core.PutParcel
	due time.Time
}

func (q *queue) init() {
	q.held, q.written = map[string]heldParcel{}, map[string]bool{}
	q.collected = map[job.ID]time.Time{}
	q.changed, q.stopped = make(chan struct{}), make(chan struct{})
	q.wake = make(chan struct{}, 1)
}

func (q *queue) poke() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Apply queues the writes of one step for one transaction. It never blocks.
// Persisted reaches mark once they are on disk, parcels excepted.
func (l *Ledger) Apply(writes []core.Write, mark uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		switch w := w.(type) {
		case core.PutParcel:
			l.held[parcelKey(w.Parcel.Batch)] = heldParcel{w, time.Now().Add(parcelDelay)}
			continue
		case core.DropParcel:
			key := parcelKey(w.Parcel.Batch)
			delete(l.held, key)
			if !l.written[key] {
				continue
			}
			delete(l.written, key)
		case core.PutState:
			if w.State.Done { // somebody is probably waiting for the end
				l.urgent, l.lingering = true, time.Time{}
			}
		case core.PutJob, core.DropJob:
			l.urgent = true
		}
		l.add(w)
	}
	l.mark = mark
	l.poke()
}

func (q *queue) add(w core.Write) {
	const overhead = 512 // of one record, in memory and then in bbolt
	var results []job.Result
	switch w := w.(type) {
	case core.PutResults:
		results = w.Results
	case core.PutParcel:
		results = w.Parcel.Batch.Results
	case core.PutJob:
		q.backlog += len(w.Manifest.Proof)
	}
	q.backlog += overhead
	for k := range results {
		q.backlog += overhead + len(results[k].Reason)
		for _, o := range results[k].Outputs() {
			q.backlog += len(o.Inline)
		}
	}
	q.edits = append(q.edits, func(c *change) error { return c.write(w) })
}

// Sync commits at once what has been applied so far. After an error those writes
// stay queued, and the ledger goes on trying.
func (l *Ledger) Sync(ctx context.Context) error { return l.await(ctx) }

// Hurry is like Sync, but does not wait.
func (l *Ledger) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.urgent = true
	l.poke()
}

// Linger has the next commit wait a little for a job that is about to be submitted to end, if the disk is slow.
// A tiny job then takes one commit in all.
func (l *Ledger) Linger() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.edits) == l.marks && l.took >= slowCommit {
		l.lingering = time.Now().Add(min(l.took/2, maxLinger))
	}
}

// await queues edits behind all others, and waits for their commit.
func (l *Ledger) await(ctx context.Context, edits ...func(*change) error) error {
	done := make(chan error, 1)
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return errClosed
	}
	l.edits, l.waiters, l.urgent = append(l.edits, edits...), append(l.waiters, done), true
	l.mu.Unlock()
	l.poke()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Persisted returns the highest mark whose writes are on disk.
func (l *Ledger) Persisted() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.persisted
}

// Changed returns a channel that the next commit closes. Call it before reading
// what that commit might change.
func (l *Ledger) Changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed
}

// Full reports that the disk is so far behind that the caller should stop
// causing writes until Changed.
func (l *Ledger) Full() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backlog > maxBacklog
}

// Failure returns why commits are failing, or nil.
func (l *Ledger) Failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Close writes everything that is queued, parcels included, and closes the file.
func (l *Ledger) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.poke()
	<-l.stopped
	return errors.Join(l.Failure(), l.explain(l.db.Close()))
}

// run is the one goroutine that writes.
func (l *Ledger) run() {
	defer close(l.stopped)
	var last time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		l.mu.Lock()
		wait, closed := l.nextCommit(last), l.closed
		l.mu.Unlock()
		if wait > 0 {
			timer.Reset(wait)
			select {
			case <-l.wake:
			case <-timer.C:
			}
			continue
		}
		if l.commit() {
			last = time.Now()
		}
		if closed {
			return
		}
	}
}

// nextCommit queues the parcels that are due, and says how long to wait.
func (q *queue) nextCommit(last time.Time) time.Duration {
	now, wait := time.Now(), time.Hour
	for key, p := range q.held {
		if left := p.due.Sub(now); left > 0 && !q.closed {
			wait = min(wait, left)
			continue
		}
		delete(q.held, key)
		q.written[key] = true
		q.add(p.put)
	}
	switch {
	case !q.closed && now.Before(q.lingering):
		return q.lingering.Sub(now)
	case q.closed, q.urgent, len(q.edits) == q.marks && q.mark != q.persisted:
		return 0
	case q.failure != nil:
		return retryDelay - now.Sub(last)
	case len(q.edits) > q.marks:
		return pause - now.Sub(last)
	case q.marks > 0:
		return min(wait, collectedDelay-now.Sub(q.marked))
	}
	return wait
}

// commit writes all that is queued, and reports whether that took the disk.
func (l *Ledger) commit() bool {
	l.mu.Lock()
	edits, waiters, mark, size := l.edits, l.waiters, l.mark, l.backlog
	l.edits, l.waiters, l.urgent, l.marks = nil, nil, false, 0
	l.mu.Unlock()

	var err error
	began := time.Now()
	c := &change{jobs: map[job.ID]*openJob{}}
	if len(edits) > 0 {
		if l.BeforeCommit != nil {
			l.BeforeCommit()
		}
		err = l.update(func(tx *bolt.Tx) error {
			c.self, c.tx = l.Self, tx
			for _, edit := range edits {
				if err := edit(c); err != nil {
					return err
				}
			}
			return c.finish()
		})
	}
	if err == nil {
		l.list.follow(c)
		if ended := append(c.ended, c.removed...); len(ended) > 0 && l.Ended != nil {
			l.Ended(ended...)
		}
	}

	l.mu.Lock()
	before := l.failure
	if l.failure = err; err != nil {
		l.edits = slices.Concat(edits, l.edits)
	} else {
		l.persisted, l.backlog = mark, l.backlog-size
		for _, id := range c.marked {
			delete(l.collected, id)
		}
	}
	if len(edits) > 0 {
		l.took = time.Since(began)
	}
	close(l.changed)
	l.changed = make(chan struct{})
	l.mu.Unlock()

	for _, waiter := range waiters {
		waiter <- err
	}
	switch {
	case err != nil && before == nil:
		l.log.Error("cannot write the ledger; nothing more is acknowledged until that works again", "error", err)
	case err == nil && before != nil:
		l.log.Info("the ledger can be written again")
	}
	return len(edits) > 0
}
