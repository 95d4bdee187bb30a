package admit

import (
	"cmp"
	"math"
)

const (
	// saturated is the idle share under which more tasks could only take turns, and
	// fullPatience how many such periods in a row pass before the limit falls.
	saturated    = 0.04
	fullPatience = 3
	// The least gain in work, per gain in tasks, for which a higher limit is kept.
	worthDoubling = 0.5
	worthwhile    = 0.1
	// How much longer than usual tasks take when they queue for something, and when
	// far too many do.
	stretched = 1.5
	jammed    = 4
	// Tasks that nothing is known of may yet turn to computing or fill memory, so
	// past this many for each core they are let in slowly.
	blindPerCore = 4
	mostFailures = 4

	// Indices in steps.
	smallStep  = 3
	doubleStep = len(steps) - 1
)

// Times, in seconds.
const (
	blindPace     = 2
	leastPatience = 2
	mostPatience  = 120
	memoryCaution = 30
)

type phase int

const (
	opening   phase = iota // the limit doubles, unless that is seen not to help
	searching              // it moves if that is seen to help
)

type way int

const (
	down way = iota
	up
)

// climber is the default. Like the classifier system, it changes the limit by the
// paper's steps and keeps what is rewarded. But its few rules are fixed: they
// need no minutes of learning, and they can see processors and memory.
type climber struct {
	cores int
	slots float64
	phase phase
	full  int // periods in a row in which the processors were saturated

	// A trial compares now with before, which was measured at the limit from.
	// There is none while from is 0.
	from                  float64
	before, now, settling window
	way                   way
	step                  int
	failures              int     // trials, in a row
	rest                  float64 // seconds until the next trial
	usual                 float64 // seconds that a task takes when it does not queue

	// ceiling is the limit that memory allows, for the next caution seconds.
	ceiling, caution float64
}

func newClimber(cores int) *climber { return &climber{cores: cores, slots: float64(cores)} }

func (c *climber) Limit() int { return int(c.limit()) }

func (c *climber) limit() float64 { return c.allowed(c.slots) }

func (c *climber) allowed(slots float64) float64 {
	if c.caution > 0 {
		slots = min(slots, c.ceiling)
	}
	return min(max(math.Round(slots), 1), float64(Most(c.cores)))
}

// stepped returns the limit one step away, which is at least one task away.
func (c *climber) stepped(w way, step int) float64 {
	if w == up {
		return c.allowed(max(c.limit()*(1+steps[step]), c.limit()+1))
	}
	return c.allowed(min(c.limit()/(1+steps[step]), c.limit()-1))
}

// set ends any trial.
func (c *climber) set(slots float64) {
	c.slots, c.from, c.rest = c.allowed(slots), 0, 0
	c.before, c.now, c.settling = window{}, window{}, window{}
}

func (c *climber) reopen(slots float64) {
	c.set(slots)
	c.phase, c.failures, c.usual = opening, 0, 0
}

func (c *climber) Observe(p Period) {
	p.Running, p.IdleCPU = bounded(p.Running, largestCount), bounded(p.IdleCPU, 1)
	c.caution = max(c.caution-max(p.Span, 0).Seconds(), 0)
	c.full = min(c.full+1, fullPatience+doubleStep)
	if p.IdleCPU >= saturated || !p.Waiting {
		c.full = 0
	}
	cores := float64(c.cores)
	switch {
	case p.Running > c.limit()+0.5:
		// The last fall has yet to take effect.
	case p.MemoryShort:
		running := min(max(math.Ceil(p.Running), 1), c.limit())
		c.ceiling, c.caution = running-1, memoryCaution
		c.set(running * (1 - steps[smallStep]))
		c.phase, c.way, c.step = searching, up, 1
	case !p.Waiting:
		if p.Running < c.limit()/2 {
			c.reopen(max(2*p.Running, cores))
		}
	case c.full > fullPatience && c.limit() >= cores:
		c.reopen(max(c.stepped(down, c.full-fullPatience), cores))
	case c.full > 0 && c.limit() >= cores:
		// It may be no more than the burst of some tasks that started together.
		if c.phase == opening || c.covers(c.settling) {
			c.now.add(p)
		}
	case c.phase == opening:
		c.open(p)
	default:
		c.search(p)
	}
}

