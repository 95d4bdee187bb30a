package baseline

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

// reportPeriod is the least time between reports, and between plans, in typical tasks.
const reportPeriod = 0.002

// child is a node or a group, as it reports to the manager above it.
type child struct {
	level  overlay.Level // of that manager
	id     overlay.ID
	loads  []load // none if it withdraws
	failed bool   // its own manager asks the level above to take over
	delay  time.Duration
}

// orders are the moves that a manager asks one node to make.
type orders []move

func (child) Kind() string  { return "load" }
func (orders) Kind() string { return "orders" }

// waits reports whether any of c's tasks could be moved.
func (c child) waits() bool {
	for i := range c.loads {
		if len(c.loads[i].piles) > 0 {
			return true
		}
	}
	return false
}

// method is what sets one tree policy apart from another.
type method struct {
	grid   *sim.Grid
	known  *workload
	period time.Duration
	// caution is the part of the time that moves take to show in reports, for which
	// their manager makes no other plan.
	caution float64
	// capacity returns the work that saturates a host.
	capacity func(host int) float64
	pick     pick
	// plan balances a group, and changes its children's loads to match.
	plan func(level overlay.Level, top bool, children []child) (moves []move, failed bool)
}

// pick sorts a node's waiting tasks into the order in which they are moved.
type pick func(piles []pile, random *rand.Rand)

func shortestFirst(piles []pile, _ *rand.Rand) {
	slices.SortStableFunc(piles, func(a, b pile) int { return cmp.Compare(a.each, b.each) })
}

func longestFirst(piles []pile, _ *rand.Rand) {
	slices.SortStableFunc(piles, func(a, b pile) int { return cmp.Compare(b.each, a.each) })
}

// hierarchy carries loads up Grove's tree, and managers' moves down to the nodes.
// Each report and each plan comes at most once a period, and is left out if
// nothing has changed.
type hierarchy struct {
	*method
	node    core.Local
	host    int
	gauge   gauge
	round   pace
	changed bool // since told
	told    load
	orders  orders
	above   []overlay.Contact // by level: who was last reported to
	desks   []desk            // by level
}

// desk is a manager's view of one group.
type desk struct {
	children []child
	changed  bool
	round    pace
}

func (m *method) start(node core.Local) core.Policy {
	self := node.Tree().Self()
	return &hierarchy{
		method: m, node: node, host: m.grid.Host(self.ID).Index, gauge: gauge{node, m.known, make([]started, self.Slots)},
		above: make([]overlay.Contact, len(self.Path)+1), desks: make([]desk, len(self.Path)),
	}
}

func (p *hierarchy) Receive(from overlay.ID, _ overlay.Role, m overlay.Message) {
	switch m := m.(type) {
	case child:
		m.id = from
		p.desks[m.level].put(m)
	case orders:
		p.orders = append(p.orders, m...)
	}
}

func (d *desk) put(c child) {
	switch i := slices.IndexFunc(d.children, func(o child) bool { return o.id == c.id }); {
	case i >= 0 && len(c.loads) == 0:
		d.children = slices.Delete(d.children, i, i+1)
	case i >= 0:
		d.children[i] = c
	case len(c.loads) > 0:
		d.children = append(d.children, c)
	default:
		return
	}
	d.changed = true
}

func (p *hierarchy) Unlinked(peer overlay.ID) {
	for l := range p.desks {
		if p.desks[l].put(child{id: peer}); p.above[l].ID == peer {
			p.above[l] = overlay.Contact{}
		}
	}
}

func (p *hierarchy) Decide() time.Duration {
	p.node.Fill()
	p.obey()
	p.follow()
	due := p.report()
	for l := range p.desks {
		if p.desks[l].changed && p.node.Tree().Manages(overlay.Level(l)) {
			due = min(due, p.manage(overlay.Level(l)))
		}
	}
	return due
}

func (p *hierarchy) obey() {
	if len(p.orders) == 0 {
		return
	}
	backlogs := slices.Collect(p.node.Backlogs())
	for _, m := range p.orders {
		if i := slices.IndexFunc(backlogs, func(b core.Backlog) bool { return b.Job().ID == m.job }); i >= 0 {
			backlogs[i].Give(m.count, p.grid.Hosts[m.to].Config.Self)
		}
	}
	p.orders = nil
}

