package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Nothing that a volunteer says may stall a job. It never supplies or sublets tasks,
// its claims count only for what it was given, and it is left out for a while if it
// keeps tasks too long, or keeps taking them without a result.
const (
	// A volunteer has leastTrust for its tasks, or overrun times what most should
	// take if that is longer. It has blindTrust while nothing is known of their length.
	leastTrust = 2 * time.Minute
	overrun    = 8
	blindTrust = 2 * time.Hour
	// After maxFruitless leases in a row that gave no result, each further one leaves
	// it out for twice as long as the last, from firstBench.
	maxFruitless = 8
	firstBench   = 10 * time.Second
	// The most slots, and the most speed, that one is believed to have.
	maxVolunteerSlots = 256
	maxVolunteerSpeed = 8
)

// conduct is how a volunteer has dealt with one job. It outlives the tenancy.
type conduct struct {
	since     time.Duration
	proven    bool // it has finished a task
	fruitless int
	benched   time.Duration // until when
	// watched is what it held at watchedAt. If it is overdue with those, others get them too.
	watched   job.Set
	watchedAt time.Duration
	overdue   bool
}

func (j *jobState) conductOf(node overlay.ID) *conduct {
	if j.conducts[node] == nil {
		if j.conducts == nil {
			j.conducts = map[overlay.ID]*conduct{}
		}
		j.conducts[node] = &conduct{since: j.n.now}
	}
	return j.conducts[node]
}

// bars reports whether a node gets none of the job's tasks for now.
func (j *jobState) bars(node overlay.ID) bool {
	if c := j.conducts[node]; c != nil && j.n.now < c.benched {
		return true
	}
	if j.ledger != nil && !j.own() && node == j.manifest.Origin.ID {
		return true // it would lead if it still had the job, and takes no lease of its own
	}
	// A node that shuns itself still runs what others lease to it, or it would ask for it and hand it back for ever.
	return slices.Contains(j.barred, node) || j.failsAlone(node) || (j.n.shuns(node) && (node != j.n.cfg.Self.ID || j.ledger != nil))
}

// trustTime returns how long a volunteer may keep a task before others get it too.
func (j *jobState) trustTime() time.Duration {
	if limit := j.manifest.TimeLimit; limit > 0 {
		return min(limit, overlay.Never/8)*2 + leastTrust
	}
	if _, cautious := j.forecast(min(j.n.cfg.Speed, 1)); cautious > 0 {
		return max(min(cautious, overlay.Never/overrun/2)*overrun, leastTrust)
	}
	return blindTrust
}

// doubt returns as much of a volunteer's account as is believed.
func (h *holding) doubt(m *Account) *Account {
	c, t, believed := h.job.conductOf(m.From.ID), h.admit(m.From), *m
	held := t.held.Clone()
	for _, s := range t.sent {
		held.Add(s.tasks)
	}
	// After a restart, or the loss of a subletter, nobody knows who holds what.
	given := held.Clone()
	for _, s := range h.limbo {
		given.Add(s.tasks)
	}
	believed.Batches = nil
	for _, b := range m.Batches {
		if b.Author == m.From.ID {
			believed.Batches = append(believed.Batches, b)
			c.credit(b, h.tasks)
		}
	}
	if c.watched = c.watched.And(held).And(h.tasks); c.watched.Empty() && !c.overdue {
		c.watched, c.watchedAt = held, h.n.now
	} else if !c.overdue && h.n.now-c.watchedAt > h.job.trustTime() {
		h.n.warn("job %s: %s has kept tasks %v for too long, so others get them too", h.job.id, t.label(), c.watched)
		c.overdue = true
	}
	if c.overdue {
		// It is left out while it keeps them, and for as long again as it was trusted.
		given, c.benched = nil, max(c.benched, h.n.now+h.job.trustTime())
	}
	// Tasks that have ended stay, so that it is told to stop them.
	believe := func(tasks job.Set) job.Set { return tasks.Without(h.tasks.Without(given)) }
	believed.Queued, believed.Running, believed.Unacked = believe(m.Queued), believe(m.Running), believe(m.Unacked)
	believed.Passed, believed.Sublets = nil, false
	believed.Slots, believed.Speed = min(m.Slots, believed.Running.And(h.tasks).Len()), h.believedSpeed(m.From.ID, m.Speed)
	t.entrusted, t.doubted = given, m.Queued.Without(believed.Queued).Clone()
	t.doubted.Add(m.Running.Without(believed.Running))
	return &believed
}

// believedSpeed caps a volunteer's speed, or tasks could wait for it instead of going to others.
func (h *holding) believedSpeed(node overlay.ID, claimed balancer.Speed) balancer.Speed {
	if h.job.conductOf(node).proven {
		return min(claimed, maxVolunteerSpeed)
	}
	return min(claimed, h.n.cfg.Speed)
}

// credit forgives a volunteer that has finished something.
func (c *conduct) credit(b *job.Batch, wanted job.Set) {
	for i := range b.Results {
		if r := &b.Results[i]; wanted.Has(r.Index) && r.Outcome.Answers() {
			c.fruitless, c.benched, c.overdue, c.proven = 0, 0, false, true
		}
	}
}

// entrust notes a lease to a volunteer that held nothing.
func (h *holding) entrust(node overlay.ID) {
	c := h.job.conductOf(node)
	c.watched, c.overdue = nil, false
	if c.fruitless++; c.fruitless >= maxFruitless {
		c.benched = h.n.now + firstBench<<min(c.fruitless-maxFruitless, 10)
	}
}

// believable returns a volunteer's results, without failures of tasks that were not its to fail.
func (t *tenant) believable(results []job.Result) []job.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r job.Result) bool {
		return r.Outcome != job.Succeeded && !t.entrusted.Has(r.Index)
	})
}

// doubted returns a volunteer's report without demands, and with no slots that take every
// job. A group with a member in it is managed by one, so neither can be true.
func (m *Report) doubted() *Report {
	believed := *m
	believed.Demands = nil
	believed.Supply.Volunteered, believed.Supply.Free = m.Supply.Slots, slices.Clone(m.Supply.Free)
	for i := range believed.Supply.Free {
		believed.Supply.Free[i].Volunteer = true
	}
	return &believed
}
