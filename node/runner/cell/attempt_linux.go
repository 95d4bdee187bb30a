package cell

import (
	"cmp"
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

// attempt runs the shift's latest task and leaves none of its processes alive.
// It returns false if the task was stopped.
func (s *server) attempt(sh *shift) (Record, bool) {
	began := time.Now()
	rec := Record{Started: began.UnixMicro()}
	drained := false
	defer func() {
		if !drained || !s.keepsPipes() {
			s.closePipes()
		}
	}()
	for i := range s.streams {
		if err := s.streams[i].prepare(); err != nil {
			rec.End, rec.Reason = NotStarted, fmt.Sprintf("cannot make a pipe for its output: %v", err)
			return rec, true
		}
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
	r := running{head: p.pid, began: began}
	rec.End = s.watch(sh, &r, p.exit)
	r.end(s.killTasks)
	if p.exit >= 0 {
		_ = unix.Close(p.exit)
	}
	rec.Elapsed, rec.CPU = r.lasted, r.cpu
	switch {
	case r.abandoned:
		return rec, false
	case r.evicted():
		rec.End = Evicted
		return rec, true
	case rec.End != Exited:
	case s.failedForDisk(sh.Disk, r.status):
		rec.End = OutOfDisk
	case r.status.Signaled():
		rec.End, rec.Code = Signalled, int(r.status.Signal())
	default:
		rec.Code = r.status.ExitStatus()
	}
	for i := range s.streams {
		for s.pump(sh, i) {
		}
		rec.Inline[i] = s.streams[i].held
		if s.streams[i].overflowed {
			rec.End, rec.Code = Overflowed, i
		}
	}
	drained = rec.End != Overflowed
	return rec, true
}

// watch follows a task until it has ended or must be killed. It returns the limit
// that the task passed, or Exited.
func (s *server) watch(sh *shift, r *running, exit int) End {
	fds := [...]unix.PollFd{
		{Fd: int32(s.streams[0].read), Events: unix.POLLIN},
		{Fd: int32(s.streams[1].read), Events: unix.POLLIN},
		{Fd: socketFD, Events: unix.POLLIN},
		{Fd: int32(exit), Events: unix.POLLIN},
	}
	var limits *overseer
	end, firstLook := Exited, sh.firstLook()
	for killed := false; !killed && !s.streams[0].overflowed && !s.streams[1].overflowed; {
		if sh.stopped || !s.giveWay(sh, r) {
			sh.stopped, r.abandoned = true, true
			break
		}
		wait, age := reapEvery, r.elapsed()
		switch {
		case r.frozen():
			wait = refreezeEvery
		case r.evicted():
			wait = time.Until(r.graceEnds)
		case sh.TimeLimit > 0:
			wait = sh.TimeLimit - age
		}
		if wait <= 0 {
			end = TimedOut
			break
		}
		if limits == nil && (age >= firstLook || r.frozen()) {
			limits = s.oversee(sh.Limits)
		} else if limits == nil {
			wait = min(wait, firstLook-age)
		}
		if fds[3].Fd < 0 {
			wait = min(wait, lookEvery)
		}
		if !s.poll(sh, fds[:], min(wait, reapEvery)) {
			continue
		}
		for i := range s.streams {
			if fds[i].Revents != 0 {
				s.pump(sh, i)
			}
		}
		if fds[2].Revents != 0 {
			kind, _ := s.hear(sh)
			killed = kind == KindKill
		}
		// An evicted script's shell dies at once, while its program is still saving.
		if r.reap(); r.extinct || r.headEnded && !r.evicted() {
			break
		}
		if r.headEnded {
			fds[3].Fd = -1
		}
	}
	r.lasted = r.elapsed()
	return cmp.Or(limits.dismiss(), end)
}

// failedForDisk reports whether a task that failed between two looks was over its disk limit.
func (s *server) failedForDisk(limit int64, status unix.WaitStatus) (over bool) {
	if limit == 0 || status == 0 {
		return false
	}
	aside(func() { over = s.MaxFile > 0 && status.Signal() == unix.SIGXFSZ || s.diskRoom(limit, nil) < 0 })
	return over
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

func (s *server) killTasks() { s.signalTasks(unix.SIGKILL) }
