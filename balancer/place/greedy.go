package place

import (
	"cmp"
	"slices"
)

// heaviestFirst returns the ranks by falling work, and by number among equals.
func (d *demand) heaviestFirst() []int32 {
	order := make([]int32, d.ranks)
	for i := range order {
		order[i] = int32(i)
	}
	if d.works != nil {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(d.works[b], d.works[a]), cmp.Compare(a, b)) })
	}
	return order
}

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

// divide gives each rank to the lightest child or to one that holds a peer,
// whichever has the least load plus the time of the messages that would cross to
// other children. It returns how many ranks each child got.
func (g *greedy) divide(children []*branch, ranks []int32) []int {
	n := len(children)
	taken, backlog, lightest, held := make([]int, n), make([]float64, n), newQueue(n), newTally(n)
	slowness := func(c int) float64 { return float64(children[c].slots) / children[c].capacity }
	finish := func(c int, work float64) float64 { return backlog[c]/float64(children[c].slots) + work*slowness(c) }
	for c, child := range children {
		backlog[c] = child.backlog
		lightest.add(c, finish(c, g.mean))
	}
	charge := func(c int, seconds float64) {
		if backlog[c] += seconds * float64(g.slots); taken[c] < children[c].room {
			lightest.change(c, finish(c, g.mean))
		}
	}
	toll := g.tolls(children)
	tolls := make([]float64, n) // by child: what the rank's messages would cost there
	for _, rank := range ranks {
		work, first := g.work(int(rank)), lightest.least()
		if g.pattern != AllToAll {
			held.clear()
			g.peers = g.AppendPeers(g.peers[:0], int(rank))
			for _, peer := range g.peers {
				if c := g.in[peer] - g.named; c >= 0 {
					held.add(int(c), 1)
				}
			}
			sum := func(c int) {
				tolls[c] = 0
				for _, other := range held.keys {
					tolls[c] += float64(held.count[other]) * toll(c, other)
				}
			}
			sum(first)
			for _, c := range held.keys {
				sum(c)
			}
		}
		best, least := first, finish(first, work)+tolls[first]
		for _, c := range held.keys {
			if t := finish(c, work) + tolls[c]; t < least && taken[c] < children[c].room {
				best, least = c, t
			}
		}
		g.in[rank] = g.named + int32(best)
		if taken[best]++; taken[best] == children[best].room {
			lightest.remove(best)
		}
		charge(best, work*slowness(best)+tolls[best])
		for _, c := range held.keys {
			if c != best {
				charge(c, float64(held.count[c])*toll(c, best))
			}
		}
		if g.pattern == AllToAll { // every later rank is a peer of this one
			held.add(best, 1)
			for c := range tolls {
				tolls[c] += toll(c, best)
			}
		}
	}
	return taken
}

// tolls returns a function for the seconds that the messages of one pair of peers take between two children.
func (g *greedy) tolls(children []*branch) func(a, b int) float64 {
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
