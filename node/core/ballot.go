package core

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxBallots bounds the tasks that have one answer and wait for another.
	maxBallots = 1024
	// A node is shunned once it has been outvoted minOutvoted times, unless it has
	// agreed with the others trustRatio times as often.
	minOutvoted = 3
	trustRatio  = 20
	// recordLife is how long a record outlives its node's last vote. A shunned node has no more
	// votes, and may only have been unlucky with a program whose output varies.
	recordLife = 7 * 24 * time.Hour
	// tieTime is how long a tie waits for nodes that are down, which may be back to vote.
	tieTime = 10 * time.Minute
)

// voting is what an origin keeps of a job whose results are verified. A task runs
// on nodes of one invitation after another until enough of them agree. The answers
// so far are not stored: after a restart of the origin they are asked for again.
type voting struct {
	ballots map[job.Index][]vote
	open    job.Set            // the keys of ballots
	voted   map[string]job.Set // by invitation
	search  backoff
}

type vote struct {
	invitation string
	result     job.Result
}

// Record is how often a node's answers have been with the majority, and against it.
type Record struct {
	Node             overlay.ID
	Agreed, Outvoted int64
	Voted            int64 // when it last did, in Unix milliseconds
}

func (n *Node) wallClock() int64 { return n.cfg.Epoch + n.now.Milliseconds() }

func (n *Node) recordOf(node overlay.ID) Record {
	if r, ok := n.records[node]; ok && n.wallClock()-r.Voted < recordLife.Milliseconds() {
		return r
	}
	return Record{Node: node}
}

func (n *Node) setRecord(r Record) {
	if n.records == nil {
		n.records = map[overlay.ID]Record{}
	}
	n.records[r.Node] = r
}

func (n *Node) shuns(node overlay.ID) bool {
	r := n.recordOf(node)
	return r.Outvoted >= minOutvoted && r.Outvoted*trustRatio > r.Agreed
}

// shunned lists the nodes that get none of this node's jobs, having been outvoted too often.
func (n *Node) shunned() []overlay.ID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.records)), func(id overlay.ID) bool { return !n.shuns(id) })
}

// agree reports whether two attempts gave one answer. What they wrote to stderr is
// left out: that is where programs put times and progress.
func agree(a, b *job.Result) bool {
	same := func(a, b *job.Output) bool {
		return a.Size == b.Size && bytes.Equal(a.Inline, b.Inline) && (a.Hash == nil || b.Hash == nil || *a.Hash == *b.Hash)
	}
	return a.Outcome == b.Outcome && a.Code == b.Code && (a.Outcome != job.Succeeded || (same(&a.Stdout, &b.Stdout) && same(&a.Files, &b.Files)))
}

// available returns the queued tasks that a node with those traits may have.
func (h *holding) available(t *job.Traits) job.Set {
	c := h.job.ledger
	if c == nil || len(c.ballots) == 0 {
		return h.queued
	}
	tasks := h.queued.Without(c.voted[t.Invitation])
	if len(c.ballots) >= maxBallots {
		return tasks.And(c.open)
	}
	return tasks
}

// cast counts an answer, and returns the one that stands for the task once that is settled.
func (c *coordinator) cast(invitation string, r job.Result) (_ job.Result, settled bool) {
	if c.ballots == nil {
		c.ballots, c.voted = map[job.Index][]vote{}, map[string]job.Set{}
	}
	voted := c.voted[invitation]
	if voted.Has(r.Index) {
		return r, false
	}
	voted.Insert(r.Index)
	c.open.Insert(r.Index)
	votes := append(c.ballots[r.Index], vote{invitation, r})
	c.voted[invitation], c.ballots[r.Index] = voted, votes

	quorum := int(c.h.job.manifest.Verify)
	others := slices.DeleteFunc(slices.Clone(votes), func(v vote) bool { return agree(&v.result, &r) })
	switch {
	case len(votes)-len(others) >= quorum:
		c.judge(votes, &r)
	case len(votes) > 2*quorum+1:
		r = disputed(votes)
	default:
		return r, false
	}
	c.closeBallot(r.Index)
	return r, true
}

// judge notes who was with the winner and who was not.
func (c *coordinator) judge(votes []vote, winner *job.Result) {
	n := c.h.n
	for _, v := range votes {
		r := n.recordOf(v.result.Worker)
		r.Voted = n.wallClock()
		if agree(&v.result, winner) {
			r.Agreed++
		} else {
			winner.Outvoted = append(winner.Outvoted, v.result.Node)
			n.warn("job %s: %s was outvoted on task %d", c.h.job.id, v.result.Node, winner.Index)
			// Only a different output counts against it: a task that fails now and then would get every node shunned.
			if v.result.Outcome == job.Succeeded && winner.Outcome == job.Succeeded {
				r.Outvoted++
			}
		}
		n.setRecord(r)
	}
}

// disputed returns a failure without stdout or files, which could be any liar's.
func disputed(votes []vote) job.Result {
	r := votes[len(votes)-1].result
	for _, v := range votes {
		r.Outvoted = append(r.Outvoted, v.result.Node)
	}
	r.Stdout, r.Files = job.Output{}, job.Output{}
	r.Outcome, r.Code, r.Reason = job.Disputed, 0, fmt.Sprintf("%d nodes ran it, and too few gave the same output and files", len(votes))
	return r
}

func (c *coordinator) closeBallot(i job.Index) {
	for _, v := range c.ballots[i] {
		voted := c.voted[v.invitation]
		if voted.Delete(i); voted.Empty() {
			delete(c.voted, v.invitation)
		} else {
			c.voted[v.invitation] = voted
		}
	}
	delete(c.ballots, i)
	c.open.Delete(i)
}

// settleVoting fails the tasks whose answers differ when nobody is left to break the tie.
func (c *coordinator) settleVoting() time.Duration {
	h, n := c.h, c.h.n
	if len(c.ballots) == 0 || h.slots > 0 {
		c.search = backoff{busy: c.search.busy, due: n.now + strandedCheck}
		return overlay.Never
	}
	if c.search.start(n.now) {
		n.census(func(nodes []NodeState) {
			if c.search.finish(n.now); !h.dropped {
				c.failTied(nodes)
				h.touch()
			}
		})
	}
	return c.search.next()
}

func (c *coordinator) failTied(nodes []NodeState) {
	h, m := c.h, c.h.job.manifest
	tied := c.open.And(h.queued)
	for _, s := range nodes {
		if s.Down && h.n.now < max(h.waiting, h.served)+tieTime {
			return
		}
		if s.Usable = s.Slots; !s.Down && s.Room(m) > 0 && !h.job.bars(s.Member.ID) {
			tied = tied.And(c.voted[s.Traits.Invitation])
		}
	}
	var failed []job.Result
	for i := range tied.Clone().All() {
		if votes := c.ballots[i]; len(votes) >= int(m.Verify) {
			failed = append(failed, disputed(votes))
			c.closeBallot(i)
		}
	}
	c.concludeAll(failed)
}
