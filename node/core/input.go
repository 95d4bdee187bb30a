package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxCached is how many jobs' shared inputs a node keeps, and how many a
	// manager knows a holder for.
	maxCached = 256
	// locateTime is how long managers have to name a holder, before the origin serves.
	locateTime = 2 * time.Second
	// locateSize is the smallest shared input that is worth asking them about.
	locateSize = 64 << 10
)

// inputs brings tasks' inputs to the node. Each task's own input comes from the
// origin. A job's shared input comes from the nearest node that has it or is getting
// it, so it crosses into each site and each cluster once.
type inputs struct {
	cached  []job.ID // oldest first
	pending []*staging
	// holders names, for each group that the node manages, who has which input.
	holders []inputHolder
}

type inputHolder struct {
	job   job.ID
	level overlay.Level
	node  overlay.Contact
}

// staging is a shared input on its way here.
type staging struct {
	job      *jobState
	fetching bool
	waiting  []func(ok bool)
	alarm    alarm
}

// lacks returns the part of j's shared input that the node would have to fetch.
func (n *Node) lacks(j *jobState) balancer.Bytes {
	if j.manifest.SharedInput == 0 || j.ledger != nil || slices.Contains(n.inputs.cached, j.id) {
		return 0
	}
	return j.manifest.SharedInput
}

// stage calls done once the inputs of count tasks are here, or cannot be had.
func (n *Node) stage(j *jobState, count int, done func(ok bool)) {
	left, allOK := 1, true
	part := func(ok bool) {
		if left, allOK = left-1, allOK && ok; left == 0 {
			done(allOK)
		}
	}
	if own := j.manifest.TaskInput * balancer.Bytes(count); own > 0 && j.ledger == nil {
		left++
		n.fetch(Fetch{Job: j.id, From: j.origin, Blobs: []Blob{{Size: own}}}, part)
	}
	if n.lacks(j) > 0 {
		left++
		s := n.staging(j.id)
		if s == nil {
			s = n.locate(j)
		}
		s.waiting = append(s.waiting, part)
	}
	part(true)
}

func (n *Node) staging(id job.ID) *staging {
	if i := slices.IndexFunc(n.inputs.pending, func(s *staging) bool { return s.job.id == id }); i >= 0 {
		return n.inputs.pending[i]
	}
	return nil
}

func (n *Node) locate(j *jobState) *staging {
	s := &staging{job: j}
	n.inputs.pending = append(n.inputs.pending, s)
	manager := n.tree.Manager(0)
	if manager == nil || j.manifest.SharedInput < locateSize {
		n.fetchShared(s, j.origin)
		return s
	}
	s.alarm.ring = func() { n.fetchShared(s, j.origin) }
	n.alarms.by(&s.alarm, n.now+locateTime)
	n.send(manager.Contact, &Locate{Job: j.id, Group: n.cfg.Path[0], For: n.cfg.Self})
	return s
}

// takeLocate names the group's holder of an input. If there is none, the seeker
// becomes it, and the question goes up until it would leave the site.
func (n *Node) takeLocate(m *Locate) {
	in, l := &n.inputs, n.cfg.Path.Level(m.Group)
	answer := &Located{Job: m.Job}
	if i := slices.IndexFunc(in.holders, func(h inputHolder) bool { return h.job == m.Job && h.level == l }); i >= 0 {
		answer.Holder = in.holders[i].node
	} else if n.tree.Manages(l) {
		in.holders = append(in.holders[max(len(in.holders)+1-maxCached, 0):], inputHolder{m.Job, l, m.For})
		if above := n.tree.Manager(l + 1); above != nil && l+1 < n.cfg.Path.Top() {
			n.send(above.Contact, &Locate{Job: m.Job, Group: n.cfg.Path[l+1], For: m.For})
			return
		}
	}
	n.send(m.For, answer)
}

func (n *Node) takeLocated(m *Located) {
	s := n.staging(m.Job)
	switch {
	case s == nil || s.fetching:
	case m.Holder.ID == "" || m.Holder.ID == n.cfg.Self.ID:
		n.fetchShared(s, s.job.origin)
	default:
		n.fetchShared(s, m.Holder)
	}
}

func (n *Node) fetchShared(s *staging, from overlay.Contact) {
	in, j := &n.inputs, s.job
	s.fetching = true
	n.alarms.stop(&s.alarm)
	n.fetch(Fetch{Job: j.id, From: from, Blobs: []Blob{{Size: j.manifest.SharedInput}}, Shared: true}, func(ok bool) {
		if !ok && from.ID != j.origin.ID {
			n.fetchShared(s, j.origin)
			return
		}
		in.pending = slices.DeleteFunc(in.pending, func(o *staging) bool { return o == s })
		if ok {
			in.cached = append(in.cached[max(len(in.cached)+1-maxCached, 0):], j.id)
		}
		for _, done := range s.waiting {
			done(ok)
		}
	})
}

// fetch has the driver copy blobs, and calls done with the outcome.
func (n *Node) fetch(f Fetch, done func(ok bool)) {
	if n.fetches == nil {
		n.fetches = map[uint64]func(bool){}
	}
	f.Ticket = n.nextSerial()
	var origin overlay.ID
	if j := n.jobs[f.Job]; j != nil {
		origin = j.origin.ID
	}
	began := n.now
	n.fetches[f.Ticket] = func(ok bool) {
		// A holder of a shared input may have had to wait for it.
		if ok && (!f.Shared || f.From.ID == origin) {
			n.transferred(&f, n.now-began)
		}
		done(ok)
	}
	n.fx.Fetches = append(n.fx.Fetches, f)
}

func (n *Node) fetched(e Fetched) {
	if done := n.fetches[e.Ticket]; done != nil {
		delete(n.fetches, e.Ticket)
		done(e.OK)
	}
}
