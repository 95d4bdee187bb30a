package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
)

const (
	// graceTime is how long the other ranks have to end by themselves, and so to
	// leave their output, after one has failed.
	graceTime = 2 * time.Second
	// recallPause separates the orders to stop a broken gang.
	recallPause = time.Second
)

// gangs is what an origin keeps of a job that has ranks.
type gangs struct {
	muster muster
	crews  []*crew
	// launched is the tasks that have started in this epoch.
	launched job.Set
	// notStarted is the last rank that its host could not start.
	notStarted *job.Result
}

// crew is a try of a gang of which some ranks have ended, or come back. Their
// results count only together, so they wait here for the rest. If the origin
// restarts meanwhile, the gang runs again.
type crew struct {
	tasks   job.Set
	ended   job.Set
	results []job.Result
	// cause is the failure that ends this try, if there is one.
	cause *job.Result
	// excused says that a rank was handed back, so the others' failures cost no retry.
	excused  bool
	broken   bool
	recallAt time.Duration
	recalled bool
}

func (c *coordinator) gangOf(i job.Index) job.Set {
	m := c.h.job.manifest
	first := i - job.Index(m.Rank(i))
	return job.Span(first, first+job.Index(m.Gang()-1))
}

func (c *coordinator) crew(i job.Index) *crew {
	if k := slices.IndexFunc(c.crews, func(w *crew) bool { return w.tasks.Has(i) }); k >= 0 {
		return c.crews[k]
	}
	return nil
}

func (c *coordinator) crewFor(i job.Index) *crew {
	w := c.crew(i)
	if w == nil {
		w = &crew{tasks: c.gangOf(i)}
		c.crews = append(c.crews, w)
	}
	return w
}

// nextGang returns the first gang that is queued whole, if there is one.
func (c *coordinator) nextGang() job.Set {
	if c.h.job.manifest.Held {
		return nil
	}
	waiting := c.h.queued
	for _, w := range c.crews {
		waiting = waiting.Without(w.tasks)
	}
	if waiting.Empty() {
		return nil
	}
	return c.gangOf(waiting[0].First)
}

func (c *coordinator) recordRanks(results []job.Result) {
	h, j := c.h, c.h.job
	for _, r := range results {
		stale := r.Attempt.Try < j.try(r.Index) || (r.Attempt.Epoch < j.term.Epoch && c.launched.Has(r.Index))
		if stale || !h.tasks.Has(r.Index) {
			continue
		}
		w := c.crewFor(r.Index)
		if w.ended.Has(r.Index) {
			continue
		}
		w.ended.Insert(r.Index)
		w.results = append(w.results, r)
		// Ranks fail when they lose a peer, and may be heard of before its loss is.
		if r.Outcome != job.Succeeded && (w.cause == nil || r.Outcome == job.Lost || r.Outcome == job.NotStarted) {
			w.cause = &r
		}
	}
	h.reclaim(indices(results))
	h.touch()
}

func (c *coordinator) settleGangs() time.Duration {
	m := c.h.job.manifest
	for _, r := range c.h.queued {
		if m.Rank(r.First) != 0 {
			c.crewFor(r.First)
		}
		if m.Rank(r.Last) != m.Gang()-1 {
			c.crewFor(r.Last)
		}
	}
	due := c.h.n.now + heartbeat
	c.crews = slices.DeleteFunc(c.crews, func(w *crew) bool {
		over := c.settleCrew(w)
		if !over && w.broken {
			due = min(due, w.recallAt)
		}
		return over
	})
	return min(due, c.settleMuster())
}

// settleCrew reports whether the try is over.
func (c *coordinator) settleCrew(w *crew) bool {
	h, n := c.h, c.h.n
	if w.cause == nil && w.ended.Len() == w.tasks.Len() {
		c.concludeAll(w.results)
		return true
	}
	back := h.queued.And(w.tasks)
	w.excused = w.excused || (!w.recalled && !back.Without(w.ended).Empty())
	if !w.broken && (w.excused || w.cause != nil) {
		if w.broken, w.recallAt = true, n.now; !w.excused && w.cause.Outcome != job.Lost && w.cause.Outcome != job.NotStarted {
			w.recallAt += graceTime
		}
	}
	if w.broken && back.Len() == w.tasks.Len() {
		c.closeTry(w)
		return true
	}
	if w.broken && n.now >= w.recallAt {
		w.recalled, w.recallAt = true, n.now+recallPause
		h.recall(w.tasks.Without(back))
	}
	return false
}

// closeTry has a broken gang, of which no rank still runs, run again or fail.
func (c *coordinator) closeTry(w *crew) {
	j := c.h.job
	t, retried := j.tries[w.tasks[0].First], true
	switch {
	case w.cause == nil || w.cause.Outcome == job.Evicted:
	case w.cause.Outcome == job.NotStarted:
		c.notStarted = w.cause
	case w.cause.Outcome == job.Lost || !w.excused:
		retried = t.count(w.cause.Outcome, j.manifest)
	}
	if !retried {
		c.failGang(w)
		return
	}
	tries := make([]Tries, 0, w.tasks.Len())
	for i := range w.tasks.All() {
		t.Index, t.Next = i, j.try(i)+1
		j.setTries(t)
		tries = append(tries, t)
	}
	c.h.n.write(PutTries{j.id, tries})
}

// failGang gives every rank a result that is no success, so that a retry runs them all.
func (c *coordinator) failGang(w *crew) {
	j := c.h.job
	abandoned := fmt.Sprintf("rank %d failed", j.manifest.Rank(w.cause.Index))
	for i := range w.tasks.Without(w.ended).All() {
		w.results = append(w.results, job.Result{Index: i, Attempt: job.Attempt{Term: j.term, Try: j.try(i)}, Outcome: job.Succeeded})
	}
	for k := range w.results {
		if r := &w.results[k]; r.Outcome == job.Succeeded {
			r.Outcome, r.Reason = job.Abandoned, abandoned
		}
	}
	c.concludeAll(w.results)
}

// failUnstarted fails a gang that has no room but on nodes that could not start it.
func (c *coordinator) failUnstarted(tasks job.Set) {
	j := c.h.job
	if c.notStarted != nil {
		r := *c.notStarted
		r.Index = tasks[0].First + job.Index(j.manifest.Rank(r.Index))
		r.Attempt.Try = j.try(r.Index)
		c.failGang(&crew{tasks: tasks, ended: job.Span(r.Index, r.Index), results: []job.Result{r}, cause: &r})
	}
	j.barred = nil
}

// recall stops tasks wherever they run. They come back to the queue as their holders say so.
func (h *holding) recall(tasks job.Set) {
	for _, t := range h.tenants {
		if its := tasks.Without(t.sent.strip(tasks.Without(t.held))); !its.Empty() {
			h.n.send(t.Contact, &Receipt{Job: h.job.id, Revoked: its, Poll: true})
		}
	}
	h.n.worker.stopWhere(h, tasks.Has)
}
