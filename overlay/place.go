package overlay

import (
	"math"
	"slices"
	"time"
)

// The unloaded round trips to a manager within which a node joins its group.
const (
	ClusterDelay = 5 * time.Millisecond
	SiteDelay    = 30 * time.Millisecond
)

const (
	// slack is how many times further than it joined at a node must be to leave.
	slack = 2
	// witnesses is how many nodes of its cluster a node measures itself against.
	witnesses = 3
	// lookPause is the least time from a change to the look that it calls for.
	// Up to as much again is added at random, so that neighbours act in turn.
	lookPause = 10 * time.Second
	// headStart lets one node found a cluster, which many at once would contend for.
	headStart = time.Second
	// The others then follow about followGap apart, and all within followTime.
	followGap  = 10 * time.Millisecond
	followTime = 3 * time.Second
	// Of more than smallCrowd nodes of a cluster that started within crowdTime, each waits up to turnTime
	// for each of the others before it founds a group. Hundreds at once would found as many, none knowing of the rest.
	smallCrowd = 8
	crowdTime  = 5 * time.Second
	turnTime   = 2 * time.Second
)

// placer is the part of a Tree that chooses its path. It looks around after a
// change, and never by the clock, so a steady grid neither sends nor moves.
type placer struct {
	unplaced bool          // the node has yet to choose its first place
	looked   bool          // it has tried to
	doubted  bool          // the last look found it far from its group
	urged    bool          // another manager has asked for a merger
	settles  time.Duration // when its last move ceases to be recent
	turn     time.Duration // when a newcomer in a crowd may choose; 0 until it has had to wait
	lookDue  time.Duration
	splitDue time.Duration
	gauge    *gauge
	pings    uint64
	leaving  *Refer // a move that has been decided
	leaveDue time.Duration
}

// Resume starts the node in the place that it last had, if it may be there, and
// returns its path. Call it before Settle.
func (t *Tree) Resume(place Path) Path {
	if t.self.Choice.Allows(t.self.Path, place) {
		t.self.Path, t.unplaced = place, false
	}
	return t.self.Path
}

// reconsider follows a change that may have left this node in the wrong place.
func (t *Tree) reconsider() {
	if t.lookDue == Never && (t.self.Choice > ChooseNothing || t.hasParts()) {
		t.lookDue = t.now + lookPause + time.Duration(t.rand.Int64N(int64(lookPause)))
	}
}

func (t *Tree) placeDeadline() time.Duration {
	if t.leaving != nil {
		return t.leaveDue
	}
	if t.gauge != nil {
		return min(t.splitDue, t.gauge.until)
	}
	return min(t.splitDue, t.lookDue)
}

// arrived reports whether a node that has yet to be placed has just found the grid.
func (t *Tree) arrived() bool {
	return t.unplaced && t.gauge == nil && !t.looked && t.Above() != nil && t.root() != nil &&
		slices.ContainsFunc(t.rosters, func(r *roster) bool { return len(r.live()) > 0 })
}

// place does what is due, which may end in a move.
func (t *Tree) place() {
	t.split()
	if t.arrived() || (t.gauge == nil && t.now >= t.lookDue) {
		t.lookDue, t.looked = Never, true
		t.look()
	}
	t.readGauge()
}

// look checks that this node is near its cluster and, if it is the manager, that
// the cluster is where it should be.
func (t *Tree) look() {
	manager := t.Manager(LevelCluster)
	if manager == nil {
		t.reconsider()
		return
	}
	if t.unplaced && t.now < t.turn {
		t.lookDue = t.turn
		return
	}
	var others []*Member
	switch managing := manager.ID == t.self.ID; {
	case t.self.Choice == ChooseNothing, t.unplaced && managing:
	case t.unplaced:
		others = []*Member{manager} // the rest may be passing through too
	default:
		others = t.rosters[LevelCluster].best(witnesses)
	}
	t.measure(t.targets(others, LevelCluster, witnesses), func(seen []*target) {
		switch {
		case t.unplaced && len(seen) < len(others):
			t.reconsider()
		case t.unplaced && len(seen) > 0 && seen[0].least() <= adjacent:
			t.stay()
		case t.unplaced && len(seen) > 0:
			t.scout(true, func(v view) { t.choose(v, seen[0]) })
		case t.estranged(seen, LevelCluster, ClusterDelay):
			if t.confirmed() {
				t.scout(true, func(v view) { t.choose(v, seen[0]) })
			}
		case t.Manages(LevelCluster):
			t.scout(t.unplaced || t.urged || t.doubted || t.Manages(LevelSite), t.regroup)
		default:
			t.stay()
		}
	})
}

