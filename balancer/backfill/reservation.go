// Package backfill chooses which waiting tasks get a pool's free slots, so that narrow
// tasks fill the gaps and never starve a wide one.
//
// It is pure and deterministic, and may import balancer/estimate.
package backfill

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Task runs or waits.
type Task struct {
	Width int // in slots, at least 1
	// Since is when it started, or if it waits, when it began to.
	Since time.Duration
	// Expected is its whole run time as predicted, and Cautious one that it is unlikely
	// to exceed, which is no less. Both are 0 if there is no prediction.
	Expected, Cautious time.Duration
}

// A Pool is a snapshot of some slots and of what runs in them.
type Pool struct {
	Now     time.Duration // on the clock of Task.Since
	Slots   int
	Running []Task
}

// Free returns the number of slots that nothing runs in.
func (p Pool) Free() int {
	free := p.Slots
	for i := range p.Running {
		free -= p.Running[i].Width
	}
	return max(free, 0)
}

// A Reservation keeps slots for a task that does not fit yet, and says what may pass it.
type Reservation struct {
	In    time.Duration // until its slots should be free
	Free  int           // slots that are free now
	Spare int           // of those, how many it will not need
}

// Room returns how many slots tasks of one width and cautious run time may take now
// without delaying the reservation. That is a multiple of width.
func (r Reservation) Room(width int, cautious time.Duration) int {
	room := r.Spare
	if r.outlasts(cautious) {
		room = r.Free
	}
	return room - room%max(width, 1)
}

// Take records that tasks of one cautious run time got slots, at most their Room.
func (r *Reservation) Take(slots int, cautious time.Duration) {
	if r.Free -= slots; !r.outlasts(cautious) {
		r.Spare -= slots
	}
	r.Spare = min(r.Spare, r.Free)
}

func (r Reservation) outlasts(run time.Duration) bool { return run > 0 && run <= r.In }

// Reserve applies the default's rule, at its strictest, to a waiting task. As long as all
// that starts keeps within the reservation's Room, the task gets its slots, however wrong
// the predictions are. One that is wider than the pool holds nothing back. Reserve does
// not allocate unless more than 64 tasks run.
func (p Pool) Reserve(waiting Task) Reservation {
	var buffer [64]release
	releases := buffer[:0]
	for _, t := range p.Running {
		releases = append(releases, guarded(t, p.Now, waiting.Since, 0))
	}
	return reserve(waiting.Width, p.Slots, releases)
}

// A release is when a running task should give its slots back.
type release struct {
	width int
	in    time.Duration
	guess bool // it has no estimate left
}

// guarded is the default's rule. A task ends at its cautious estimate, and one that has
// outlived that should run as long again. But if it started while the reserved task
// waited, it puts the reservation off only as far as leniency, from 0 to 1, allows:
// otherwise each underestimate would let in the next.
func guarded(t Task, now, waitingSince time.Duration, leniency float64) release {
	ran := now - t.Since
	switch {
	case ran < t.Cautious:
		return release{t.Width, t.Cautious - ran, false}
	case t.Since < waitingSince:
		return release{t.Width, ran, true}
	}
	return release{t.Width, scaled(ran, leniency), true}
}

// trusting is EASY's rule. An estimate that is outlived gives way to the cautious one,
// which doubles whenever it is outlived in turn.
func trusting(t Task, now time.Duration) release {
	ran, end := now-t.Since, t.Expected
	if ran >= end {
		for end = max(t.Cautious, 1); ran >= end && end <= math.MaxInt64/2; {
			end *= 2
		}
	}
	return release{t.Width, max(end-ran, 0), false}
}

func scaled(d time.Duration, share float64) time.Duration {
	if share >= 1 {
		return d
	}
	return time.Duration(float64(d) * share)
}

// reserve finds the first moment at which width slots should be free. It reorders releases.
func reserve(width, slots int, releases []release) Reservation {
	free := slots
	for _, e := range releases {
		free -= e.width
	}
	r := Reservation{Free: max(free, 0)}
	if width > slots {
		r.Spare = r.Free
		return r
	}
	slices.SortFunc(releases, func(a, b release) int { return cmp.Compare(a.in, b.in) })
	for i, then := 0, free; then < width; i++ {
		r.In, then = releases[i].in, then+releases[i].width
	}
	for _, e := range releases {
		if e.in <= r.In && !e.guess {
			free += e.width
		}
	}
	r.Spare = min(max(free-width, 0), r.Free)
	return r
}
