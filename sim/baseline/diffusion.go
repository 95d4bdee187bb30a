package baseline

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// diffusionPeriod is the least time between a node's rounds, in typical tasks.
const diffusionPeriod = 0.02

// height is what a node tells its neighbours. One without slots takes no tasks.
type height struct {
	tasks, slots int
	speed        balancer.Speed // of each slot
}

// nudge follows tasks, and asks their receiver for its height.
type nudge struct{}

func (height) Kind() string { return "height" }
func (nudge) Kind() string  { return "nudge" }

// level returns when the last of that many tasks would end on h, in tasks of speed 1.
func (h height) level(tasks int) float64 {
	return max(float64(tasks)/float64(max(h.slots, 1)), 1) / float64(h.speed)
}

// diffusion lets waiting tasks flow to lower neighbours in a fixed graph, until
// the neighbourhood is level. No node knows more than its neighbours' heights.
type diffusion struct {
	node       core.Local
	period     time.Duration
	neighbours []overlay.Contact
	heights    []height
	stale      []bool // the neighbour must be told, even if nothing has changed
	told       height
	round      pace
	retry      time.Duration // when to try the lost neighbours again
}

func newDiffusion(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	period := study(w).part(diffusionPeriod)
	return func(node core.Local) core.Policy {
		p := &diffusion{node: node, period: period, retry: overlay.Never}
		for _, host := range neighbours(g.Host(node.Tree().Self().ID).Index, len(g.Hosts)) {
			p.neighbours = append(p.neighbours, g.Hosts[host].Config.Self)
		}
		p.heights, p.stale = make([]height, len(p.neighbours)), make([]bool, len(p.neighbours))
		return p
	}
}

// neighbours returns the hosts next to one on a ring with chords. Hosts are listed
// by site and cluster, so the short chords stay near and the long ones join the sites.
func neighbours(host, hosts int) (list []int) {
	for step := 1; step <= hosts/2; step *= 2 {
		for _, other := range [...]int{(host + step) % hosts, (host + hosts - step) % hosts} {
			if !slices.Contains(list, other) {
				list = append(list, other)
			}
		}
	}
	return list
}

func (p *diffusion) find(id overlay.ID) int {
	return slices.IndexFunc(p.neighbours, func(c overlay.Contact) bool { return c.ID == id })
}

func (p *diffusion) Receive(from overlay.ID, _ overlay.Role, m overlay.Message) {
	i := p.find(from)
	if h, ok := m.(height); ok {
		p.stale[i], p.heights[i] = p.stale[i] || p.heights[i].speed == 0, h
	} else {
		p.stale[i] = true
	}
}

func (p *diffusion) Unlinked(peer overlay.ID) {
	if i := p.find(peer); i >= 0 {
		p.heights[i], p.retry = height{}, min(p.retry, p.node.Now()+retryTime)
	}
}

func (p *diffusion) Decide() time.Duration {
	p.node.Fill()
	now := p.node.Now()
	if !p.round.due(now, p.period) {
		return p.round.next
	}
	usable, _, busy := p.node.Slots()
	waiting := countWaiting(p.node)
	own := height{busy + waiting, usable, sharedSpeed(p.node)}
	for i, count := range flows(own, waiting, p.heights) {
		if count > 0 {
			giveEvenly(p.node, count, waiting, p.neighbours[i])
			p.node.Send(p.neighbours[i], nudge{})
			waiting, own.tasks, p.heights[i].tasks = waiting-count, own.tasks-count, p.heights[i].tasks+count
		}
	}
	retry := now >= p.retry
	if retry {
		p.retry = overlay.Never
	}
	for i, to := range p.neighbours {
		if own != p.told || p.stale[i] || (retry && p.heights[i].speed == 0) {
			p.node.Send(to, own)
		}
	}
	p.told = own
	clear(p.stale)
	return p.retry
}

// flows returns how many waiting tasks go to each neighbour. One by one they go to
// the lowest, for as long as they would end sooner there.
func flows(own height, waiting int, around []height) []int {
	if waiting == 0 {
		return nil
	}
	counts := make([]int, len(around))
	for gone := range waiting {
		lowest, level := -1, own.level(own.tasks-gone)
		for i, h := range around {
			if h.slots > 0 && h.level(h.tasks+counts[i]+1) < level {
				lowest, level = i, h.level(h.tasks+counts[i]+1)
			}
		}
		if lowest < 0 {
			break
		}
		counts[lowest]++
	}
	return counts
}