// estranged reports whether this node is far from the manager of its group at
// level l, and from most of the others. Of two nodes, the manager stays.
func (t *Tree) estranged(others []*target, l Level, limit time.Duration) bool {
	near := 0
	for _, g := range others {
		if g.within(slack * limit) {
			if near++; claims(g.Member, t.self.Path[l]) {
				return false
			}
		}
	}
	return 2*near < len(others) && (len(others) > 1 || !t.Manages(l))
}

// confirmed reports whether this look is the second in a row to find the node
// far away, since a large transfer can fill a link's queue for a while.
func (t *Tree) confirmed() bool {
	if t.doubted {
		return true
	}
	t.doubted = true
	t.reconsider()
	return false
}

// stay ends a look without a move.
func (t *Tree) stay() {
	if t.unplaced {
		t.out.Placed(t.self.Path)
	}
	t.unplaced, t.doubted, t.urged = false, false, false
}

// choose places this node alone. own is the nearest node of its present cluster.
func (t *Tree) choose(v view, own *target) {
	path := t.self.Path
	near := func(g *target) bool { return g.within(ClusterDelay) }
	roomy := func(g *target) bool { return g.Size < MaxChildren }
	best := first(v.clusters, func(g *target) bool { return near(g) && roomy(g) })
	if best == nil && !near(own) {
		best = first(v.clusters, near) // it will split
	}
	if best == nil && !near(own) {
		if t.awaitTurn() {
			return
		}
		if to, ok := t.found(v); ok {
			t.unplaced, t.leaving = false, to
			return
		}
		best = first(v.clusters, roomy)
	}
	// A node that has to make do, or has done well enough, moves only for much better.
	if best == nil || best.group == path[LevelCluster] || (near(best) == near(own) && slack*best.least() > own.least()) {
		t.stay()
		return
	}
	t.unplaced, t.leaving = false, &Refer{To: best.Path, Via: best.Contact}
}

// awaitTurn has a newcomer in a crowd look again later, once. Few turns come early,
// when there are the most groups still to found.
func (t *Tree) awaitTurn() bool {
	crowd := 0
	for _, m := range t.rosters[LevelCluster].live() {
		if m.Choice > ChooseNothing && (time.Duration(m.Since-t.self.Since)*time.Millisecond).Abs() < crowdTime {
			crowd++
		}
	}
	if !t.unplaced || t.turn > 0 || crowd <= smallCrowd {
		return false
	}
	t.turn = t.now + time.Duration(math.Sqrt(t.rand.Float64())*float64(min(crowd, MaxChildren))*float64(turnTime))
	t.lookDue = t.turn
	return true
}

// found returns a new cluster in the nearest site, or else in a new site. It
// reports false if the group that would hold it is full.
func (t *Tree) found(v view) (*Refer, bool) {
	if t.self.Choice < ChooseSite {
		return &Refer{To: newCluster(t.self.Path.Site(), t.rand)}, len(v.clusters) < MaxChildren
	}
	site := first(v.sites, func(g *target) bool { return g.Size < MaxChildren && (v.crowded || g.within(SiteDelay)) })
	if site == nil {
		return &Refer{To: newSite(t.rand)}, !v.crowded
	}
	return &Refer{To: newCluster(site.Path.Site(), t.rand), Via: site.Contact}, true
}

func (t *Tree) referred(from ID, m *Refer) {
	switch r := t.rosters[LevelCluster]; {
	case m.To == nil:
		t.urged = true
		t.reconsider()
	case r.manager.ID == from && m.Group == r.group && m.To[0] != r.group && t.self.Choice.Allows(t.self.Path, m.To):
		if t.leaving = m; m.Follow {
			// Followers that arrive together are each other's rivals for a moment, at a cost that is cubic in their number.
			t.leaveDue = t.now + headStart + time.Duration(t.rand.Float64()*float64(min(time.Duration(len(r.entries))*followGap, followTime)))
		}
	}
}

// depart makes the move that has been decided. The node leaves all its groups
// and is a tree of its own again, which merges with the rest as a newcomer's does.
func (t *Tree) depart() {
	to, left := t.leaving, t.rosters
	t.out.Placed(to.To)
	m := t.edit()
	m.Path, m.Claims, m.Deputy = to.To, nil, Contact{}
	t.leave(left)
	t.rosters, t.suspects, t.rivalsDue = nil, nil, Never
	t.placer = placer{unplaced: t.unplaced, turn: t.turn, pings: t.pings, settles: t.now + settleTime, lookDue: Never, splitDue: Never}
	t.remember(left[len(left)-1].manager.Contact, to.Via)
	t.probe(to.Via, 0)
}
