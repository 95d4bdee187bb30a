package overlay

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

const (
	// A node is timed fewTrips times, or up to manyTrips while the results scatter.
	fewTrips  = 6
	manyTrips = 20
	// adjacent is a delay below which nothing counts as nearer.
	adjacent = time.Millisecond
	// maxDiscount is the largest factor by which scatter can excuse a delay.
	maxDiscount = 8
	// remote is a delay that no scatter excuses, so that half as many trips will do.
	remote = maxDiscount * slack * SiteDelay
	// gaugeTime is how long a batch waits after its last Ping.
	gaugeTime = 8 * time.Second
	// MaxListed is how many of a group's children an Echo lists.
	MaxListed = 4 * MaxChildren
)

// target is a node that is being timed, on behalf of one of its groups.
type target struct {
	*Member
	group Group
	list  bool // ask once, for the group's children

	ticket uint64 // of the Ping that it has yet to answer; 0 if none
	sent   time.Duration
	trips  []time.Duration // sorted
	Echo                   // the last
}

func (g *target) least() time.Duration { return g.trips[0] }

// within reports whether the unloaded delay may be at most limit. On a busy
// machine even the least round trip is inflated, by about as much as they scatter.
func (g *target) within(limit time.Duration) bool {
	scatter := g.trips[len(g.trips)/2] - g.least()
	return max(g.least()-scatter, g.least()/maxDiscount) <= limit
}

func (g *target) timed() bool {
	if g.list || g.Size == 0 || g.least() <= adjacent || len(g.trips) >= manyTrips || (g.least() > remote && len(g.trips) >= fewTrips/2) {
		return true
	}
	return len(g.trips) >= fewTrips && g.trips[len(g.trips)*3/4]-g.least() <= g.least()/10
}

// gauge times a batch of nodes, all at once and each one trip after another.
type gauge struct {
	targets []*target
	until   time.Duration
	done    func([]*target)
}

// measure calls done with those of the targets that answer for their group, nearest first.
func (t *Tree) measure(targets []*target, done func([]*target)) {
	t.gauge = &gauge{targets: targets, done: done}
	for _, g := range targets {
		t.ping(g)
	}
}

func (t *Tree) ping(g *target) {
	t.pings++
	g.ticket, g.sent = t.pings, t.now
	t.gauge.until = t.now + gaugeTime
	t.out.Send(g.Contact, &Ping{Ticket: g.ticket, Group: g.group, List: g.list})
}

func (t *Tree) pinged(from ID, m *Ping) {
	answer := t.describe(m.Group, m.List)
	answer.Ticket = m.Ticket
	t.out.Send(Contact{ID: from}, &answer)
}

// describe tells what this node knows of a group.
func (t *Tree) describe(g Group, list bool) (e Echo) {
	r := t.roster(t.self.Path.Level(g))
	if r == nil {
		return e
	}
	children := append([]*Member{t.self}, r.live()...)
	e.Size, e.Choice = len(children), ChooseSite
	for _, m := range children {
		e.Choice = min(e.Choice, m.Choice)
	}
	if list {
		e.Children = children[:min(len(children), MaxListed)]
	}
	return e
}

func (t *Tree) echoed(from ID, m *Echo) {
	for g := range t.awaited(from) {
		if g.ticket == m.Ticket {
			g.ticket, g.Echo, g.trips = 0, *m, append(g.trips, t.now-g.sent)
			if slices.Sort(g.trips); !g.timed() {
				t.ping(g)
			}
		}
	}
}

// awaited yields the targets at a node that has yet to answer.
func (t *Tree) awaited(id ID) iter.Seq[*target] {
	return func(yield func(*target) bool) {
		if t.gauge == nil {
			return
		}
		for _, g := range t.gauge.targets {
			if g.ID == id && g.ticket != 0 && !yield(g) {
				return
			}
		}
	}
}

// readGauge ends the batches that are complete or out of time.
func (t *Tree) readGauge() {
	for t.gauge != nil && (t.now >= t.gauge.until || !slices.ContainsFunc(t.gauge.targets, func(g *target) bool { return g.ticket != 0 })) {
		batch := t.gauge
		t.gauge = nil
		answered := slices.DeleteFunc(batch.targets, func(g *target) bool { return g.Size == 0 || !g.timed() })
		slices.SortStableFunc(answered, func(a, b *target) int { return cmp.Compare(a.least(), b.least()) })
		batch.done(answered)
	}
}
