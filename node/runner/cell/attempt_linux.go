package cell

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// reapEvery bounds how long a task's orphans stay zombies.
	reapEvery = time.Second
	// lookEvery replaces it where the kernel cannot signal a process's exit.
	lookEvery = 2 * time.Millisecond
	// notFound is the exit code that shells give a command that cannot be run.
	notFound = 127
)

// verdict is why the cell stopped waiting for a task.
type verdict uint8

const (
	finished verdict = iota
	outOfTime
	outOfMemory
	cutShort // by the node, or by too much output
)

// attempt runs the shift's latest task and leaves none of its processes alive.
// It returns false if the task was stopped.
func (s *server) attempt(sh *shift) (Record, bool) {
	began := time.Now()
	rec := Record{Started: began.UnixMicro()}
	for i := range s.streams {
		if err := s.streams[i].open(); err != nil {
			rec.End, rec.Reason = NotStarted, fmt.Sprintf("cannot make a pipe for its output: %v", err)
			return rec, true
		}
		defer s.streams[i].close()
	}
	task := &sh.Tasks[sh.Started-1]
	p, err := s.spawn(&sh.Run, task)
	if err != nil {
		if sh.Program != "" || outOfResources(err) {
			rec.End, rec.Reason = NotStarted, err.Error()
		} else { // the task's own values named the program
			complaint := []byte("grove: " + err.Error() + "\n")
			rec.Code, rec.Inline[1] = notFound, complaint[:min(int64(len(complaint)), s.MaxInline)]
		}
		return rec, true
	}
	f := family{head: p.pid}
	v := s.watch(sh, &f, p.exit, began)
	rec.Elapsed = time.Since(began)
	f.end(s.killTasks)
	if p.exit >= 0 {
		_ = unix.Close(p.exit)
	}
	rec.CPU = f.cpu
	switch {
	case v == cutShort && sh.stopped:
		return rec, false
	case v == outOfTime:
		rec.End = TimedOut
	case v == outOfMemory:
		rec.End = OutOfMemory
	case f.status.Signaled():
		rec.End, rec.Code = Signalled, int(f.status.Signal())
	default:
		rec.Code = f.status.ExitStatus()
	}
	for i := range s.streams {
		for s.pump(sh, i) {
		}
		rec.Inline[i] = s.streams[i].held
		if s.streams[i].overflowed {
			rec.End, rec.Code = Overflowed, i
		}
	}
	return rec, true
}

// watch copies a task's output until its first process exits or must be killed.
func (s *server) watch(sh *shift, f *family, exit int, began time.Time) verdict {
	fds := [...]unix.PollFd{
		{Fd: int32(s.streams[0].read), Events: unix.POLLIN},
		{Fd: int32(s.streams[1].read), Events: unix.POLLIN},
		{Fd: socketFD, Events: unix.POLLIN},
		{Fd: int32(exit), Events: unix.POLLIN},
	}
	weighAt := began.Add(timeToFill(sh.Memory))
	for {
		wait := reapEvery
		if exit < 0 {
			wait = lookEvery
		}
		if sh.Memory > 0 {
			if !time.Now().Before(weighAt) {
				var within bool
				if weighAt, within = s.weigh(sh.Memory); !within {
					return outOfMemory
				}
			}
			wait = min(wait, max(time.Until(weighAt), 0))
		}
		if sh.TimeLimit > 0 {
			left := sh.TimeLimit - time.Since(began)
			if left <= 0 {
				return outOfTime
			}
			wait = min(wait, left)
		}
		if !s.poll(sh, fds[:], wait) {
			continue
		}
		for i := range s.streams {
			if fds[i].Revents != 0 {
				s.pump(sh, i)
			}
		}
		if fds[2].Revents != 0 { // in mid-run, the node can only say Stop or Kill, or hang up
			kind, _, err := s.conn.Receive()
			if kind == KindKill {
				return cutShort
			}
			sh.stopped = true
			sh.fail(err)
		}
		if f.reap(); f.headEnded {
			return finished
		}
		if sh.stopped || s.streams[0].overflowed || s.streams[1].overflowed {
			return cutShort
		}
	}
}

// poll waits for some descriptors, and tells the node when the budget has passed.
// It returns false if it was interrupted.
func (s *server) poll(sh *shift, fds []unix.PollFd, wait time.Duration) bool {
	if !sh.late && len(sh.Tasks) > 1 {
		if left := time.Until(sh.budgetEnds); left > 0 {
			wait = min(wait, left)
		} else {
			sh.late = true
			sh.fail(s.conn.Send(KindProgress, &sh.Progress))
		}
	}
	timeout := unix.NsecToTimespec(int64(wait))
	_, err := unix.Ppoll(fds, &timeout, nil)
	return err == nil
}

func (s *server) killTasks() {
	if s.Mode == Namespaced && unix.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL) // the whole namespace, at once
	} else {
		aside(killDescendants)
	}
}
