package baseline

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// The thresholds that the paper gives.
const (
	saturation  = 0.8  // δ
	expectation = 0.75 // ρ
)

// What the paper leaves open, in typical tasks.
const (
	balancedWithin  = 0.02 // ε
	defaultCapacity = 20   // of a slot, where the scenario gives none
)

// yagoubi is the tree balancing of Yagoubi's paper, sections 5 and 6.
type yagoubi struct {
	balanced float64 // ε: the deviation of drain times, in seconds, that a cluster tolerates
	// cost returns the seconds that it takes to move one of p's tasks between two hosts.
	cost func(from, to int, p pile) float64
}

func newYagoubi(order pick) func(*sim.Grid, *scenario.World) func(core.Local) core.Policy {
	return func(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
		known := study(w)
		y := yagoubi{known.part(balancedWithin).Seconds(), func(from, to int, p pile) float64 {
			return w.RTT(from, to, max(g.Now()-sim.WarmUp, 0)).Seconds()/2 + copyTime(w.Route(from, to).Bandwidth, p.job)
		}}
		capacity := func(host int) float64 {
			n := &w.Nodes[host]
			if n.Capacity > 0 {
				return time.Duration(n.Capacity).Seconds()
			}
			return known.part(defaultCapacity).Seconds() * float64(n.Speed) * float64(n.Slots)
		}
		m := &method{grid: g, known: known, period: known.part(reportPeriod), caution: 1, capacity: capacity, pick: order, plan: y.plan}
		return m.start
	}
}

func oldestFirst(piles []pile, _ *rand.Rand) {
	slices.SortStableFunc(piles, func(a, b pile) int { return cmp.Compare(a.job.Submitted, b.job.Submitted) })
}

func newestFirst(piles []pile, _ *rand.Rand) {
	slices.SortStableFunc(piles, func(a, b pile) int { return cmp.Compare(b.job.Submitted, a.job.Submitted) })
}

func anyFirst(piles []pile, random *rand.Rand) {
	random.Shuffle(len(piles), func(i, j int) { piles[i], piles[j] = piles[j], piles[i] })
}

// element is a child of the group that is being balanced, or that group itself.
type element struct {
	loads                 []load
	work, power, capacity float64
}

func (e *element) add(work, power, capacity float64) {
	e.work, e.power, e.capacity = e.work+work, e.power+power, e.capacity+capacity
}

func (e *element) drainTime() float64 { return e.work / e.power }
func (e *element) saturated() bool    { return e.work/e.capacity > saturation }

// partition is the paper's steps 2, 5 and 6.
type partition struct {
	group              element
	deviation          float64 // σ
	sources, receivers []*element
	supply, demand     float64
}

func divide(children []child) partition {
	var p partition
	elements := make([]element, len(children))
	for i, c := range children {
		e := &elements[i]
		e.loads = c.loads
		for k := range c.loads {
			e.add(c.loads[k].work(), c.loads[k].power(), c.loads[k].capacity)
		}
		p.group.add(e.work, e.power, e.capacity)
	}
	target := p.group.drainTime()
	p.deviation = deviation(len(elements), func(i int) float64 { return elements[i].drainTime() }, target)
	for i := range elements {
		switch e := &elements[i]; {
		case e.saturated() || e.drainTime() > target+p.deviation:
			p.sources, p.demand = append(p.sources, e), p.demand+e.work-target*e.power
		case e.drainTime() < target-p.deviation:
			p.receivers, p.supply = append(p.receivers, e), p.supply+target*e.power-e.work
		}
	}
	return p
}

func (y yagoubi) plan(level overlay.Level, top bool, children []child) (moves []move, failed bool) {
	p := divide(children)
	// Above the cluster, the best threshold on the share of overloaded children is 0.
	if len(p.sources) == 0 || (level == overlay.LevelCluster && p.deviation <= y.balanced) {
		return nil, false
	}
	// The grid's manager has nobody to hand over to, so it does what it can.
	if !top && (p.group.saturated() || p.supply <= expectation*p.demand) {
		return nil, true
	}
	return y.transfer(&p, level > overlay.LevelCluster), false
}

// transfer is heuristics 1 and 2: the fullest source deals a task to each receiver
// in turn, until each has come to the group's drain time.
func (y yagoubi) transfer(p *partition, remote bool) (moves []move) {
	target := p.group.drainTime()
	byDrainTime := func(a, b *element) int { return cmp.Compare(a.drainTime(), b.drainTime()) }
	slices.SortStableFunc(p.receivers, byDrainTime)
	var last *element
	for turn, refusals := 0, 0; len(p.sources) > 0 && len(p.receivers) > 0; {
		source := slices.MaxFunc(p.sources, byDrainTime)
		from := fullest(source.loads)
		if from == nil || source.drainTime() <= target || refusals >= len(p.receivers) {
			p.sources, refusals = slices.DeleteFunc(p.sources, func(e *element) bool { return e == source }), 0
			continue
		}
		next := from.piles[0]
		if remote && source != last {
			slices.SortStableFunc(p.receivers, func(a, b *element) int {
				return cmp.Compare(y.cost(from.host, a.loads[0].host, next), y.cost(from.host, b.loads[0].host, next))
			})
			last, turn = source, 0
		}
		turn %= len(p.receivers)
		receiver := p.receivers[turn]
		to := soonest(receiver.loads, next.each)
		if to == nil || (remote && y.cost(from.host, to.host, next)+to.responseThere(next.each) >= from.responseHere(next.each)) {
			turn, refusals = turn+1, refusals+1
			continue
		}
		moves, refusals = shift(moves, from, to), 0
		source.work, receiver.work = source.work-next.each, receiver.work+next.each
		if receiver.drainTime() >= target {
			p.receivers = slices.Delete(p.receivers, turn, turn+1)
		} else {
			turn++
		}
	}
	return moves
}

// fullest returns the node with waiting tasks that takes longest to drain, or nil.
func fullest(loads []load) (best *load) {
	for i := range loads {
		if l := &loads[i]; len(l.piles) > 0 && (best == nil || l.drainTime() > best.drainTime()) {
			best = l
		}
	}
	return best
}

// soonest returns the node where a task would end first, or nil if none takes it.
func soonest(loads []load, each float64) (best *load) {
	for i := range loads {
		if l := &loads[i]; l.slots > 0 && (best == nil || l.responseThere(each) < best.responseThere(each)) {
			best = l
		}
	}
	return best
}
