package cell

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// server is a cell at work. One thread does everything, so a task costs a few
// system calls and no switch between goroutines.
type server struct {
	Setup
	conn    *Conn
	journal *os.File
	stdin   *os.File
	scratch []*scratch // the working directory first
	stocked bool       // which may hold what the node put there

	streams [2]stream
	buffer  [64 << 10]byte
	record  []byte
}

// shift is the state of one Run.
type shift struct {
	Run
	Progress
	Yield
	budgetEnds time.Time
	late       bool  // the budget has passed
	stopped    bool  // by the node, or by err
	err        error // the node is out of reach
}

func (sh *shift) fail(err error) {
	if err != nil {
		sh.err, sh.stopped = err, true
	}
}

// serve obeys the node until it hangs up or the cell is spent.
func (s *server) serve() error {
	for {
		kind, body, err := s.conn.Receive()
		if err != nil {
			return nil
		}
		if kind != KindRun {
			continue
		}
		sh := &shift{budgetEnds: time.Now().Add(s.Budget)}
		if _, err := Decode(body, &sh.Run); err != nil {
			return err
		}
		if s.work(sh); sh.err != nil || sh.Spent {
			return sh.err
		}
	}
}

func (s *server) work(sh *shift) {
	if s.stocked && !sh.Restocked {
		sh.Spent = s.scratch[0].restore() != nil
	}
	s.stocked = sh.Stocked
	for sh.Started < len(sh.Tasks) && !sh.late && !sh.stopped && !sh.Spent && !sh.Evicted {
		sh.Started++
		if record, ended := s.attemptWithFiles(sh); ended {
			s.record = Append(s.record[:0], &record)
			n, err := s.journal.WriteAt(s.record, sh.Journal)
			sh.Journal += int64(n)
			sh.fail(err)
		}
		for _, dir := range s.scratch[1:] {
			sh.Spent = dir.restore() != nil || sh.Spent
		}
		sh.late = sh.late || time.Now().After(sh.budgetEnds)
	}
	s.closePipes()
	sh.Done = true
	sh.Spent = sh.Spent || s.Mode == Namespaced && holdsIPC()
	if sh.err == nil {
		sh.fail(s.conn.Send(KindProgress, &sh.Progress))
	}
}

// attemptWithFiles has the node put a task's files in place, and take those that it leaves.
func (s *server) attemptWithFiles(sh *shift) (Record, bool) {
	if sh.Stocked {
		if done := s.ask(sh, Chore{}); done.Failure != "" || sh.stopped || sh.Evicted {
			return Record{End: NotStarted, Reason: done.Failure, Started: time.Now().UnixMicro()}, !sh.stopped && !sh.Evicted
		}
	}
	rec, ended := s.attempt(sh)
	work := s.scratch[0]
	if !sh.Stocked && work.asNew() {
		return rec, ended
	}
	aside(func() { sh.Spent = work.reset() != nil || sh.Spent })
	ended = ended && !s.ask(sh, Chore{After: true, Evicted: rec.End == Evicted}).Stopped
	if !sh.Stocked {
		sh.Spent = work.restore() != nil || sh.Spent
	}
	return rec, ended
}

// ask gives the node a Chore for the latest task, and waits until it is done.
func (s *server) ask(sh *shift, chore Chore) (done Done) {
	chore.Task = sh.Started - 1
	sh.fail(s.conn.Send(KindChore, &chore))
	for node := []unix.PollFd{{Fd: socketFD, Events: unix.POLLIN}}; sh.err == nil; {
		if !s.poll(sh, node, time.Hour) || node[0].Revents == 0 {
			continue
		}
		if kind, body := s.hear(sh); kind == KindDone {
			_, err := Decode(body, &done)
			sh.stopped, sh.Spent = sh.stopped || done.Stopped, sh.Spent || done.Spent
			sh.fail(err)
			return done
		}
	}
	return Done{Stopped: true}
}

// hear takes a frame in mid-run, and notes what it means for the whole Run.
func (s *server) hear(sh *shift) (Kind, []byte) {
	kind, body, err := s.conn.Receive()
	if err == nil && kind == KindYield {
		_, err = Decode(body, &sh.Yield)
	}
	sh.stopped = sh.stopped || kind == KindStop
	sh.fail(err)
	return kind, body
}

// holdsIPC reports whether a task left System V objects, which outlive
// processes, in the cell's namespace.
func holdsIPC() bool {
	var info [32]int32
	at := unsafe.Pointer(&info)
	// Each count is a field of the structure that the *_INFO command fills.
	const shmInfo, semInfo, msgInfo, semaphoreSets = 14, 19, 12, 7
	if _, _, e := unix.Syscall(sysShmctl, 0, shmInfo, uintptr(at)); e == 0 && info[0] != 0 {
		return true
	}
	if _, _, e := unix.Syscall(sysMsgctl, 0, msgInfo, uintptr(at)); e == 0 && info[0] != 0 {
		return true
	}
	_, _, e := unix.Syscall6(sysSemctl, 0, 0, semInfo, uintptr(at), 0, 0)
	return e == 0 && info[semaphoreSets] != 0
}
