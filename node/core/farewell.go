package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// Farewells are repeated after a pause that grows to lastFarewell, and whenever their keeper links.
	lastFarewell = time.Hour
	// maxFarewells bounds those that wait for keepers who never come back. The oldest go first.
	maxFarewells  = 1 << 16
	maxTombstones = 1 << 10
)

// Farewell is the last word to a keeper about its copy. It is kept on disk
// until the keeper has answered.
type Farewell struct {
	To     overlay.Contact
	Job    job.ID
	Reason Reason
}

// Reason is what a farewell says. It is stored, so its numbers never change.
type Reason uint8

// The reasons.
const (
	Collected Reason = iota // the submitter has the results, so the copy may expire
	Replaced                // others keep the job
	Removed
	Behind // the job has gone on or ended without that keeper or holder, which should ask the sender about it
	// Recruited goes to an origin, from a keeper that got its copy from another. Without it, an origin
	// that missed the takeover could remove the job and leave that copy for ever.
	Recruited
)

type farewells struct {
	pending []Farewell
	// tombstones are the jobs of this node's that were last removed, for copies that it did not
	// know of. They are stored as farewells to the node itself.
	tombstones []job.ID
	pause      time.Duration
	alarm      alarm
}

func (n *Node) resumeFarewells(stored []Farewell) {
	in := &n.farewells
	for _, f := range stored {
		if f.To.ID == n.cfg.Self.ID {
			in.tombstones = append(in.tombstones, f.Job)
		} else {
			in.pending = append(in.pending, f)
		}
	}
	n.repeatFarewells()
}

func (n *Node) bury(id job.ID) {
	in := &n.farewells
	if slices.Contains(in.tombstones, id) {
		return
	}
	if len(in.tombstones) >= maxTombstones {
		n.write(DropFarewell{Farewell{n.cfg.Self, in.tombstones[0], Removed}})
		in.tombstones = in.tombstones[1:]
	}
	in.tombstones = append(in.tombstones, id)
	n.write(PutFarewell{Farewell{n.cfg.Self, id, Removed}})
}

func (n *Node) farewellAt(id job.ID, to overlay.ID) int {
	return slices.IndexFunc(n.farewells.pending, func(f Farewell) bool { return f.Job == id && f.To.ID == to })
}

// releasing reports whether a node is being told to drop its copy of a job.
func (n *Node) releasing(id job.ID, to overlay.ID) bool {
	i := n.farewellAt(id, to)
	return i >= 0 && (n.farewells.pending[i].Reason == Replaced || n.farewells.pending[i].Reason == Removed)
}

func (n *Node) release(f Farewell) {
	in := &n.farewells
	if n.unrelease(f.Job, f.To.ID); len(in.pending) == maxFarewells {
		n.unrelease(in.pending[0].Job, in.pending[0].To.ID)
	}
	in.pending, in.pause = append(in.pending, f), min(in.pause, lastRedial)
	n.write(PutFarewell{f})
	n.sendDurably(f.To, &Release{Job: f.Job, Reason: f.Reason})
	n.alarms.by(&in.alarm, n.now+max(in.pause, heartbeat))
}

func (n *Node) unrelease(id job.ID, to overlay.ID) {
	if i := n.farewellAt(id, to); i >= 0 {
		n.write(DropFarewell{n.farewells.pending[i]})
		n.farewells.pending = slices.Delete(n.farewells.pending, i, i+1)
	}
}

// bidFarewell repeats the farewells to a node.
func (n *Node) bidFarewell(to overlay.ID) {
	for _, f := range n.farewells.pending {
		if f.To.ID == to {
			n.sendDurably(f.To, &Release{Job: f.Job, Reason: f.Reason})
		}
	}
}

func (n *Node) repeatFarewells() {
	in := &n.farewells
	if len(in.pending) == 0 {
		in.pause = 0
		return
	}
	for _, f := range in.pending {
		n.sendDurably(f.To, &Release{Job: f.Job, Reason: f.Reason})
	}
	in.pause = min(max(2*in.pause, heartbeat), lastFarewell)
	n.alarms.by(&in.alarm, n.now+in.pause)
}

