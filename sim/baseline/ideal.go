package baseline

import (
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// oracle is the scheduler of ideal. It stands outside the grid, sees every queue,
// slot and owner as they are, and gives the next task to the fastest free slot.
// It knows no task's length, and never takes a started task back.
type oracle struct {
	grid    *sim.Grid
	world   *scenario.World
	nodes   []*ideal // by host
	line    line
	free    ranking
	changed []*ideal
	usable  int // slots, in the whole grid
}

// ideal is a node that does as the oracle says.
type ideal struct {
	silent
	*oracle
	node    core.Local
	host    *sim.Host
	boot    uint32
	order   func() // to carry out in its next step
	noted   bool   // it is in changed
	unheard bool   // the line may lack some of its tasks
	// As the oracle last saw or left them.
	slots, idle, busy int
}

func newIdeal(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	o := &oracle{grid: g, world: w, nodes: make([]*ideal, len(g.Hosts))}
	return func(node core.Local) core.Policy {
		h := g.Host(node.Tree().Self().ID)
		if before := o.nodes[h.Index]; before != nil {
			before.lose()
		}
		o.nodes[h.Index] = &ideal{oracle: o, node: node, host: h, boot: h.Config.Boot}
		return o.nodes[h.Index]
	}
}

func (p *ideal) Decide() time.Duration {
	if p.order != nil {
		p.order()
		p.order = nil
	}
	startLeased(p.node)
	if p.node.Restocked() || p.unheard {
		p.line.restock(p.node)
		p.unheard = false
	}
	p.note()
	// The owner's next move changes what a slot here is worth.
	now := max(p.grid.Now()-sim.WarmUp, 0)
	if next := p.world.OwnerChange(p.host.Index, now); next != overlay.Never {
		return p.node.Now() + sim.WarmUp + next - p.grid.Now()
	}
	return overlay.Never
}

// startLeased starts the tasks that came to the node to run, and returns how many still wait.
func startLeased(node core.Local) (waiting int) {
	for b := range node.Backlogs() {
		if b.Stock() {
			break
		}
		for b.Start() {
		}
		waiting += b.Waiting()
	}
	return waiting
}

// note has the oracle look at the node once all that happens in this instant is over.
func (p *ideal) note() {
	if p.noted {
		return
	}
	if p.noted, p.changed = true, append(p.changed, p); len(p.changed) == 1 {
		p.grid.At(p.grid.Now()+time.Nanosecond, p.deal)
	}
}

func (p *ideal) alive() bool { return p.host.Node != nil && p.host.Config.Boot == p.boot }

// lose forgets a node that is gone or frozen.
func (p *ideal) lose() {
	p.usable, p.slots, p.unheard = p.usable-p.slots, 0, true
	p.free.remove(p.host.Index)
	p.line.forget(p.host.Config.Name)
}

func (p *ideal) rank() {
	if p.idle <= 0 {
		p.free.remove(p.host.Index)
		return
	}
	cfg := &p.host.Config
	p.free.set(rank{host: p.host.Index, speed: slotSpeed(cfg.Speed, cfg.Slots, p.busy, 100-p.host.OwnerLoad())})
}

// act has the node do something in a step of its own, and reports whether it did.
func (p *ideal) act(order func()) bool {
	p.order = order
	if p.alive() {
		p.host.Do(core.Woke{})
	}
	done := p.order == nil
	if p.order = nil; !done {
		p.lose()
	}
	return done
}

func (o *oracle) deal() {
	changed := o.changed
	o.changed = nil
	for _, p := range changed {
		if p.noted = false; p.alive() {
			o.usable -= p.slots
			p.slots, p.idle, p.busy = p.node.Slots()
			o.usable += p.slots
			p.rank()
		}
	}
	for o.dealOne() {
	}
	// Where owners leave nothing to others, a job can still run at its origin.
	for _, p := range changed {
		if o.usable == 0 && p.busy < p.host.Config.Slots && hasTasks(p.node) {
			p.act(p.node.Fill)
		}
	}
}

func hasTasks(node core.Local) bool {
	for range node.Backlogs() {
		return true
	}
	return false
}

func (o *oracle) dealOne() bool {
	host, ok := o.free.best()
	if !ok {
		return false
	}
	to := o.nodes[host]
	if !to.alive() {
		to.lose()
		return true
	}
	b, ok := o.line.next()
	if !ok {
		return false
	}
	from := o.nodes[o.grid.Host(b.Job().Origin.ID).Index]
	if !from.act(func() { dealTo(from.node, b, to.host.Config.Self) }) {
		return true
	}
	to.idle, to.busy = to.idle-1, to.busy+1
	to.rank()
	if len(o.world.Faults) > 0 {
		// If the task never arrives, nothing else makes the node offer its slot again.
		o.grid.At(o.grid.Now()+retryTime, to.note)
	}
	return true
}

// dealTo starts one of b's tasks on a node, which may be this one.
func dealTo(node core.Local, b core.Backlog, to overlay.Contact) {
	if to.ID == node.Tree().Self().ID {
		b.Start()
	} else {
		b.Give(1, to)
	}
}
