package overlay

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Never is the deadline of something that is not waiting.
const Never = time.Duration(math.MaxInt64)

// patience is how long an elected manager has to answer and take office.
const patience = 5 * time.Second

// Outlet is how a Tree acts on the world.
type Outlet interface {
	Send(to Contact, m Message)
	Gossip(n *News)
	Subscribe(g Group, join bool)
	// Remember stores the nodes to rejoin through after a restart.
	Remember(peers []Contact)
	// Placed stores the node's path. If that is a new one, the node is about to take it.
	Placed(path Path)
	// Left says that a node has moved out of the cluster that this one manages.
	Left(id ID)
}

// Tree is one node's place in the tree of groups.
//
// A node starts as a tree of its own, managing every group on its path. Trees
// that meet merge: rival managers hear of each other, and the worse steps down.
// Joining, failover and the healing of a partition are all that one mechanism.
//
// Call Settle first. From then on, feed it what happens and call Settle again.
type Tree struct {
	out   Outlet
	rand  *rand.Rand
	epoch int64
	now   time.Duration

	self      *Member
	announced bool      // the groups have been told of self as it is
	rosters   []*roster // by level: the cluster's, and the one above each claim
	noticeDue time.Duration
	rivalsDue time.Duration
	reviewDue time.Duration
	reviews   int // still to come
	probes    []probe
	suspects  []suspect // oldest first
	peers     []Contact // to rejoin through, most recent first
	forwarded *Member   // the seeker of the last Seek that was passed on

	placer
	sampler
}

// NewTree returns the tree of a node that starts at epoch, in Unix milliseconds,
// and looks for its grid through peers.
func NewTree(self Member, peers []Contact, epoch int64, random *rand.Rand, out Outlet) *Tree {
	return &Tree{
		out: out, rand: random, epoch: epoch, self: &self, peers: slices.Clone(peers), noticeDue: Never, rivalsDue: Never, reviewDue: Never,
		unplaced: self.Choice > ChooseNothing, pings: self.Version, lookDue: Never, splitDue: Never,
		gatherDue: Never, sweepDue: Never,
	}
}

// Self returns this node's record.
func (t *Tree) Self() *Member { return t.self }

// Manages reports whether this node manages its group at level l.
func (t *Tree) Manages(l Level) bool { return l >= 0 && int(l) < len(t.self.Claims) }

// Manager returns the manager of a group in which this node takes part, or nil
// while there is none in office.
func (t *Tree) Manager(l Level) *Member {
	if t.Manages(l) {
		return t.self
	}
	if r := t.roster(l); r != nil && r.inOffice() {
		return r.manager
	}
	return nil
}

func (r *roster) inOffice() bool { return r.answered && claims(r.manager, r.group) }

// Above returns the manager of the highest group in which this node takes part,
// which is the node itself at the root. It is nil while there is none in office.
func (t *Tree) Above() *Member { return t.Manager(Level(len(t.rosters) - 1)) }

// root returns the manager of the grid, as far as this node knows. It is nil
// for a moment after joining.
func (t *Tree) root() *Member {
	top := t.rosters[len(t.rosters)-1]
	switch {
	case top.group == Grid:
		return t.Manager(t.self.Path.Top())
	case top.notice != nil:
		return top.notice.Root
	}
	return nil
}

// Peer returns the record of a live node that takes part in the group at level l.
func (t *Tree) Peer(l Level, id ID) *Member {
	if id == t.self.ID {
		return t.self
	}
	if r := t.roster(l); r != nil {
		if e := r.find(id); r.active(e) {
			return e.Member
		}
	}
	return nil
}

// Peers yields the other nodes that take part in the group at level l, and
// whether each is alive. Above the cluster, a dead node whose group has a new
// manager is left out.
func (t *Tree) Peers(l Level) iter.Seq2[*Member, bool] {
	return func(yield func(*Member, bool) bool) {
		r := t.roster(l)
		if r == nil {
			return
		}
		for _, e := range r.entries {
			replaced := e.gone && l > 0 && r.delegate(e.Child(r.group), "") != nil
			if takesPart(e.Member, r.group) && !replaced && !yield(e.Member, !e.gone) {
				return
			}
		}
	}
}

func (t *Tree) roster(l Level) *roster {
	if l < 0 || int(l) >= len(t.rosters) {
		return nil
	}
	return t.rosters[l]
}

// ReportIdleness gossips a new idleness to the cluster.
func (t *Tree) ReportIdleness(idleness float64) {
	announced := t.announced
	t.edit().Idleness = idleness
	t.announced = announced
	t.out.Gossip(&News{Group: t.self.Path[0], Members: []*Member{t.self}})
}

// edit replaces this node's record with a newer copy for the caller to change.
func (t *Tree) edit() *Member {
	m := *t.self
	m.Version++
	m.Proof = nil
	t.self, t.announced = &m, false
	return t.self
}

// Deadline returns when Settle must next be called.
func (t *Tree) Deadline() time.Duration {
	at := min(t.noticeDue, t.rivalsDue, t.reviewDue, t.gatherDue, t.sweepDue, t.placeDeadline())
	if len(t.suspects) > 0 {
		at = min(at, t.suspects[0].until)
	}
	for _, p := range t.probes {
		at = min(at, p.due)
	}
	if l := Level(len(t.rosters) - 1); l >= 0 && t.Manager(l) == nil {
		at = min(at, t.rosters[l].patience)
	}
	return at
}

