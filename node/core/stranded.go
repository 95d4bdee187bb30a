package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// strandedCheck is how often an origin looks whether any node is left to try.
	strandedCheck = 2 * time.Second
	// hopeless is how many times every node must fail to start a job's tasks,
	// with none ever started, for the rest to fail untried.
	hopeless = 3
	// failChunk bounds the results written in one step when the rest fail.
	failChunk = 4096
)

// stranded tracks tasks that a node could not start. Such a node draws no more
// of the job, and the task runs elsewhere. It fails when there is nowhere else.
type stranded struct {
	unstarted []job.Result
	checkDue  time.Duration
	checking  bool
	rounds    int
	verdict   *job.Result // what every remaining task gets, once the job is hopeless
}

func (c *coordinator) strand(r job.Result) {
	c.h.n.warn("job %s: %s cannot start task %d: %s", c.h.job.id, r.Node, r.Index, r.Reason)
	c.unstarted = slices.DeleteFunc(c.unstarted, func(o job.Result) bool { return o.Index == r.Index || !c.h.tasks.Has(o.Index) })
	c.unstarted = append(c.unstarted, r)
	c.checkDue = c.h.n.now
}

func (c *coordinator) settleStranded() time.Duration {
	h, n := c.h, c.h.n
	if c.verdict != nil && h.inQueue != nil {
		if n.persisted >= n.needed {
			var results []job.Result
			for i := range h.dequeue(failChunk).All() {
				r := *c.verdict
				r.Index, r.Attempt.Try = i, h.job.try(i)
				results = append(results, r)
			}
			c.concludeAll(results)
		}
		return n.now + time.Millisecond
	}
	if len(h.job.barred) == 0 || h.queued.Empty() || h.slots > 0 || c.checking {
		return overlay.Never
	}
	if n.now >= c.checkDue {
		c.checking = true
		n.census(c.surveyed)
		return overlay.Never
	}
	return c.checkDue
}

func (c *coordinator) surveyed(nodes []NodeState) {
	h, j := c.h, c.h.job
	c.checking, c.checkDue = false, h.n.now+strandedCheck
	if h.dropped {
		return
	}
	h.touch()
	untried := func(s NodeState) bool {
		// Its owner may leave it more slots later.
		s.Usable = s.Slots
		return s.Room(j.manifest) > 0 && !j.bars(s.Member.ID)
	}
	if h.slots > 0 || slices.ContainsFunc(nodes, untried) {
		return
	}
	failed := slices.DeleteFunc(c.unstarted, func(r job.Result) bool { return !h.queued.Has(r.Index) })
	c.unstarted = nil
	c.concludeAll(failed)
	if c.rounds++; c.rounds >= hopeless && len(j.scores.byNode) == 0 && len(failed) > 0 {
		c.verdict = &failed[0]
		return
	}
	// The fault may lie with those tasks, not the nodes: let them try the others.
	j.barred = nil
	h.n.restocked = true
}
