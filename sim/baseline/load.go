package baseline

import (
	"math"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// load is one node as a manager plans with it. Work and times are in seconds.
type load struct {
	host     int
	slots    int     // open to other nodes' tasks
	speed    float64 // of each slot
	capacity float64 // the work that saturates it
	tasks    int     // running and waiting
	running  float64 // work that is left
	waiting  float64
	piles    []pile // the waiting tasks, in the order in which they are moved
	taken    int    // how many of the first pile have been moved
	asOf     time.Duration
}

// pile is one job's waiting tasks.
type pile struct {
	job   *job.Manifest
	count int
	each  float64
}

// move is a manager's decision to take tasks from one host to another.
type move struct {
	from, to int
	job      job.ID
	count    int
}

func (l *load) work() float64 { return l.running + l.waiting }

// power is the speed of all slots together.
func (l *load) power() float64 { return l.speed * float64(max(l.slots, 1)) }

// drainTime is the papers' load index.
func (l *load) drainTime() float64 { return l.work() / l.power() }

// responseThere predicts when one more task would end on l.
func (l *load) responseThere(each float64) float64 {
	if l.tasks < l.slots {
		return each / l.speed
	}
	return l.drainTime() + each/l.speed
}

// responseHere predicts when one of l's waiting tasks ends, if it goes last.
func (l *load) responseHere(each float64) float64 {
	return (l.work()-each)/l.power() + each/l.speed
}

// shift moves from's next task, and adds that to moves.
func shift(moves []move, from, to *load) []move {
	p := from.piles[0]
	if from.taken++; from.taken == p.count {
		from.piles, from.taken = from.piles[1:], 0
	}
	from.tasks, from.waiting = from.tasks-1, from.waiting-p.each
	to.tasks, to.waiting = to.tasks+1, to.waiting+p.each
	return append(moves, move{from.host, to.host, p.job.ID, 1})
}

// leastLeft is the part of a running task that counts as left however long it has run.
const leastLeft = 0.5

// age brings a report up to date, so that nodes need only report changes.
func (l *load) age(now time.Duration) {
	done := l.speed * float64(max(min(l.tasks, l.slots), 1)) * (now - l.asOf).Seconds()
	l.running, l.asOf = max(l.running-done, leastLeft*l.running), now
}

// deviation returns the root of the mean square distance of n values from a centre.
func deviation(n int, value func(i int) float64, centre float64) float64 {
	var sum float64
	for i := range n {
		d := value(i) - centre
		sum += d * d
	}
	return math.Sqrt(sum / float64(max(n, 1)))
}

// sharedSpeed returns the speed of each of a node's slots when all that its owner
// leaves are busy.
func sharedSpeed(node core.Local) balancer.Speed {
	self := node.Tree().Self()
	usable, _, busy := node.Slots()
	return slotSpeed(self.Speed, max(self.Slots, 1), max(usable, busy, 1)-1, max(self.Idleness, 1))
}

// gauge measures the load of its own node.
type gauge struct {
	node  core.Local
	known *workload
	slots []started
}

type started struct {
	job  *job.Manifest
	task job.Index
	at   time.Duration
}

// watch notes when tasks start, and reports whether any slot has changed.
func (g *gauge) watch() (changed bool) {
	for i := range g.slots {
		if j, task := g.node.InSlot(i); j != g.slots[i].job || task != g.slots[i].task {
			g.slots[i], changed = started{j, task, g.node.Now()}, true
		}
	}
	return changed
}

func (g *gauge) read() load {
	l := load{speed: float64(sharedSpeed(g.node))}
	l.slots, _, l.tasks = g.node.Slots()
	for _, s := range g.slots {
		if s.job != nil {
			each := g.known.each(s.job)
			l.running += max(each-l.speed*(g.node.Now()-s.at).Seconds(), leastLeft*each)
		}
	}
	for b := range g.node.Backlogs() {
		p := pile{b.Job(), b.Waiting(), g.known.each(b.Job())}
		l.piles, l.tasks, l.waiting = append(l.piles, p), l.tasks+p.count, l.waiting+p.each*float64(p.count)
	}
	return l
}

// copyTime returns how long the inputs of one of j's tasks take between two hosts.
// The shared one is paid for once, so each task bears a part of it.
func copyTime(bandwidth float64, j *job.Manifest) float64 {
	if bandwidth == 0 {
		return 0
	}
	return float64(j.InputShare(j.Total())) / bandwidth
}
