package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/backfill"
	"github.com/grovegrid/grove/node/job"
)

// amounts is how much there is of each thing that tasks take from a node.
type amounts [3]int

// The places in amounts. Memory is counted in MiB.
const (
	inSlots = iota
	inMemory
	inGPUs
)

const mebibyte = 1 << 20

func taken(n *job.Needs, tasks int) amounts {
	return amounts{tasks * n.Width(), tasks * int(n.Memory/mebibyte), tasks * int(n.GPUs)}
}

func offered(slots int, memory balancer.Bytes, gpus int) amounts {
	return amounts{slots, int(memory / mebibyte), gpus}
}

func (a amounts) plus(b amounts) amounts  { return amounts{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }
func (a amounts) minus(b amounts) amounts { return amounts{a[0] - b[0], a[1] - b[1], a[2] - b[2]} }

// holds returns how many times each, which has slots, fits into a.
func (a amounts) holds(each amounts) int {
	count := a[inSlots] / each[inSlots]
	for k := inMemory; k <= inGPUs; k++ {
		if each[k] > 0 {
			count = min(count, a[k]/each[k])
		}
	}
	return max(count, 0)
}

// narrow is what a task takes if it asks for nothing.
var narrow = amounts{inSlots: 1}

func (j *jobState) each() amounts { return taken(&j.manifest.Needs, 1) }

// forecast returns how long one of the job's tasks should run at a speed, and a
// time that it is unlikely to exceed. Both are 0 if nothing is known.
func (j *jobState) forecast(speed balancer.Speed) (expected, cautious time.Duration) {
	expected = j.work().At(speed)
	cautious = max(j.estimate.Upper().At(speed), expected*5/4)
	if limit := j.manifest.TimeLimit; limit > 0 && (cautious == 0 || limit < cautious) {
		return min(max(expected, limit/2), limit), limit
	}
	return expected, cautious
}

// total returns all that one job's tasks could have, for the node's own jobs or another's.
func (w *worker) total(own bool) amounts {
	t := &w.n.cfg.Traits
	if own {
		return offered(w.limit, t.Memory, t.GPUs)
	}
	return offered(w.usable, t.Memory, t.GPUs)
}

// unused returns the part of total that nothing has.
func (w *worker) unused(own bool) amounts {
	left := w.total(true).minus(w.used)
	if w.busy() == 0 && w.usable == w.limit {
		// The controller may admit fewer tasks than one wide task has threads.
		left[inSlots] = max(left[inSlots], w.n.cfg.Traits.CPUs)
	} else if !own {
		left[inSlots] = min(left[inSlots], w.usable-w.guests)
	}
	return left
}

// take counts something as used, and give as unused again.
func (w *worker) take(a amounts, own bool) {
	w.count()
	if w.used = w.used.plus(a); !own {
		w.guests += a[inSlots]
	}
}

func (w *worker) give(a amounts, own bool) {
	w.take(amounts{}.minus(a), own)
	w.n.freed = true
}

// pickGPUs returns the first count devices that no slot has.
func (w *worker) pickGPUs(count int) (picked []int) {
	for device := 0; len(picked) < count; device++ {
		if !slices.ContainsFunc(w.slots, func(s slot) bool { return slices.Contains(s.gpus, device) }) {
			picked = append(picked, device)
		}
	}
	return picked
}

// promise keeps a node's resources for a task or some ranks that cannot start
// yet. Others may pass it only if that does not delay it. The zero promise keeps nothing.
type promise struct {
	kept  [len(amounts{})]bool
	pools [len(amounts{})]backfill.Reservation
	since time.Duration
}

func (p *promise) active() bool { return p.kept != [len(p.kept)]bool{} }

// wait returns how long until what was promised should start.
func (p *promise) wait() time.Duration { return p.pools[inSlots].In }

// reserve promises want to what has waited since then, and cannot start sooner than in wait.
func (w *worker) reserve(want amounts, since, wait time.Duration, own bool) promise {
	p, left := promise{since: since}, w.unused(own)
	fits := left.holds(want) > 0
	for k := range want {
		// What is plentiful need not lie idle while something else is awaited.
		if p.kept[k] = want[k] > 0 && (fits || left[k] < want[k]); p.kept[k] {
			p.pools[k] = w.pool(k, max(left[k], 0), want[k]).Reserve(backfill.Task{Width: want[k], Since: since})
			wait = max(wait, p.pools[k].In)
		}
	}
	for k := range p.pools {
		p.pools[k].In = wait
	}
	return p
}

// pool returns the tasks that have some of one resource, of which left is unused.
func (w *worker) pool(k, left, want int) backfill.Pool {
	pool := backfill.Pool{Now: w.n.now, Slots: left}
	for i := range w.slots {
		if s := &w.slots[i]; s.holding != nil && s.taken[k] > 0 {
			expected, cautious := s.holding.job.forecast(w.n.cfg.Speed)
			pool.Running = append(pool.Running, backfill.Task{Width: s.taken[k], Since: s.since, Expected: expected, Cautious: cautious})
			pool.Slots += s.taken[k]
		}
	}
	if short := want - pool.Slots; short > 0 {
		// A firm booking has the rest, or the limit has shrunk.
		pool.Running = append(pool.Running, backfill.Task{Width: short, Since: w.n.now})
		pool.Slots = want
	}
	return pool
}

// allows reports whether something that runs for at most cautious may pass the promise.
func (p *promise) allows(want amounts, cautious time.Duration) bool {
	for k := range want {
		if p.kept[k] && want[k] > 0 && p.pools[k].Room(want[k], cautious) == 0 {
			return false
		}
	}
	return true
}

func (p *promise) pass(want amounts, cautious time.Duration) {
	for k := range want {
		if p.kept[k] {
			p.pools[k].Take(want[k], cautious)
		}
	}
}

// gap returns how many of idle slots may be offered, and for how long.
func (p *promise) gap(idle int) (slots int, window time.Duration) {
	r := &p.pools[inSlots]
	switch {
	case !p.active():
		return idle, 0
	case !p.kept[inSlots]:
		return idle, balancer.Forever
	case r.Spare > 0 || r.In == 0:
		return min(idle, r.Spare), balancer.Forever
	}
	return idle, r.In
}
