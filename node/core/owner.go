package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/overlay"
)

const (
	// PressEvery is how often a driver sends Pressed.
	PressEvery = 200 * time.Millisecond
	// calmTime is how long the owner must leave a slot alone before its guest resumes.
	calmTime = 3 * time.Second
	// A guest is moved once it has been suspended for moveTime. It keeps its memory
	// meanwhile, so if that is what the owner needs, it has only squeezeTime.
	moveTime    = time.Minute
	squeezeTime = 5 * time.Second
)

// Mode is what a node's owner allows other nodes' tasks.
type Mode uint8

// The modes.
const (
	ModeOpen     Mode = iota
	ModeDraining      // those that run may finish, and no more come
	ModePaused        // they are suspended, and moved if that lasts
)

// courtesy makes other nodes' tasks give way to the owner, much sooner than
// the smoothed idleness that the rest of the grid hears of would.
type courtesy struct {
	mode Mode
	// pressed says that the owner has lately left fewer slots than there were guests, and left how many.
	pressed  bool
	left     int
	calmAt   time.Duration // when left may rise
	squeezed bool
	alarm    alarm
}

// Guests reports whether tasks of other nodes' jobs are running, or suspended.
func (n *Node) Guests() bool { return n.worker.guests > 0 }

// allowance returns how many of usable slots are open to new guests.
func (c *courtesy) allowance(usable int) int {
	switch {
	case c.mode != ModeOpen:
		return 0
	case c.pressed:
		return min(usable, c.left)
	}
	return usable
}

func (w *worker) restrict(mode Mode) {
	w.courtesy.mode = mode
	w.yield()
}

func (w *worker) press(e Pressed) {
	c, left := &w.courtesy, w.leftBy(e.Idleness)
	if c.squeezed = e.MemoryShort; c.squeezed {
		left = 0
	}
	switch {
	case (!c.pressed && left < w.guests) || (c.pressed && left <= c.left):
		c.pressed, c.left, c.calmAt = true, left, w.n.now+calmTime
	case c.pressed && w.n.now >= c.calmAt:
		c.pressed, c.left = left < w.guests, left
	default:
		return
	}
	w.yield()
}

// yield suspends the guests that the owner has no room for, those that began last
// first, and resumes or moves them when it is time.
func (w *worker) yield() {
	n, c := w.n, &w.courtesy
	w.fit()
	n.freed = true
	room, patience := len(w.slots)+n.cfg.Traits.CPUs, moveTime
	if c.mode == ModePaused {
		room = 0
	} else if c.pressed {
		room = c.left
	}
	if c.pressed && c.squeezed {
		patience = squeezeTime
	}
	var guests []int
	for i := range w.slots {
		if s := &w.slots[i]; s.holding != nil && !s.holding.job.own() && !s.stopping {
			guests = append(guests, i)
		}
	}
	slices.SortStableFunc(guests, func(a, b int) int { return cmp.Compare(w.slots[a].since, w.slots[b].since) })
	due := overlay.Never
	for _, i := range guests {
		s := &w.slots[i]
		room -= s.taken[inSlots]
		switch {
		case room >= 0:
			w.suspend(i, false)
		case s.staging || w.starting(i) >= 0 || (s.suspended && n.now >= s.suspendedAt+patience):
			w.evict(i)
		default:
			w.suspend(i, true)
			due = min(due, s.suspendedAt+patience)
		}
	}
	n.alarms.by(&c.alarm, due)
}

func (w *worker) suspend(index int, suspended bool) {
	if s := &w.slots[index]; s.suspended != suspended {
		s.suspended, s.suspendedAt = suspended, w.n.now
		w.n.fx.Suspends = append(w.n.fx.Suspends, Suspend{index, suspended})
	}
}

// evict sends a slot's tasks elsewhere, with a checkpoint if their job keeps them.
func (w *worker) evict(index int) {
	s := &w.slots[index]
	switch {
	case s.holding == nil || s.evicted:
	case s.holding.job.manifest.Checkpoint == "" || s.staging || s.stopping || w.starting(index) >= 0:
		w.stop(index)
	default:
		s.evicted = true
		w.n.fx.Evictions = append(w.n.fx.Evictions, index)
	}
}

func (w *worker) suspended() (slots int) {
	for i := range w.slots {
		if w.slots[i].suspended {
			slots += w.slots[i].taken[inSlots]
		}
	}
	return slots
}