// follow keeps up with who manages the groups in which the node takes part.
func (p *hierarchy) follow() {
	for l := range p.desks {
		var manager overlay.Contact
		if m := p.node.Tree().Manager(overlay.Level(l)); m != nil {
			manager = m.Contact
		}
		if manager.ID == p.above[l].ID {
			continue
		}
		if p.above[l].ID != "" {
			p.node.Send(p.above[l], child{level: overlay.Level(l)})
		}
		if p.above[l] = manager; l == 0 {
			p.changed = true
		} else {
			p.desks[l-1].changed = true
		}
	}
}

func (p *hierarchy) report() time.Duration {
	p.changed = p.gauge.watch() || p.changed
	now := p.node.Now()
	if now < p.round.next {
		return p.round.next
	}
	slots, _, busy := p.node.Slots()
	p.changed = p.changed || slots != p.told.slots || float64(sharedSpeed(p.node)) != p.told.speed || busy+countWaiting(p.node) != p.told.tasks
	if p.changed && p.above[0].ID != "" {
		p.told, p.changed, p.round.next = p.gauge.read(), false, now+p.period
		p.told.host, p.told.capacity, p.told.asOf = p.host, p.capacity(p.host), p.grid.Now()
		p.pick(p.told.piles, p.node.Rand())
		p.node.Send(p.above[0], child{loads: []load{p.told}})
	}
	return overlay.Never
}

// manage balances the group at level l, and reports it to the level above.
func (p *hierarchy) manage(l overlay.Level) time.Duration {
	d, now := &p.desks[l], p.node.Now()
	if !d.round.due(now, p.period) {
		return d.round.next
	}
	if int(l) == len(p.desks)-1 && !slices.ContainsFunc(d.children, child.waits) {
		d.changed = false
		return overlay.Never
	}
	loads, children := p.view(d)
	var moves []move
	var failed bool
	if slices.ContainsFunc(children, child.waits) {
		moves, failed = p.plan(l, int(l) == len(p.desks)-1, children)
	}
	p.command(moves)
	if above := p.above[l+1]; above.ID != "" {
		p.node.Send(above, child{level: l + 1, loads: loads, failed: failed})
	}
	if d.changed = len(moves) > 0; !d.changed {
		return overlay.Never
	}
	// Until reports show these moves, another plan would make them again.
	farthest := slices.MaxFunc(children, func(a, b child) int { return cmp.Compare(a.delay, b.delay) })
	d.round.next += time.Duration(p.caution * float64(time.Duration(l+1)*p.period+2*farthest.delay))
	return d.round.next
}

// view returns a copy of the group's loads as they should be by now, whole and by
// child. It leaves out nodes that can neither take tasks nor give any.
func (p *hierarchy) view(d *desk) ([]load, []child) {
	size := 0
	for _, c := range d.children {
		size += len(c.loads)
	}
	loads, children := make([]load, 0, size), make([]child, 0, len(d.children))
	for _, c := range d.children {
		first := len(loads)
		for i := range c.loads {
			if l := &c.loads[i]; l.slots > 0 || len(l.piles) > 0 {
				loads = append(loads, *l)
				loads[len(loads)-1].age(p.grid.Now())
			}
		}
		if c.loads, c.delay = loads[first:], p.node.Delay(c.id); len(c.loads) > 0 {
			children = append(children, c)
		}
	}
	return loads, children
}

// command sends each source its moves, with those of one job to one host joined.
func (p *hierarchy) command(moves []move) {
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var joined orders
	for i, m := range moves {
		if last := len(joined) - 1; last >= 0 && joined[last].to == m.to && joined[last].job == m.job {
			joined[last].count += m.count
		} else {
			joined = append(joined, m)
		}
		if i+1 == len(moves) || moves[i+1].from != m.from {
			p.node.Send(p.grid.Hosts[m.from].Config.Self, joined)
			joined = nil
		}
	}
}
