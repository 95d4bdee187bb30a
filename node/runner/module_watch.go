package runner

import (
	"context"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// runtimeMemory is what a running host may hold besides its module's code and
	// linear memory: the call stack, tables, and the garbage of calls to WASI.
	runtimeMemory = 256 << 20
	weighEvery    = 50 * time.Millisecond
)

// watch interrupts a busy host: for the node, for its owner, and at a limit.
type watch struct {
	host      *host
	memory    int64
	timeLimit time.Duration
	disarm    func()
	stream    int // the one that overflowed

	mu      sync.Mutex
	timer   *time.Timer // nil once finished
	since   time.Time   // when it last began to run; zero while it is frozen
	ran     time.Duration
	killed  bool
	verdict cell.End
}

func (t *tally) watchOver(h *host, memory int64, timeLimit time.Duration) *watch {
	w := &watch{host: h, memory: memory, timeLimit: timeLimit, since: time.Now()}
	w.mu.Lock()
	w.timer = time.AfterFunc(w.untilLook(), w.look)
	w.mu.Unlock()
	unstop := context.AfterFunc(t.stopped, func() { w.kill(cell.NotStarted) })
	w.disarm = func() {
		unstop()
		t.courtesy.watch(nil)
	}
	t.courtesy.watch(w.yield)
	return w
}

func (w *watch) elapsed() time.Duration {
	if w.since.IsZero() {
		return w.ran
	}
	return w.ran + time.Since(w.since)
}

func (w *watch) untilLook() time.Duration {
	if w.timeLimit > 0 {
		return min(weighEvery, w.timeLimit-w.elapsed())
	}
	return weighEvery
}

func (w *watch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil || w.since.IsZero():
	case w.timeLimit > 0 && w.elapsed() >= w.timeLimit:
		w.condemn(cell.TimedOut)
	case w.host.memory() > w.memory:
		w.condemn(cell.OutOfMemory)
	default:
		w.timer.Reset(w.untilLook())
	}
}

// yield evicts at once, as WASI has no signal with which to ask for a checkpoint.
func (w *watch) yield(suspended, evicted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case suspended == w.since.IsZero() && !evicted:
	case evicted, w.host.freeze(suspended) != nil:
		w.condemn(cell.Evicted)
	case suspended:
		w.ran, w.since = w.elapsed(), time.Time{}
	default:
		w.since = time.Now()
		w.timer.Reset(w.untilLook())
	}
}

func (w *watch) kill(verdict cell.End) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.condemn(verdict)
}

func (w *watch) condemn(verdict cell.End) {
	if w.timer != nil && !w.killed {
		w.killed, w.verdict = true, verdict
		_ = w.host.cmd.Process.Kill() // it may be gone already
	}
}

// finish leaves the host thawed or killed, and says why if it was killed.
func (w *watch) finish() (verdict cell.End, killed bool, elapsed time.Duration) {
	w.disarm()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.since.IsZero() && !w.killed && w.host.freeze(false) != nil {
		w.condemn(cell.Evicted)
	}
	w.timer.Stop()
	w.timer = nil
	return w.verdict, w.killed, w.elapsed()
}
