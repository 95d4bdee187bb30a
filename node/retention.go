package node

import (
	"slices"
	"sync"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

// retention bounds what a node stores of jobs. It removes only those that were collected.
type retention struct {
	copyLife, ownLife time.Duration // after collection
	ownJobs           int           // that were collected
	copies            int
	diskShare         int64 // copies may take one part in so many of the disk
}

var defaultRetention = retention{copyLife: 7 * 24 * time.Hour, ownLife: 90 * 24 * time.Hour, ownJobs: 10_000, copies: 10_000, diskShare: 10}

// tendsPerSweep is how much rarer sweeps are than looks at the disk.
const tendsPerSweep = 60

// spare is the room that is left for copies of other nodes' jobs.
type spare struct {
	copies int
	bytes  balancer.Bytes
}

func (s spare) less(size balancer.Bytes) spare { return spare{s.copies - 1, s.bytes - size} }

// expired returns the jobs to remove, oldest collection first, and what this leaves of the room for copies.
func (r retention) expired(jobs []*ledger.Entry, room balancer.Bytes, now time.Time) (due []*ledger.Entry, left spare) {
	all := spare{r.copies, room}
	left, own := all, 0
	var collected []*ledger.Entry
	for _, s := range jobs {
		if s.Copy {
			left = left.less(s.Bytes)
		}
		if s.Collected() && s.Settled {
			if collected = append(collected, s); !s.Copy {
				own++
			}
		}
	}
	slices.SortStableFunc(collected, func(a, b *ledger.Entry) int { return a.CollectedAt.Compare(b.CollectedAt) })
	for _, s := range collected {
		// Collected copies give way before new ones would have to be refused.
		crowded := left.copies < all.copies/2 || left.bytes < all.bytes/2
		spared := !s.Copy || s.Orphaned()
		switch age := now.Sub(s.CollectedAt); {
		case age < r.ownLife && spared && (s.Copy || own <= r.ownJobs), age < r.copyLife && !spared && !crowded:
			continue
		case s.Copy:
			left.copies, left.bytes = left.copies+1, left.bytes+s.Bytes
		default:
			own--
		}
		due = append(due, s)
	}
	return due, left
}

// admission turns away copies for which there is no room.
type admission struct {
	mu   sync.Mutex
	left spare
	met  map[job.ID]admitted // those that the last count did not find in the ledger
}

type admitted struct {
	size balancer.Bytes
	at   time.Time
}

// writeTime is how long room is held for an admitted copy that is not in the ledger.
const writeTime = time.Minute

// reset takes what the counted jobs leave.
func (a *admission) reset(left spare, counted []*ledger.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range counted {
		delete(a.met, s.ID)
	}
	met := map[job.ID]admitted{}
	for id, c := range a.met {
		if time.Since(c.at) < writeTime {
			met[id], left = c, left.less(c.size)
		}
	}
	a.left, a.met = left, met
}

func (a *admission) admit(m *job.Manifest) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, met := a.met[m.ID]
	if size := m.InputSize(); !met && a.left.copies > 0 && a.left.bytes >= size {
		a.met[m.ID], a.left = admitted{size, time.Now()}, a.left.less(size)
		return true
	}
	return met
}

// screen takes the manifest out of a Copy that would make the node keep too much.
// The core then answers that it has no such job, and the sender finds another keeper.
func (n *node) screen(c *core.Copy) {
	if c.Manifest == nil {
		return
	}
	select {
	case <-n.ready:
		if !n.outbox.keepsCopy(c.Job) && !n.admission.admit(c.Manifest) {
			c.Manifest = nil
		}
	case <-n.life.Done():
	}
}

// takeStock returns the jobs that have expired, and counts the room for copies anew.
func (n *node) takeStock() ([]*ledger.Entry, error) {
	jobs := n.ledger.Entries()
	_, disk, err := n.diskSpace(n.Home.Dir)
	if err != nil {
		return nil, err
	}
	room := balancer.Bytes(disk / n.retention.diskShare)
	if n.offer.Backlog > 0 { // the owner has given --disk
		room = min(room, n.offer.Backlog)
	}
	due, left := n.retention.expired(jobs, room, time.Now())
	n.admission.reset(left, jobs)
	return due, nil
}

// retire removes jobs as they expire, until the node stops.
func (n *node) retire(due []*ledger.Entry) {
	for {
		var err error
		for _, s := range due {
			if err == nil {
				err = n.retireJob(s)
			}
		}
		if err != nil && n.ctx.Err() == nil {
			n.Log.Warn("cannot remove old jobs", "error", err)
		}
		if !n.pause(tendsPerSweep * n.tendEvery) {
			return
		}
		if due, err = n.takeStock(); err != nil {
			n.Log.Warn("cannot look for old jobs", "error", err)
		}
	}
}

// retireJob leaves alone a job that was retried since it was found to have expired.
func (n *node) retireJob(expired *ledger.Entry) error {
	n.editing.Lock()
	defer n.editing.Unlock()
	s, err := n.settled(n.ctx, expired.ID)
	if _, waits := n.waiter(expired.ID); err != nil || waits || !s.Collected() || !s.CollectedAt.Equal(expired.CollectedAt) {
		return err
	}
	removal := core.Dispose{Job: s.ID, Reason: core.Removed}
	if !s.Copy {
		removal.Keepers = s.Keepers
	}
	return n.do(n.ctx, func() {
		if _, revived := n.core.Safety(s.ID); !revived {
			n.Log.Info("removing an old job", "job", s.ID, "collected", s.CollectedAt.Format(time.DateOnly))
			n.step(removal)
		}
	})
}