// Advance sets the time of what follows.
func (t *Tree) Advance(now time.Duration) { t.now = now }

// Settle holds the elections that are due, and tells others what changed.
func (t *Tree) Settle() {
	if t.settle(); t.leaving == nil {
		t.place()
	}
	if t.leaving != nil && t.now >= t.leaveDue {
		t.depart()
		t.settle()
	}
}

func (t *Tree) settle() {
	if len(t.rosters) == 0 {
		t.enter()
	}
	if l := Level(len(t.rosters) - 1); t.rosters[l].manager != nil && t.Manager(l) == nil && t.now >= t.rosters[l].patience {
		t.Lost(t.rosters[l].manager.ID)
	}
	t.judgeSuspects()
	wasRoot := t.Manages(t.self.Path.Top())
	var left []*roster
	for l := Level(0); int(l) < len(t.rosters); l++ {
		if t.rosters[l].stale {
			left = append(left, t.elect(l)...)
		}
	}
	if !wasRoot && t.Manages(t.self.Path.Top()) {
		t.probePeers()
		t.sweepSoon()
	}
	t.chooseDeputy()
	t.announce(left)
	t.meetRivals()
	t.review()
	t.spreadNotices()
	t.sendProbes()
	t.gather()
	t.sweep()
}

// enter starts to take part in the next group up.
func (t *Tree) enter() {
	g := t.self.Path[len(t.rosters)]
	t.rosters = append(t.rosters, &roster{group: g, stale: true})
	t.out.Subscribe(g, true)
}

// elect picks the manager at level l, and returns the rosters of the groups
// that this node thereby leaves.
func (t *Tree) elect(l Level) (left []*roster) {
	r := t.rosters[l]
	winner, before := r.elect(t.self), r.manager
	r.manager, r.stale = winner, false
	changed := before == nil || before.ID != winner.ID
	t.noticeSoon()
	if changed && t.epoch+t.now.Milliseconds()-t.self.Since > checkTime.Milliseconds() {
		t.reviewSoon()
	}
	if changed {
		t.reconsider()
	}
	switch {
	case winner.ID == t.self.ID && !t.Manages(l):
		m := t.edit()
		m.Claims = append(slices.Clip(m.Claims), t.epoch+t.now.Milliseconds())
		r.manager, r.unlinked = m, true
		if l < m.Path.Top() {
			t.enter()
		}
		t.splitSoon()
	case winner.ID != t.self.ID && changed:
		if t.Manages(l) {
			m := t.edit()
			m.Claims = m.Claims[:l]
			left = slices.Clone(t.rosters[l+1:])
			t.rosters = t.rosters[:l+1]
			// Those who followed this node must hear of the one to follow now.
			t.out.Gossip(&News{Group: r.group, Members: []*Member{m, winner}})
		}
		r.answered, r.patience = false, t.now+patience
		t.announced = false
		t.remember(winner.Contact)
	case winner.ID != t.self.ID && claims(before, r.group) && !claims(winner, r.group):
		r.patience = t.now + patience
	}
	if changed {
		t.offered = nil
		t.gatherSoon()
	}
	return left
}

// chooseDeputy keeps a live deputy in the record of a cluster's manager.
func (t *Tree) chooseDeputy() {
	r := t.rosters[0]
	if !t.Manages(0) {
		return
	}
	var deputy Contact
	if e := r.find(t.self.Deputy.ID); r.active(e) {
		deputy = e.Contact
	} else if m := r.elect(nil); m != nil {
		deputy = m.Contact
	}
	if !deputy.same(t.self.Deputy) {
		t.edit().Deputy = deputy
		t.remember(deputy)
	}
}

// announce spreads this node's record if it changed, and a manager's news.
// Changes go to the manager on a stream and are gossiped from there, because
// gossip from a node that has only just joined a topic is dropped.
func (t *Tree) announce(left []*roster) {
	t.leave(left)
	for l, r := range t.rosters {
		news := r.news
		r.news = News{}
		if !t.Manages(Level(l)) {
			if !t.announced {
				t.sync(r, r.manager.Contact, false)
			}
			continue
		}
		if !t.announced {
			news.Members = append(news.Members, t.self)
		}
		if len(news.Members)+len(news.Gone) > 0 && len(r.entries) > 0 {
			t.out.Gossip(&News{Group: r.group, Members: news.Members, Gone: news.Gone})
		}
		for i := 0; r.unlinked && i < len(r.entries); i++ {
			if e := &r.entries[i]; r.active(e) && !e.direct {
				t.sync(r, e.Contact, false)
			}
		}
		r.unlinked = false
	}
	t.announced = true
}

// leave tells groups that this node no longer takes part in them.
func (t *Tree) leave(left []*roster) {
	for _, r := range left {
		for i := range r.entries {
			if e := &r.entries[i]; r.active(e) && (e.direct || e.ID == r.manager.ID) {
				t.out.Send(e.Contact, &Sync{Group: r.group, From: t.self, Answer: true})
			}
		}
		t.out.Subscribe(r.group, false)
	}
}
