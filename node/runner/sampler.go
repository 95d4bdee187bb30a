package runner

import (
	"sync"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// A task is first looked at when it has loaded its program. Shorter ones cost
	// a timer for each Start, and nothing else.
	firstLook = 200 * time.Millisecond
	// The first sample ends at the age of firstSample. Later ones last that long,
	// or a part of the task's age if that is more, up to longestSample.
	firstSample   = 500 * time.Millisecond
	partsOfAge    = 20
	longestSample = 15 * time.Second
)

// sampler reports the behaviour of one task, from a timer.
type sampler struct {
	measure func() (cell.Usage, bool)
	deliver func(profile.Sample)
	began   time.Time

	mu     sync.Mutex
	timer  *time.Timer // nil once stopped
	last   cell.Usage
	lastAt time.Time
}

// sampleLast samples the task that is left of a Start, once only one is. A cell
// starts none after its budget, so a task that lasts is always the last.
func (t *tally) sampleLast(p *process) {
	if t.sampler == nil && t.kept-t.ended == 1 {
		t.sampleTask(func() (cell.Usage, bool) { return p.setup.Measure(p.cmd.Process.Pid) })
	}
}

// sampleTask samples the next task to end.
func (t *tally) sampleTask(measure func() (cell.Usage, bool)) {
	if t.cfg.Behaved == nil {
		return
	}
	task := uint32(t.Tasks[t.ended].Index)
	s := &sampler{
		began:   time.Now(),
		measure: measure,
		deliver: func(sample profile.Sample) {
			if suspended, _ := t.courtesy.state(); !suspended {
				sample.Task = task
				t.cfg.Behaved(t.Slot, sample)
			}
		},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer, t.sampler = time.AfterFunc(firstLook, s.look), s
}

func (s *sampler) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		return
	}
	usage, running := s.measure()
	now := time.Now()
	next := min(max(now.Sub(s.began)/partsOfAge, firstSample), longestSample)
	if running {
		if s.lastAt.IsZero() {
			next = firstSample - firstLook
		} else {
			s.deliver(between(s.last, usage, now.Sub(s.lastAt)))
		}
		s.last, s.lastAt = usage, now
	}
	s.timer.Reset(next)
}

// stop waits for a sample that is being delivered.
func (s *sampler) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer.Stop()
	s.timer = nil
}

// between never goes below 0, though counters drop when an orphan ends.
func between(before, after cell.Usage, span time.Duration) profile.Sample {
	network := max(after.Network-before.Network, 0)
	// What crosses the loopback may be in Moved twice: written, and read.
	file := max(after.Moved-before.Moved-2*network, after.Stored-before.Stored, 0)
	return profile.Sample{
		Span: span, CPU: max(after.User-before.User, 0), OnDisk: after.OnDisk,
		File: balancer.Bytes(file), Network: balancer.Bytes(network), Memory: balancer.Bytes(after.Memory),
	}
}
