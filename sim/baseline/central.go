package baseline

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

const (
	// retryTime is how long a node that could not be reached is left alone.
	retryTime = 10 * time.Second
	// returnTime is how long tasks may take to come back to their origin, and how
	// long a node that is not the master keeps those that it is sent.
	returnTime = time.Second
	// prefetchTrips is how many round trips' worth of tasks wait at a worker.
	prefetchTrips = 2
)

// vacancy is a worker's report to the master.
type vacancy struct {
	// room is the idle slots, less the tasks that wait for one. If none are usable
	// by others, it counts those that the node's own jobs could have.
	room     int
	prefetch int // how many tasks should wait there
	usable   int
	speed    balancer.Speed
	dealt    int // the number of the last deal that it has seen
}

// deal follows each task that the master gives to a worker.
type deal struct {
	number int
	job    job.ID
}

func (vacancy) Kind() string { return "vacancy" }
func (deal) Kind() string    { return "deal" }

// central sends every task to one master, which keeps them in one line and gives
// the next to the fastest free slot that it has been told of.
type central struct {
	node  core.Local
	grid  *sim.Grid
	known *workload
	// seats are the hosts from the best placed on. The first that answers is the master.
	seats   []*sim.Host
	seat    int
	retry   time.Duration // when to try the first seat again
	pause   time.Duration // before that, doubling while it does not answer
	told    vacancy       // what the master believes
	dealt   int
	owed    []owed
	sweep   time.Duration // when to send stock on to the master
	workers map[int]*worker
	usable  int // slots, of all workers
	line    line
	free    ranking
}

// owed is a task that the master is sending back, to run at its origin.
type owed struct {
	job   job.ID
	until time.Duration
}

// worker is what the master knows of one.
type worker struct {
	vacancy
	sent int // the number of the last deal
}

// left returns the room that the worker has once all deals have reached it.
func (w *worker) left() int { return w.room - (w.sent - w.dealt) }

func newCentral(g *sim.Grid, w *scenario.World) func(core.Local) core.Policy {
	seats, known := bestPlaced(g, w), study(w)
	return func(node core.Local) core.Policy {
		return &central{node: node, grid: g, known: known, seats: seats, retry: overlay.Never, sweep: overlay.Never, told: vacancy{usable: -1}}
	}
}

// bestPlaced sorts hosts by their round trip to the grid's computing power. Those
// with an owner come last.
func bestPlaced(g *sim.Grid, w *scenario.World) []*sim.Host {
	const sample = 512
	distance := make([]float64, len(w.Nodes))
	for a := range w.Nodes {
		for b := 0; b < len(w.Nodes); b += 1 + len(w.Nodes)/sample {
			if n := &w.Nodes[b]; a != b {
				distance[a] += w.RTT(a, b, 0).Seconds() * float64(n.Speed) * float64(n.Slots)
			}
		}
	}
	seats := slices.Clone(g.Hosts)
	slices.SortStableFunc(seats, func(a, b *sim.Host) int {
		if a.Config.Dedicated == b.Config.Dedicated {
			return cmp.Compare(distance[a.Index], distance[b.Index])
		} else if a.Config.Dedicated {
			return -1
		}
		return 1
	})
	return seats
}

func (p *central) master() overlay.Contact { return p.seats[p.seat].Config.Self }

func (p *central) isMaster() bool { return p.master().ID == p.node.Tree().Self().ID }

// follow takes another host for the master.
func (p *central) follow(seat int) {
	if p.told.usable >= 0 && seat < p.seat {
		p.node.Send(p.master(), vacancy{dealt: p.dealt})
	}
	p.seat, p.told, p.sweep = seat, vacancy{usable: -1}, p.node.Now()
	if seat == 0 {
		p.retry = overlay.Never
	} else if p.retry == overlay.Never {
		p.pause = min(max(2*p.pause, returnTime), 3*retryTime)
		p.retry = p.node.Now() + p.pause
	}
}

func (p *central) Receive(from overlay.ID, _ overlay.Role, m overlay.Message) {
	switch m := m.(type) {
	case vacancy:
		host := p.grid.Host(from).Index
		w := p.workers[host]
		if w == nil {
			if w = (&worker{sent: m.dealt}); p.workers == nil {
				p.workers = map[int]*worker{}
			}
			p.workers[host] = w
		}
		p.usable, w.vacancy, w.sent = p.usable+m.usable-w.usable, m, max(w.sent, m.dealt)
		p.rank(host)
	case deal:
		if from == p.master().ID {
			p.dealt, p.told.room = m.number, p.told.room-1
		}
		if m.job != "" {
			p.owed = append(p.owed, owed{m.job, p.node.Now() + returnTime})
		}
	}
}

