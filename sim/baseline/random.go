package baseline

import (
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

const (
	// speedBias favours fast nodes beyond their speed, as their tasks also end sooner.
	speedBias = 1.3
	// ownedWeight is how much a node with an owner counts.
	ownedWeight = 0.8
)

// random sends each task to a node drawn at random, by its computing power,
// where it stays. A task that comes back is drawn for again.
type random struct {
	silent
	node core.Local
	grid *sim.Grid
	odds []float64            // by host, summed up
	kept map[core.Backlog]int // tasks that drew their own origin, and still wait
}

func newRandom(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	odds, sum := make([]float64, len(w.Nodes)), 0.0
	for i, n := range w.Nodes {
		weight := float64(n.Slots) * math.Pow(float64(n.Speed), speedBias)
		if !n.Dedicated {
			weight *= ownedWeight
		}
		sum += weight
		odds[i] = sum
	}
	return func(node core.Local) core.Policy {
		return &random{node: node, grid: g, odds: odds, kept: map[core.Backlog]int{}}
	}
}

func (p *random) Decide() time.Duration {
	if p.node.Restocked() {
		for b := range p.node.Backlogs() {
			if b.Stock() {
				p.scatter(b)
			}
		}
	}
	p.node.Fill()
	for b, kept := range p.kept {
		if p.kept[b] = min(kept, b.Waiting()); b.Waiting() == 0 {
			delete(p.kept, b)
		}
	}
	return overlay.Never
}

func (p *random) scatter(b core.Backlog) {
	drawn := map[int]int{}
	for range b.Waiting() - p.kept[b] {
		drawn[sort.SearchFloat64s(p.odds, p.node.Rand().Float64()*p.odds[len(p.odds)-1])]++
	}
	for _, host := range slices.Sorted(maps.Keys(drawn)) {
		b.Give(drawn[host], p.grid.Hosts[host].Config.Self)
	}
	p.kept[b] = b.Waiting()
}
