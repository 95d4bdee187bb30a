package cell

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// refreezeEvery is how often a suspended task is checked, and stopped again if it has run.
	refreezeEvery = 200 * time.Millisecond
	// maxThaws allows for processes that the signal missed. A task that runs more
	// often is waking itself, as a timer that sends SIGCONT can.
	maxThaws = 2
)

// stopwatch times a task, except while it is frozen.
type stopwatch struct {
	began    time.Time // later by each freeze that has ended
	frozenAt time.Time // zero unless it is frozen
}

func (w *stopwatch) frozen() bool { return !w.frozenAt.IsZero() }

func (w *stopwatch) elapsed() time.Duration {
	if w.frozen() {
		return w.frozenAt.Sub(w.began)
	}
	return time.Since(w.began)
}

// running is the state of a task that has started.
type running struct {
	family
	stopwatch
	usedBefore time.Duration // outside the kernel, when it was last stopped
	thaws      int
	refreezeAt time.Time
	graceEnds  time.Time // zero unless it was evicted

	lasted    time.Duration
	abandoned bool // it has no Record
}

func (r *running) evicted() bool { return !r.graceEnds.IsZero() }

// giveWay brings a task in line with the node's latest Yield. It returns false
// if the task will not stay frozen.
func (s *server) giveWay(sh *shift, r *running) bool {
	if sh.Evicted && !r.evicted() {
		r.graceEnds = time.Now().Add(s.Grace)
		s.signalTasks(unix.SIGTERM)
	}
	switch {
	case sh.Suspended && !r.frozen():
		s.signalTasks(unix.SIGSTOP)
		r.frozenAt, r.usedBefore, r.thaws = time.Now(), userTime()+r.user, 0
	case sh.Suspended && time.Now().After(r.refreezeAt):
		r.refreezeAt = time.Now().Add(refreezeEvery)
		if userTime()+r.user != r.usedBefore {
			s.signalTasks(unix.SIGSTOP)
			r.usedBefore = userTime() + r.user
			r.thaws++
		}
		return r.thaws <= maxThaws
	case !sh.Suspended && r.frozen():
		s.signalTasks(unix.SIGCONT)
		r.stopwatch = stopwatch{began: r.began.Add(time.Since(r.frozenAt))}
	}
	return true
}

// Freeze stops the task in the cell that was started as pid, sooner than a cell at idle
// priority could. A Yield that suspends the task must follow, or nothing will resume it.
func (s *Setup) Freeze(pid int) {
	cell := pid
	for _, p := range descendants([]int{pid}) {
		if s.Mode != Namespaced && p.parent == pid {
			cell = p.pid // below its warden
		} else if p.parent != cell || !p.forked { // the cell waits for a task that is starting
			_ = unix.Kill(p.pid, unix.SIGSTOP)
		}
	}
}

func userTime() (total time.Duration) {
	aside(func() {
		for _, p := range descendants([]int{os.Getpid()}) {
			total += p.user
		}
	})
	return total
}

// signalTasks sends a signal once to every process of the task.
func (s *server) signalTasks(signal unix.Signal) {
	if s.Mode == Namespaced && unix.Getpid() == 1 {
		_ = unix.Kill(-1, signal) // the whole namespace, at once
		return
	}
	aside(func() {
		if signal == unix.SIGSTOP { // one that this misses is stopped at the next check
			signalGroups(descendants([]int{os.Getpid()}), signal)
			return
		}
		processes := scanProcesses().below(os.Getpid())
		if signal == unix.SIGCONT { // a parent must not wake to find its child stopped
			slices.Reverse(processes)
		}
		signalGroups(processes, signal)
	})
}