func (p *central) Unlinked(peer overlay.ID) {
	if host := p.grid.Host(peer).Index; p.workers[host] != nil {
		p.usable -= p.workers[host].usable
		delete(p.workers, host)
		p.free.remove(host)
	}
	if peer == p.master().ID {
		p.follow(p.seat + 1)
	}
}

func (p *central) rank(host int) {
	w := p.workers[host]
	if room := w.left(); w.usable > 0 && room+w.prefetch > 0 {
		p.free.set(rank{host, room <= 0, w.speed})
	} else {
		p.free.remove(host)
	}
}

func (p *central) Decide() time.Duration {
	now := p.node.Now()
	if now >= p.retry {
		p.follow(0)
	}
	waiting := startLeased(p.node)
	if p.node.Restocked() || now >= p.sweep || len(p.owed) > 0 {
		waiting += p.sortStock()
	}
	if p.isMaster() {
		p.deal()
	}
	p.report(waiting)
	due := min(p.retry, p.sweep)
	if len(p.owed) > 0 {
		due = min(due, max(p.owed[0].until, now+time.Millisecond))
	}
	return due
}

// sortStock starts the tasks that are to run here, and puts the others in the
// master's line. It returns how many of the first kind have not started.
func (p *central) sortStock() int {
	now, self := p.node.Now(), p.node.Tree().Self().ID
	p.owed = slices.DeleteFunc(p.owed, func(o owed) bool { return o.until <= now })
	swept := now >= p.sweep
	if swept {
		p.sweep = overlay.Never
	}
	for b := range p.node.Backlogs() {
		if !b.Stock() {
			continue
		}
		kept := 0
		for i := 0; i < len(p.owed) && kept < b.Waiting(); i++ {
			if p.owed[i].job != b.Job().ID {
				continue
			}
			if b.Start() {
				p.owed, i = slices.Delete(p.owed, i, i+1), i-1
			} else {
				p.owed[i].until, kept = now+returnTime, kept+1
			}
		}
		switch {
		case p.isMaster():
			p.line.add(b)
		case b.Job().Origin.ID == self:
			b.Sublet(b.Waiting()-kept, p.master())
		case swept:
			b.Give(b.Waiting(), b.Job().Origin)
		default:
			p.sweep = min(p.sweep, now+returnTime)
		}
	}
	return len(p.owed)
}

// deal gives out tasks for as long as some worker has room.
func (p *central) deal() {
	self := p.node.Tree().Self().ID
	for host, ok := p.free.best(); ok || p.usable == 0; host, ok = p.free.best() {
		b, waits := p.line.next()
		if !waits {
			return
		}
		if !ok {
			// Where owners leave nothing to others, a job can still run at its origin.
			if host = p.grid.Host(b.Job().Origin.ID).Index; p.workers[host] == nil || p.workers[host].left() <= 0 {
				return
			}
		}
		to, w := p.grid.Hosts[host].Config.Self, p.workers[host]
		dealTo(p.node, b, to)
		w.sent++
		m := deal{number: w.sent}
		if to.ID == b.Job().Origin.ID && to.ID != self {
			m.job = b.Job().ID
		}
		p.node.Send(to, m)
		p.rank(host)
	}
}

// report tells the master of the node's slots, unless it can work that out.
func (p *central) report(waiting int) {
	self := p.node.Tree().Self()
	usable, idle, busy := p.node.Slots()
	if usable == 0 {
		idle = self.Slots - busy
	}
	v := vacancy{room: idle - waiting, usable: usable, speed: slotSpeed(self.Speed, self.Slots, min(busy, self.Slots-1), self.Idleness)}
	// A task that waits at a worker saves a round trip, but may be stuck behind a long one.
	v.prefetch = int(prefetchTrips * float64(usable) * float64(self.Speed) * p.node.Delay(p.master().ID).Seconds() / p.known.typical.Seconds())
	if v != p.told {
		p.told, v.dealt = v, p.dealt
		p.node.Send(p.master(), v)
	}
}