// dispose tells a job's keepers what its user has done with it.
func (n *Node) dispose(e Dispose) {
	if r := n.replicas[e.Job]; r != nil {
		if e.Keepers = r.state.Keepers; e.Reason == Removed {
			r.discard()
		} else {
			r.collected = r.state.Generation
		}
	}
	for _, f := range n.farewells.pending {
		// One that is being replaced may be waiting to hand over results.
		if e.Reason == Removed && f.Job == e.Job && f.Reason == Replaced {
			e.Keepers = append(slices.Clip(e.Keepers), f.To)
		}
	}
	if e.Reason == Removed && len(e.Keepers) > 0 {
		n.bury(e.Job)
	}
	n.tellKeepers(e)
}

func (n *Node) tellKeepers(e Dispose) {
	for _, k := range e.Keepers {
		if k.ID != n.cfg.Self.ID {
			n.release(Farewell{k, e.Job, e.Reason})
		}
	}
	if e.Reason == Removed {
		n.outdate(e.Job)
		n.write(DropJob{e.Job})
	}
}

// discard forgets a copy. If it led, the job stops.
func (r *replica) discard() {
	r.n.cancel(r.manifest.ID)
	r.drop()
}

func (n *Node) takeRelease(from overlay.ID, role overlay.Role, m *Release) {
	if m.Answer {
		if i := n.farewellAt(m.Job, from); i >= 0 && n.farewells.pending[i].Reason == m.Reason {
			n.unrelease(m.Job, from)
		}
		return
	}
	if role < overlay.RoleMember {
		return
	}
	if j := n.jobs[m.Job]; j != nil && m.Reason == Behind {
		j.addKeepers(overlay.Contact{ID: from})
	}
	n.load(m.Job, func(s *Stored) {
		switch r := n.replicas[m.Job]; {
		case m.Reason == Recruited:
			if !n.enrol(m.Job, s, overlay.Contact{ID: from}) {
				return
			}
		case s == nil || s.Manifest.Origin.ID == n.cfg.Self.ID:
		case from != s.Manifest.Origin.ID && (from != s.State.Coordinator.ID || m.Reason == Behind):
		case m.Reason == Collected:
			if n.write(PutCollected{m.Job}); s.State.Coordinator.ID == n.cfg.Self.ID && from == s.Manifest.Origin.ID {
				n.dispose(Dispose{Job: m.Job, Keepers: s.State.Keepers, Reason: Collected}) // the origin may not know them
			}
		case m.Reason == Behind,
			// One that carried on by itself has results to hand over first.
			m.Reason == Replaced && (!s.State.Foreign.Empty() || (r != nil && r.leads)) && from == s.Manifest.Origin.ID:
			if r == nil {
				r = n.newReplica(s)
			}
			n.sendDurably(overlay.Contact{ID: from}, r.answer(0))
			return
		default:
			var others []overlay.Contact
			if s.State.Coordinator.ID == n.cfg.Self.ID {
				others = s.State.Keepers // the origin may not know them
			}
			if r != nil {
				r.discard()
			}
			n.unrelease(m.Job, s.Manifest.Origin.ID)
			n.tellKeepers(Dispose{Job: m.Job, Keepers: others, Reason: Removed})
		}
		n.sendDurably(overlay.Contact{ID: from}, &Release{Job: m.Job, Reason: m.Reason, Answer: true})
	})
}

// enrol counts a keeper that another has recruited among a job's, and reports whether that is done.
func (n *Node) enrol(id job.ID, s *Stored, keeper overlay.Contact) bool {
	if s == nil && slices.Contains(n.farewells.tombstones, id) {
		n.release(Farewell{keeper, id, Removed})
	}
	if s == nil || s.Manifest.Origin.ID != n.cfg.Self.ID || n.releasing(id, keeper.ID) {
		return true
	}
	r := n.replicas[id]
	if r == nil {
		r = n.newReplica(s)
	}
	r.addKeeper(keeper)
	r.listKeepers()
	r.save()
	r.touch()
	return r.keeper(keeper.ID) != nil
}
