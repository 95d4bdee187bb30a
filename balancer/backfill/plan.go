package backfill

import (
	"math"
	"slices"
	"time"
)

// A Planner applies a policy to one pool, time after time. Once its buffers have grown
// it does not allocate. The zero value keeps the caller's order, and remembers nothing.
type Planner struct {
	Policy Policy

	tenure tenure

	// The plan in hand.
	pool     Pool
	waiting  []Task
	free     int
	starts   []int
	started  []bool // by index in waiting
	releases []release
}

// none is the index of no task.
const none = -1

// Plan returns the indices of the waiting tasks that start now, which are valid until the
// next call. Named policies take the tasks oldest first. One that is wider than the pool
// is passed over. The cost is the tasks in the snapshot, times one more than those that start.
func (p *Planner) Plan(pool Pool, waiting []Task) []int {
	p.pool, p.waiting, p.free = pool, waiting, pool.Free()
	for _, i := range p.starts {
		p.started[i] = false
	}
	p.starts = p.starts[:0]
	if missing := len(waiting) - len(p.started); missing > 0 {
		p.started = append(p.started, make([]bool, missing)...)
	}
	switch {
	case p.free == 0:
	case p.Policy.rule == block:
		p.startInOrder()
	case !p.anyFits():
	case p.Policy.order == shortestFirst:
		p.fill(p.startShortest())
	default:
		p.fill(p.startInOrder(), 0)
	}
	return p.starts
}

func (p *Planner) start(i int) {
	p.starts, p.started[i], p.free = append(p.starts, i), true, p.free-p.waiting[i].Width
	p.tenure.observe(p.waiting[i])
}

func (p *Planner) pending(i int) bool { return !p.started[i] && p.waiting[i].Width <= p.pool.Slots }

func (p *Planner) anyFits() bool {
	for i := range p.waiting {
		if p.waiting[i].Width <= p.free && !p.started[i] {
			return true
		}
	}
	return false
}

// startInOrder returns the first task that does not fit.
func (p *Planner) startInOrder() (head int) {
	for i := range p.waiting {
		if !p.pending(i) {
			continue
		}
		if p.waiting[i].Width > p.free {
			return i
		}
		p.start(i)
	}
	return none
}

// shortest returns the first of the shortest pending tasks that are at most width wide and
// keep within r, if there is one.
func (p *Planner) shortest(width int, r *Reservation, leniency float64) int {
	best, least := none, 0.0
	for i := range p.waiting {
		t := &p.waiting[i]
		if t.Width > width || p.started[i] {
			continue
		}
		if length := p.squaredLength(t); (best == none || length < least) && (r == nil || r.Room(t.Width, p.claim(t, leniency)) > 0) {
			best, least = i, length
		}
	}
	return best
}

// squaredLength orders tasks. The default's length is the geometric mean of the two estimates.
func (p *Planner) squaredLength(t *Task) float64 {
	switch {
	case t.Expected <= 0:
		return math.Inf(1)
	case p.Policy.rule == trust:
		return float64(t.Expected) * float64(t.Expected)
	}
	return float64(t.Expected) * float64(t.Cautious)
}

// claim is the run time with which a task asks to pass a reservation.
func (p *Planner) claim(t *Task, leniency float64) time.Duration {
	if p.Policy.rule == trust {
		return t.Expected
	}
	return t.Cautious - scaled(t.Cautious-t.Expected, leniency)
}

// fill starts what does not delay the head.
func (p *Planner) fill(head int, leniency float64) {
	if head == none || !p.anyFits() {
		return
	}
	r := p.reserve(p.waiting[head], leniency)
	take := func(i int) {
		r.Take(p.waiting[i].Width, p.claim(&p.waiting[i], leniency))
		p.start(i)
	}
	if p.Policy.order != given {
		for i := p.shortest(p.free, &r, leniency); i != none; i = p.shortest(p.free, &r, leniency) {
			take(i)
		}
		return
	}
	for i := head + 1; i < len(p.waiting) && p.free > 0; i++ {
		if t := &p.waiting[i]; t.Width <= p.free && r.Room(t.Width, p.claim(t, leniency)) > 0 {
			take(i)
		}
	}
}

// reserve counts the tasks that this plan has started as running.
func (p *Planner) reserve(head Task, leniency float64) Reservation {
	p.releases = slices.Grow(p.releases[:0], len(p.pool.Running)+len(p.starts))
	add := func(t Task) {
		if p.Policy.rule == trust {
			p.releases = append(p.releases, trusting(t, p.pool.Now))
		} else {
			p.releases = append(p.releases, guarded(t, p.pool.Now, head.Since, leniency))
		}
	}
	for _, t := range p.pool.Running {
		add(t)
	}
	for _, i := range p.starts {
		t := p.waiting[i]
		t.Since = p.pool.Now
		add(t)
	}
	return reserve(head.Width, p.pool.Slots, p.releases)
}
