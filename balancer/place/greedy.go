package place

import "slices"

// greedy is the state of GreedyCommLB, Algorithm 1 of Yang et al.
type greedy struct {
	*setting
	plan Plan
	// in names the branch that each rank has reached. The children of the branch
	// that is being divided are named from named on, which no earlier one is.
	in    []int32
	named int32
	spare []int32 // room to sort ranks in
	peers []int
}

// greedyComm starts in the origin's cluster, escalates until a group's free slots
// hold the job, and then divides the ranks level by level.
func (s *setting) greedyComm() Plan {
	top, home := s.tree(), s.cluster[s.origin]
	for _, holdsOrigin := range []func(cluster int) bool{
		func(c int) bool { return s.clusters[c].site == s.clusters[home].site },
		func(c int) bool { return c == home },
	} {
		i := slices.IndexFunc(top.children, func(b *branch) bool { return b.free >= s.ranks && holdsOrigin(s.cluster[b.host]) })
		if i < 0 {
			break
		}
		top = top.children[i]
	}
	g := greedy{setting: s, plan: make(Plan, s.ranks), in: make([]int32, s.ranks), named: 1, spare: make([]int32, s.ranks)}
	g.descend(top, s.heaviestFirst())
	return g.plan
}

func (g *greedy) descend(b *branch, ranks []int32) {
	switch {
	case len(b.children) == 0:
		for _, rank := range ranks {
			g.plan[rank] = b.host
		}
	case len(b.children) == 1:
		g.descend(b.children[0], ranks)
	case len(ranks) > 0:
		taken := g.divide(b.children, ranks)
		next := make([]int, len(taken))
		for c := 1; c < len(taken); c++ {
			next[c] = next[c-1] + taken[c-1]
		}
		for _, rank := range ranks {
			c := g.in[rank] - g.named
			g.spare[next[c]] = rank
			next[c]++
		}
		copy(ranks, g.spare)
		g.named += int32(len(taken))
		for c, child := range b.children {
			g.descend(child, ranks[next[c]-taken[c]:next[c]])
		}
	}
}

// division is the children of one branch, while they take its ranks.
type division struct {
	*greedy
	children []*branch
	toll     func(a, b int) float64
	lightest *queue // the children with room
	held     tally  // the peers of the rank in hand

	// By child:
	taken   []int
	backlog []float64
	tolls   []float64 // what the messages of the rank in hand would take there
}

// divide gives each rank to the lightest child or to one that holds a peer,
// whichever has the least load plus the time of the messages that would cross to
// other children. It returns how many ranks each child got.
func (g *greedy) divide(children []*branch, ranks []int32) []int {
	n := len(children)
	d := division{g, children, g.tollsAmong(children), newQueue(n), newTally(n), make([]int, n), make([]float64, n), make([]float64, n)}
	for c, child := range children {
		d.backlog[c] = child.backlog
		d.lightest.add(c, d.finish(c, g.mean))
	}
	for _, rank := range ranks {
		work, best := g.work(int(rank)), d.lightest.least().item
		if g.pattern != AllToAll {
			d.findPeers(int(rank), best)
		}
		least := d.finish(best, work) + d.tolls[best]
		for _, c := range d.held.keys {
			if t := d.finish(c, work) + d.tolls[c]; t < least && d.taken[c] < children[c].room {
				best, least = c, t
			}
		}
		g.in[rank] = g.named + int32(best)
		d.give(best, work)
	}
	return d.taken
}

// running returns the seconds that work takes in an average slot of a child.
func (d *division) running(c int, work float64) float64 {
	return work * float64(d.children[c].slots) / d.children[c].capacity
}

func (d *division) finish(c int, work float64) float64 {
	return d.backlog[c]/float64(d.children[c].slots) + d.running(c, work)
}

// findPeers sets held, and the tolls of those children and of the lightest.
func (d *division) findPeers(rank, lightest int) {
	d.held.clear()
	d.peers = d.AppendPeers(d.peers[:0], rank)
	for _, peer := range d.peers {
		if c := d.in[peer] - d.named; c >= 0 {
			d.held.add(int(c), 1)
		}
	}
	sum := func(c int) {
		d.tolls[c] = 0
		for _, other := range d.held.keys {
			d.tolls[c] += float64(d.held.count[other]) * d.toll(c, other)
		}
	}
	sum(lightest)
	for _, c := range d.held.keys {
		sum(c)
	}
}

// give charges a child for a rank, and both ends for each edge that crosses.
func (d *division) give(to int, work float64) {
	charge := func(c int, seconds float64) {
		if d.backlog[c] += seconds * float64(d.slots); d.taken[c] < d.children[c].room {
			d.lightest.change(c, d.finish(c, d.mean))
		}
	}
	if d.taken[to]++; d.taken[to] == d.children[to].room {
		d.lightest.remove(to)
	}
	charge(to, d.running(to, work)+d.tolls[to])
	for _, c := range d.held.keys {
		if c != to {
			charge(c, float64(d.held.count[c])*d.toll(c, to))
		}
	}
	if d.pattern == AllToAll { // every later rank is a peer of this one
		d.held.add(to, 1)
		for c := range d.tolls {
			d.tolls[c] += d.toll(c, to)
		}
	}
}

// tollsAmong returns a function for the seconds that the messages of one pair of peers take between two children.
func (g *greedy) tollsAmong(children []*branch) func(a, b int) float64 {
	link := func(a, b int) Link { return g.between(g.cluster[children[a].host], g.cluster[children[b].host]) }
	hosts, inside := len(children[0].children) == 0, g.steps*link(0, 0).carry(g.message)
	return func(a, b int) float64 {
		switch {
		case a == b:
			return 0
		case hosts:
			return inside
		}
		return g.steps * link(a, b).carry(g.message)
	}
}
