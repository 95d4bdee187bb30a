package baseline

import (
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// longestBackoff is the longest pause between thefts, in typical tasks.
const longestBackoff = 0.005

// theft asks a victim for tasks.
type theft struct {
	thief overlay.Contact
	idle  int
}

// loot answers a theft, after the tasks.
type loot struct{ tasks int }

func (theft) Kind() string { return "theft" }
func (loot) Kind() string  { return "loot" }

// steal has a node with an idle slot take waiting tasks from a victim drawn at
// random. It goes back to a victim that had some, and backs off while none has.
type steal struct {
	node    core.Local
	grid    *sim.Grid
	known   *workload
	victim  overlay.Contact // the last, unless it had nothing
	asking  bool
	next    time.Duration // when to ask, or to give up on the answer
	backoff time.Duration
	thefts  []theft
}

func newSteal(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	known := study(w)
	return func(node core.Local) core.Policy { return &steal{node: node, grid: g, known: known} }
}

func (p *steal) Receive(from overlay.ID, _ overlay.Role, m overlay.Message) {
	switch m := m.(type) {
	case theft:
		p.thefts = append(p.thefts, m)
	case loot:
		p.answered(from, m.tasks)
	}
}

func (p *steal) Unlinked(peer overlay.ID) { p.answered(peer, 0) }

func (p *steal) answered(by overlay.ID, tasks int) {
	if !p.asking || by != p.victim.ID {
		return
	}
	if p.asking = false; tasks > 0 {
		p.backoff = 0
	} else {
		longest := max(p.known.part(longestBackoff), time.Millisecond)
		p.victim, p.backoff = overlay.Contact{}, min(max(p.backoff+p.backoff/4, longest/32), longest)
	}
	p.next = p.node.Now() + p.backoff
}

func (p *steal) Decide() time.Duration {
	p.node.Fill()
	for _, t := range p.thefts {
		waiting := countWaiting(p.node)
		tasks := stolen(waiting, t.idle)
		giveEvenly(p.node, tasks, waiting, t.thief)
		p.node.Send(t.thief, loot{tasks})
	}
	p.thefts = p.thefts[:0]
	now, self := p.node.Now(), p.node.Tree().Self()
	if now >= p.next {
		p.answered(p.victim.ID, 0)
	}
	_, idle, _ := p.node.Slots()
	if idle == 0 || len(p.grid.Hosts) == 1 {
		return overlay.Never
	}
	if now >= p.next {
		for p.victim.ID == "" || p.victim.ID == self.ID {
			p.victim = p.grid.Hosts[p.node.Rand().IntN(len(p.grid.Hosts))].Config.Self
		}
		p.node.Send(p.victim, theft{self.Contact, idle})
		p.asking, p.next = true, now+retryTime
	}
	return p.next
}

// stolen returns how many of a victim's waiting tasks a thief with idle slots gets.
func stolen(waiting, idle int) int {
	return min(max(waiting/2, idle), waiting)
}

func countWaiting(node core.Local) (tasks int) {
	for b := range node.Backlogs() {
		tasks += b.Waiting()
	}
	return tasks
}

// giveEvenly gives away count of the node's waiting tasks, the same part of each job's.
func giveEvenly(node core.Local, count, waiting int, to overlay.Contact) {
	for b := range node.Backlogs() {
		if count == 0 {
			return
		}
		part := (count*b.Waiting() + waiting - 1) / waiting
		count, waiting = count-part, waiting-b.Waiting()
		b.Give(part, to)
	}
}
