package node

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
)

// checkpointTimeout is how long a stopping node waits for its tasks to save their
// checkpoints, and for their origins to take them.
const checkpointTimeout = runner.EvictionGrace + 30*time.Second

type taskKey struct {
	job   job.ID
	index job.Index
}

// checkpoints follows them through a node. It is the control loop's.
type checkpoints struct {
	latest   map[job.ID]map[job.Index]job.Hash // of the node's own jobs that have had any
	fetching map[uint64][]blobKey              // held in the outbox, by ticket
	slots    map[int]*savingSlot
	owed     map[taskKey]time.Time // when guests saved one that their origin still lacks
}

// savingSlot runs tasks of a job that keeps checkpoints.
type savingSlot struct {
	job  *job.Manifest
	left int
	held []blobKey
}

func newCheckpoints(jobs []*core.Stored) checkpoints {
	c := checkpoints{map[job.ID]map[job.Index]job.Hash{}, map[uint64][]blobKey{}, map[int]*savingSlot{}, map[taskKey]time.Time{}}
	for _, stored := range jobs {
		for _, t := range stored.Tries {
			c.note(stored.Manifest.ID, t)
		}
	}
	return c
}

// note reports whether t's checkpoint is a blob.
func (c *checkpoints) note(id job.ID, t core.Tries) bool {
	if t.Checkpoint == nil || t.Checkpoint.Hash == nil {
		return false
	}
	if c.latest[id] == nil {
		c.latest[id] = map[job.Index]job.Hash{}
	}
	c.latest[id][t.Index] = *t.Checkpoint.Hash
	return true
}

// pending reports whether stopping now could lose a checkpoint.
// One that its origin has not taken in all this time will wait on disk for the next run.
func (c *checkpoints) pending() bool {
	maps.DeleteFunc(c.owed, func(_ taskKey, saved time.Time) bool { return time.Since(saved) > checkpointTimeout })
	return len(c.slots)+len(c.owed) > 0
}

// followCheckpoints keeps the blobs that a step has a use for, and lets go of the others.
func (n *node) followCheckpoints(events []core.Event, fx *core.Effects) {
	c := &n.checkpoints
	var done []blobKey
	for _, event := range events {
		switch e := event.(type) {
		case core.Fetched:
			done = append(done, c.fetching[e.Ticket]...)
			delete(c.fetching, e.Ticket)
		case core.Ran:
			done = append(done, c.ran(e, n.self.ID)...)
		}
	}
	for _, w := range fx.Writes {
		n.followWrite(w)
	}
	for _, f := range fx.Fetches {
		if f.Job.Checkpoint != "" && len(f.Blobs) > 0 {
			for _, b := range f.Blobs {
				c.fetching[f.Ticket] = append(c.fetching[f.Ticket], blobKey{f.Job.ID, b.Hash})
			}
			n.outbox.hold(c.fetching[f.Ticket], f.Job.Origin.ID)
		}
	}
	for _, start := range fx.Starts {
		if start.Job.Checkpoint == "" {
			continue
		}
		s := &savingSlot{job: start.Job, left: len(start.Tasks)}
		for _, from := range start.Checkpoints {
			if from.Pack.Hash != nil {
				s.held = append(s.held, blobKey{start.Job.ID, *from.Pack.Hash})
			}
		}
		c.slots[start.Slot] = s
		n.outbox.hold(s.held, start.Job.Origin.ID)
	}
	if len(done) > 0 {
		n.outbox.release(done)
	}
}

// ran returns the blobs that a slot has finished with.
func (c *checkpoints) ran(e core.Ran, self overlay.ID) []blobKey {
	s := c.slots[e.Slot]
	if s == nil {
		return nil
	}
	for _, ended := range e.Ended {
		if ended.Outcome == job.Evicted && s.job.Origin.ID != self {
			c.owed[taskKey{s.job.ID, ended.Index}] = time.Now()
		}
	}
	if s.left -= len(e.Ended) + len(e.Unstarted); s.left > 0 {
		return nil
	}
	delete(c.slots, e.Slot)
	return s.held
}

func (n *node) followWrite(w core.Write) {
	c := &n.checkpoints
	supersede := func(id job.ID, i job.Index) {
		if old, ok := c.latest[id][i]; ok {
			delete(c.latest[id], i)
			n.outbox.suspect(blobKey{id, old})
		}
	}
	switch w := w.(type) {
	case core.PutTries:
		for _, t := range w.Tries {
			delete(c.owed, taskKey{w.Job, t.Index}) // if this node carries on for the origin
			if supersede(w.Job, t.Index); c.note(w.Job, t) {
				n.outbox.rescue(slices.Values([]blobKey{{w.Job, *t.Checkpoint.Hash}}))
			}
		}
	case core.PutResults:
		if c.latest[w.Job] == nil {
			return
		}
		for k := range w.Results {
			supersede(w.Job, w.Results[k].Index)
			n.outbox.rescue(blobsOf(w.Job, &w.Results[k].Exit))
		}
	case core.DropParcel:
		for k := 0; len(c.owed) > 0 && k < len(w.Parcel.Batch.Results); k++ {
			delete(c.owed, taskKey{w.Parcel.Batch.Job, w.Parcel.Batch.Results[k].Index})
		}
	}
}

// recorded returns those of some blobs that one of the node's jobs names on disk. Equal
// content is one blob, so a result or another task may share a superseded checkpoint's.
func (n *node) recorded(ctx context.Context, id job.ID, hashes map[job.Hash]*keptBlob) (named []job.Hash, err error) {
	if err := n.ledger.Sync(ctx); err != nil {
		return nil, err
	}
	note := func(o *job.Output) {
		if o != nil && o.Hash != nil && hashes[*o.Hash] != nil {
			named = append(named, *o.Hash)
		}
	}
	stored, err := n.ledger.Stored(id)
	if errors.As(err, new(*ledger.UnknownJobError)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, t := range stored.Tries {
		note(t.Checkpoint)
	}
	err = n.eachResult(ctx, id, ledger.Query{}, func(r *job.Result) error {
		for _, o := range r.Outputs() {
			note(o)
		}
		return nil
	})
	return named, err
}

// dropSuperseded lets the outbox remove the checkpoints that nothing needs any more.
func (n *node) dropSuperseded() {
	// Each round reads all of a job's results, so the rest between rounds grows with them.
	const restShare = 50
	for took := time.Duration(0); n.pause(n.tendEvery + (restShare * took).Truncate(n.tendEvery)); {
		began := time.Now()
		for id, blobs := range n.outbox.suspects() {
			if named, err := n.recorded(n.life, id, blobs); err == nil { // else the next round tries again
				n.outbox.judge(id, blobs, named)
			}
		}
		took = min(time.Since(began), time.Second)
	}
}

// sendCheckpoints gives a node that may run a job the checkpoints that its tasks resume from.
func (n *node) sendCheckpoints(role overlay.Role, stream io.ReadWriter) error {
	return answerRequest(stream, func(request transfer.Request, out *transfer.Sender) error {
		for _, w := range request.Wants {
			var allowed bool
			err := n.do(n.life, func() {
				allowed = n.core.Resumes(request.Job, w.Hash) && (role >= overlay.RoleMember || givenToVolunteer(n.core.Manifest(request.Job), request))
			})
			if err != nil {
				return err
			} else if !allowed {
				return transfer.Refusal("no task that you may run resumes from that checkpoint")
			}
			if err := n.outbox.send(out, request.Job, w); err != nil {
				return err
			}
		}
		return nil
	})
}
