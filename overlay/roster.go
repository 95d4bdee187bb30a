package overlay

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Limits on what a node keeps of one group.
const (
	maxRoster   = 4096
	maxDeparted = 64
)

// roster is what a node knows of a group in which it takes part. The nodes of a
// cluster take part in it, and in a higher group the managers of its children.
type roster struct {
	group   Group
	entries []entry // sorted by ID, without this node
	notice  *Notice

	manager  *Member       // the winner of the last election
	answered bool          // the manager has answered this node's Sync
	patience time.Duration // when to give up on a manager that has not taken office
	stale    bool          // a change may alter the election
	unlinked bool          // some entries are not direct
	news     News          // what to gossip, if this node is the manager
}

type entry struct {
	*Member
	gone   bool // the link to it broke
	direct bool // a Sync has gone to it or come from it, so its death will be noticed
}

// takesPart reports whether m says that it takes part in g.
func takesPart(m *Member, g Group) bool {
	l := m.Path.Level(g)
	return l >= 0 && len(m.Claims) >= int(l)
}

// Claim returns when m claimed g, if it says that it manages g.
func (m *Member) Claim(g Group) (int64, bool) {
	if l := m.Path.Level(g); l >= 0 && len(m.Claims) > int(l) {
		return m.Claims[l], true
	}
	return 0, false
}

// Child returns the group below g that holds m, or "" if g is m's cluster.
func (m *Member) Child(g Group) Group {
	if l := m.Path.Level(g); l > 0 {
		return m.Path[l-1]
	}
	return ""
}

func claims(m *Member, g Group) bool {
	_, ok := m.Claim(g)
	return ok
}

func (r *roster) active(e *entry) bool { return e != nil && !e.gone && takesPart(e.Member, r.group) }

func (r *roster) search(id ID) (int, bool) {
	return slices.BinarySearchFunc(r.entries, id, func(e entry, id ID) int {
		return strings.Compare(string(e.ID), string(id))
	})
}

func (r *roster) find(id ID) *entry {
	if i, ok := r.search(id); ok {
		return &r.entries[i]
	}
	return nil
}

// delegate returns an active entry for a child group, other than except.
func (r *roster) delegate(child Group, except ID) *Member {
	for i := range r.entries {
		if e := &r.entries[i]; e.ID != except && r.active(e) && e.Child(r.group) == child {
			return e.Member
		}
	}
	return nil
}

// learn takes in a record, and reports whether it was news. A departed node comes
// back with a newer record, or when vouched for by itself or by a manager.
func (r *roster) learn(m *Member, vouched bool) bool {
	i, known := r.search(m.ID)
	switch {
	case !known && (len(r.entries) >= maxRoster || !takesPart(m, r.group)):
		return false
	case !known:
		r.entries = slices.Insert(r.entries, i, entry{Member: m})
	case m.Version > r.entries[i].Version, m.Version == r.entries[i].Version && r.entries[i].gone && vouched:
		// A Sync from before a node left the group says nothing of it since.
		r.entries[i] = entry{Member: m, direct: r.entries[i].direct && r.active(&r.entries[i])}
	default:
		return false
	}
	r.unlinked = r.unlinked || !r.entries[i].direct
	r.stale = r.stale || r.manager == nil || m.ID == r.manager.ID || rank(m, r.manager, r.group) < 0
	if !takesPart(m, r.group) {
		r.prune(&r.entries[i])
	}
	return true
}

// depart marks an entry as gone.
func (r *roster) depart(e *entry) {
	e.gone, e.direct, r.stale = true, false, true
	r.prune(e)
}

// prune follows e's ceasing to be active. If too many are not, it forgets the
// longest-running of the others.
func (r *roster) prune(e *entry) {
	departed, oldest := 0, -1
	for i := range r.entries {
		if o := &r.entries[i]; !r.active(o) {
			departed++
			if o != e && (oldest < 0 || o.Since < r.entries[oldest].Since) {
				oldest = i
			}
		}
	}
	if departed > maxDeparted {
		r.entries = slices.Delete(r.entries, oldest, oldest+1)
	}
}

// elect returns the best of the active entries and, if it is not nil, of also.
func (r *roster) elect(also *Member) *Member {
	best := also
	for i := range r.entries {
		if e := &r.entries[i]; r.active(e) && (best == nil || rank(e.Member, best, r.group) < 0) {
			best = e.Member
		}
	}
	return best
}

// rank orders candidates for manager of g, best first. Members come before
// volunteers. Then the oldest claim wins, so a manager stays while it lives.
func rank(a, b *Member, g Group) int {
	aClaim, aClaims := a.Claim(g)
	bClaim, bClaims := b.Claim(g)
	return cmp.Or(
		trueFirst(a.Role >= RoleMember, b.Role >= RoleMember),
		trueFirst(aClaims, bClaims),
		cmp.Compare(aClaim, bClaim),
		trueFirst(a.Dedicated, b.Dedicated),
		trueFirst(a.reachable(), b.reachable()),
		cmp.Compare(a.Since, b.Since),
		cmp.Compare(a.ID, b.ID),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