// try starts a trial of another limit, and reports false if there is none that way.
func (c *climber) try(p Period) bool {
	from, measured, to := c.limit(), c.now, c.stepped(c.way, c.step)
	if c.way == up && p.IdleCPU < 1 {
		// So many tasks would fill the processors.
		to = min(to, math.Ceil(from/(1-p.IdleCPU)))
	}
	if to == from {
		return false
	}
	c.set(to)
	c.from, c.before = from, measured
	return true
}

// surplus is by how much the limit on trial does better than it needs to.
func (c *climber) surplus(needed float64) (estimate, bool) {
	e, known := gain(c.before, c.now)
	e.value -= needed * math.Log(c.limit()/c.from)
	return e, known && c.from > 0
}

func (c *climber) open(p Period) {
	c.now.add(p)
	c.usual = cmp.Or(c.usual, c.now.taskSeconds())
	e, known := c.surplus(worthDoubling)
	// Tasks often compute as they start, so a few that have only started prove nothing.
	known = known && (min(c.before.ended, c.now.ended) >= 2 || min(c.before.span, c.now.span) >= blindPace)
	unproven := c.limit() >= blindPerCore*float64(c.cores) && c.now.ended < c.limit()/2
	overdue := unproven && c.now.span >= max(blindPace, 2*c.usual)
	switch {
	case known && e.value < -1.5*e.err || overdue && c.usual > 0 || stalled(c.before, c.now):
		c.phase, c.way, c.step = searching, down, smallStep
		c.set(math.Sqrt(max(c.from, c.limit()/2) * c.limit()))
	case unproven && !overdue:
	default:
		c.way, c.step = up, doubleStep
		if !c.try(p) {
			c.phase, c.way, c.step = searching, down, smallStep+2
			c.set(c.limit())
		}
	}
}

// patience is how long to wait for a measurement: long tasks need longer.
func (c *climber) patience() float64 {
	return min(max(3*max(c.before.taskSeconds(), c.settling.taskSeconds()), leastPatience), mostPatience)
}

// covers reports whether every slot has turned over in w, or it is no use waiting for that.
func (c *climber) covers(w window) bool {
	return w.ended >= max(c.limit(), fewTasks) || w.span >= c.patience()
}

func (c *climber) search(p Period) {
	// Tasks that started under the last limit say little about this one.
	if !c.covers(c.settling) {
		c.settling.add(p)
		return
	}
	c.now.add(p)
	switch {
	case !c.covers(c.now):
	case c.from == 0:
		c.dwell(p)
	default:
		c.judge(p)
	}
}

// dwell measures the limit that is thought best, until it is time for a trial.
func (c *climber) dwell(p Period) {
	c.now.fade(c.patience())
	c.rest = max(c.rest-max(p.Span, 0).Seconds(), 0)
	// Fewer tasks cannot do more unless these queue for something. Tasks that have
	// become shorter can hide that, so what is usual wears off.
	if c.way == down && c.limit() == float64(Most(c.cores)) && c.now.taskSeconds() <= stretched*c.usual {
		c.usual *= math.Exp(-max(p.Span, 0).Seconds() / (20 * c.patience()))
		return
	}
	if c.way == down && c.now.taskSeconds() > jammed*c.usual {
		c.step = doubleStep
	}
	if c.rest == 0 && !c.try(p) {
		c.way = up - c.way
	}
}

func (c *climber) judge(p Period) {
	e, known := c.surplus(worthwhile)
	switch {
	case resized(c.before, c.now):
		c.set(c.from)
	case c.now.span < c.patience() && (!known || math.Abs(e.value) < e.err):
	// Tasks that neither compute nor end are taken to wait for nothing scarce.
	case known && e.value > e.err/2 || !known && c.way == up:
		c.failures = 0
		if e.value > 2*e.err {
			c.step = min(c.step+1, doubleStep)
		}
		if !c.try(p) {
			c.turn(c.limit())
		}
	default:
		if c.way == down {
			c.usual = c.before.taskSeconds()
		}
		c.turn(c.from)
	}
}

// turn settles on a limit, from which the next trial goes the other way.
func (c *climber) turn(slots float64) {
	rest := (math.Exp2(float64(c.failures)) - 1) * c.patience() / 2
	c.set(slots)
	c.way, c.step, c.rest, c.failures = up-c.way, smallStep, rest, min(c.failures+1, mostFailures)
}
