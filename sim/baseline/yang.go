package baseline

import (
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// What the paper leaves open, in typical tasks.
const (
	yangTrigger = 0.01
	yangLimit   = 0.01
)

// yang is the balancing of Yang's paper, section 2.4, with the delays that the
// manager's forecasters predict.
type yang struct {
	trigger float64 // η: the deviation of finishing times, in seconds, that starts a round
	limit   float64 // the wait, in seconds, past which the level above takes over
	// bandwidth returns the bytes a second between two hosts.
	bandwidth func(from, to int) float64
}

func newYang(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	known := study(w)
	y := yang{
		trigger: known.part(yangTrigger).Seconds(), limit: known.part(yangLimit).Seconds(),
		bandwidth: func(from, to int) float64 { return w.Route(from, to).Bandwidth },
	}
	m := &method{
		grid: g, known: known, period: known.part(reportPeriod), caution: 0.5,
		capacity: func(int) float64 { return 0 }, pick: longestFirst, plan: y.plan,
	}
	return m.start
}

// leaf is a node of the group that is being balanced.
type leaf struct {
	*load
	child  *child
	excess float64 // in tasks
}

// spread is equation 9: the standard deviation of the nodes' finishing times.
func spread(leaves []leaf) float64 {
	var sum float64
	for _, l := range leaves {
		sum += l.drainTime()
	}
	return deviation(len(leaves), func(i int) float64 { return leaves[i].drainTime() }, sum/float64(len(leaves)))
}

// setExcess is equation 10: a node's queue, less its speed's share of all queues.
func setExcess(leaves []leaf) {
	var tasks, power float64
	for _, l := range leaves {
		tasks, power = tasks+float64(l.tasks), power+l.power()
	}
	for i := range leaves {
		leaves[i].excess = float64(leaves[i].tasks) - leaves[i].power()/power*tasks
	}
}

func (y yang) plan(level overlay.Level, _ bool, children []child) (moves []move, failed bool) {
	if level > overlay.LevelCluster && !slices.ContainsFunc(children, func(c child) bool { return c.failed }) {
		return nil, false
	}
	var leaves []leaf
	for c := range children {
		for i := range children[c].loads {
			leaves = append(leaves, leaf{load: &children[c].loads[i], child: &children[c]})
		}
	}
	if spread(leaves) >= y.trigger {
		setExcess(leaves)
		moves = y.greedy(leaves)
	}
	return moves, slices.ContainsFunc(leaves, func(l leaf) bool { return len(l.piles) > 0 && l.drainTime() > y.limit })
}

// greedy is algorithm 1 for independent tasks. It takes the excess tasks, heaviest
// first, and puts each where load plus predicted communication is least.
func (y yang) greedy(leaves []leaf) (moves []move) {
	var over, under []*leaf
	for i := range leaves {
		if l := &leaves[i]; l.excess > 0 && len(l.piles) > 0 {
			over = append(over, l)
		} else if l.excess <= 0 && l.slots > 0 {
			under = append(under, l)
		}
	}
	for len(over) > 0 {
		heaviest := 0
		for i, l := range over {
			if l.piles[0].each > over[heaviest].piles[0].each {
				heaviest = i
			}
		}
		from := over[heaviest]
		to := y.lightest(from, under)
		if to != nil {
			moves, from.excess = shift(moves, from.load, to.load), from.excess-1
		}
		if to == nil || from.excess <= 0 || len(from.piles) == 0 {
			over = slices.Delete(over, heaviest, heaviest+1)
		}
	}
	return moves
}

// lightest returns where from's next task would end first, or nil if that is where it is.
func (y yang) lightest(from *leaf, under []*leaf) (best *leaf) {
	next := from.piles[0]
	least := from.responseHere(next.each)
	for _, to := range under {
		end := to.responseThere(next.each)
		if to.child != from.child {
			// The manager has forecasts only of its own links, so it adds up two.
			end += (from.child.delay + to.child.delay).Seconds() / 2
		}
		if end < least {
			if end += copyTime(y.bandwidth(from.host, to.host), next.job); end < least {
				best, least = to, end
			}
		}
	}
	return best
}
