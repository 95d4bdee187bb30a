package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// following is what a keeper knows of the copy that leads.
type following struct {
	// takeoverAt is when the leader counts as gone, unless it is heard from.
	takeoverAt time.Duration
	// mirrored is the results that have come from the present leader, if it is not the origin.
	mirrored job.Set
	// agreed says that the leader has called the job done, with all that this copy has.
	agreed    bool
	owed      bool // it has news for the leader
	stocking  bool
	restockAt time.Duration
	// absorbing is the leader's Copy whose outputs are on their way, and next the latest that has come since.
	absorbing, next *Copy
}

// follow answers the leader, once what it sent is on disk.
func (r *replica) follow(m *Copy) {
	n, s := r.n, &r.state
	term := m.Term
	usurps := s.Coordinator.ID != m.From.ID && s.Coordinator.ID != ""
	if usurps {
		// Holders heed only a later term than they know, so the leader must move on to one.
		term.Epoch = max(term.Epoch, s.Epoch+1)
	}
	if r.yield(m.From, term); usurps {
		// The new leader may not know the keepers and holders of the last.
		r.mirrored = nil
		n.sendDurably(m.From, r.answer(0))
	}
	same := func(a, b overlay.Contact) bool { return a.ID == b.ID }
	r.changed = r.changed || s.Coordinator.ID != m.From.ID || s.Epoch < term.Epoch || !slices.EqualFunc(s.Keepers, m.Keepers, same)
	s.Coordinator, s.Epoch, s.Keepers, s.Holders = m.From, max(s.Epoch, term.Epoch), m.Keepers, m.Holders
	r.takeoverAt, r.agreed, r.owed = n.now+min(m.Next, longestBeat)+leaseTime-heartbeat+r.turn()*takeoverPause, false, false
	if j := n.jobs[m.Job]; j != nil {
		j.redirect(m.From, r.term())
	}
	r.stock()
	if r.absorbing != nil && r.absorbing.From.ID == m.From.ID {
		// An outdated answer shows that this copy is alive, and brings no more results.
		r.next = m
		n.sendDurably(m.From, r.answer(r.absorbing.Seq))
		return
	}
	r.mirror(m)
}

// mirror stores what the leader sent, and answers it or, if another has come meanwhile, goes on to that.
func (r *replica) mirror(m *Copy) {
	n, s := r.n, &r.state
	r.absorbing, r.next = m, nil
	r.absorb(m, true, func() {
		if r.absorbing != m {
			return
		}
		if r.absorbing = nil; r.next != nil {
			r.mirror(r.next)
			return
		}
		r.read(m.Want, func(results []job.Result) {
			if r.leads {
				return
			}
			same := m.Done && m.Term.Generation == s.Generation && slices.Equal(m.Succeeded, r.succeeded) && slices.Equal(m.Failed, r.failedSet)
			if same && m.Cancelled != s.Cancelled && r.complete() {
				// A cancellation that crossed with the last result counts as the leader has it.
				s.Cancelled, r.changed = m.Cancelled, true
			}
			answer := r.answer(m.Seq)
			r.agreed = same && m.Cancelled == s.Cancelled && answer.Unsure.Empty()
			answer.Results = results
			n.sendDurably(m.From, answer)
		})
	})
}

func (r *replica) answer(seq uint64) *Copy {
	r.save()
	m := r.describe()
	m.Seq = seq
	return m
}

// turn returns this keeper's place in the order of taking over, from 1.
func (r *replica) turn() time.Duration {
	others := slices.DeleteFunc(slices.Clone(r.state.Keepers), func(c overlay.Contact) bool { return c.ID == r.state.Coordinator.ID })
	return time.Duration(max(slices.IndexFunc(others, func(c overlay.Contact) bool { return c.ID == r.n.cfg.Self.ID }), 0) + 1)
}

// stock brings the job's inputs here for good.
func (r *replica) stock() {
	n, m := r.n, r.manifest
	if r.state.Stocked || r.stocking || n.now < r.restockAt {
		return
	}
	stocked := func(e Fetched) {
		if r.manifest == m && !r.dropped {
			r.stocking, r.restockAt = false, n.now+heartbeat
			r.state.Stocked, r.changed, r.owed = e.OK, r.changed || e.OK, e.OK && len(m.Inputs.Parts) > 0
			r.touch()
		}
	}
	j := n.meet(overlay.RoleMember, m.ID, m, m.Revision)
	if len(m.Inputs.Parts) == 0 || j == nil {
		stocked(Fetched{OK: len(m.Inputs.Parts) == 0})
		return
	}
	r.stocking = true
	j.redirect(r.state.Coordinator, r.term())
	parts := make([]*arrival, len(j.manifest.Inputs.Parts))
	for k := range parts {
		parts[k] = n.stagePart(j, k)
	}
	awaitAll(parts, func(Fetched) {
		n.fetch(Fetch{Job: m, From: r.state.Coordinator, Tasks: job.Span(1, job.Index(m.Total())), Keep: true}, stocked)
	})
}

func (r *replica) settleFollower() (due time.Duration, settled bool) {
	n, s := r.n, &r.state
	if r.owed && s.Coordinator.ID != "" && s.Coordinator.ID != n.cfg.Self.ID {
		n.sendDurably(s.Coordinator, r.answer(0))
	}
	r.owed = false
	switch {
	case r.agreed && s.Done && (s.Stocked || r.failedSet.Empty() && !s.Cancelled):
		return overlay.Never, true
	case n.now < r.takeoverAt:
		return r.takeoverAt, false
	case (!s.Stocked && !s.Done) || n.worker.leaving:
		return overlay.Never, false // it can do nothing until a leader speaks
	}
	r.takeOver()
	return r.settleLeader()
}

// takeOver makes a keeper lead, and coordinate what is left of the job.
func (r *replica) takeOver() {
	n := r.n
	r.lead()
	// A holder that misses the poll may know of no keeper to ask.
	for _, holder := range r.state.Holders {
		if holder.ID != n.cfg.Self.ID && r.keeper(holder.ID) == nil && n.farewellAt(r.manifest.ID, holder.ID) < 0 {
			n.release(Farewell{To: holder, Job: r.manifest.ID, Reason: Behind})
		}
	}
	if r.state.Done {
		r.state.Epoch, r.changed = r.state.Epoch+1, true
		for _, holder := range append(slices.Clone(r.state.Holders), n.cfg.Self) {
			n.send(holder, &Receipt{Job: r.manifest.ID, Origin: n.cfg.Self, Term: r.term(), Poll: true})
		}
		return
	}
	n.warn("job %s: its coordinator is gone, so this node carries on", r.manifest.ID)
	c := n.coordinate(r, nil)
	c.poll(r.state.Holders)
}

// yield ends a keeper's lead. What it runs itself, and its tenants, answer to the new leader.
func (r *replica) yield(leader overlay.Contact, term job.Term) {
	if !r.leads || r.own() {
		return
	}
	r.leading, r.takeoverAt = leading{}, r.n.now+leaseTime
	if h := r.n.coordinated(r.manifest.ID); h != nil {
		h.job.ledger.resign(leader, term)
	}
}

// resign turns a coordinator into a plain holder of the tasks that run here.
func (c *coordinator) resign(leader overlay.Contact, term job.Term) {
	old, j, n := c.h, c.h.job, c.h.n
	for _, t := range old.tenants {
		n.send(t.Contact, &Receipt{Job: j.id, Origin: leader, Term: term, Poll: true})
	}
	c.dismiss()
	n.enlist(c, false)
	h := n.newHolding(j, leader)
	h.takeSlots(old)
	old.drop()
	j.ledger, j.origin, j.term, j.barred = nil, leader, term, nil
	h.accountBy(n.now)
}

// takeSlots moves the tasks that another holding of the job runs here to this one.
func (h *holding) takeSlots(from *holding) {
	for s := range h.n.worker.slotsOf(from) {
		if s.holding = h; h.lessor.ID != h.n.cfg.Self.ID {
			h.tasks.Add(taskSet(s.tasks).And(from.tasks))
		}
	}
	h.local, from.local = h.local+from.local, 0
}

// adopt takes in what this node held of the job as a worker.
func (c *coordinator) adopt(old *holding) {
	h, n := c.h, c.h.n
	h.takeSlots(old)
	n.worker.stopWhere(h, func(i job.Index) bool { return !h.tasks.Has(i) })
	old.wrapResults()
	for _, p := range old.parcels {
		if p.tenant.ID == "" {
			c.record(p.batch.Results, p.batch.Invitation)
			n.write(DropParcel{Parcel{Origin: old.job.origin, Batch: p.batch}})
		}
	}
	c.state.Holders = slices.Clone(c.state.Holders)
	for _, t := range old.tenants {
		c.state.Holders = append(c.state.Holders, t.Contact)
	}
	old.drop()
}

// redirect has a job's holdings answer to the coordinator of a term, unless a later one is known.
// A later epoch counts even in an earlier generation, since a crash may have undone a retry.
func (j *jobState) redirect(to overlay.Contact, term job.Term) {
	if j.ledger != nil || to.ID == "" || to.ID == j.n.cfg.Self.ID || (term.Before(j.term) && term.Epoch <= j.term.Epoch) {
		return
	}
	old := j.origin.ID
	j.origin, j.term = to, term
	if h := j.holdingFrom(old); h != nil && old != to.ID {
		h.rehome()
	}
}

// guide tells a holder who coordinates a job, as far as this node's copy says.
// If there is none in memory, the job may have ended here.
func (n *Node) guide(r *replica, m *Account) {
	if r != nil && (!r.leads || !r.state.Done) {
		if r.leads || r.state.Coordinator.ID != n.cfg.Self.ID {
			n.send(m.From, &Receipt{Job: m.Job, Origin: r.state.Coordinator, Term: r.term()})
		}
		return
	}
	n.load(m.Job, func(s *Stored) {
		if s != nil && s.State.Done {
			// The holder may have heard of a term that no copy has, from an origin that then vanished.
			term := job.Term{Generation: max(s.State.Generation, m.Term.Generation), Epoch: max(s.State.Epoch, m.Term.Epoch), Coordinator: n.cfg.Self.ID}
			n.send(m.From, &Receipt{Job: m.Job, Origin: n.cfg.Self, Term: term})
		}
	})
}
