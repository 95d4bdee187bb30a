// Package logqueue stands between a node and its log, so that a slow disk or a stopped
// terminal never holds the node up, and no peer can fill the disk with warnings.
//
// It imports no other part of Grove.
package logqueue

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"
)

const (
	maxQueued = 4 << 20 // bytes
	// Each level from info up may write burst bytes at once, and then bytesPerSecond.
	burst, bytesPerSecond = 1 << 20, 1 << 10
	// closeWait is how long Close waits for a log that takes nothing.
	closeWait = 5 * time.Second
)

// Queue is an hclog.LevelWriter that never blocks. It drops lines past its limits, and says how many.
type Queue struct {
	// JSON has it say so in hclog's JSON. Set it before the first write.
	JSON bool

	wake, done chan struct{}

	mu      sync.Mutex
	waiting []byte
	dropped int
	closed  bool
	budgets map[hclog.Level]*rate.Limiter
}

// New returns a Queue that writes to w until it is closed.
func New(w io.Writer) *Queue {
	q := &Queue{wake: make(chan struct{}, 1), done: make(chan struct{}), budgets: map[hclog.Level]*rate.Limiter{}}
	for level := hclog.Info; level <= hclog.Error; level++ {
		q.budgets[level] = rate.NewLimiter(bytesPerSecond, burst)
	}
	go func() {
		defer close(q.done)
		for range q.wake {
			if text := q.take(); len(text) > 0 {
				_, _ = w.Write(text) // there is nowhere to report it
			}
		}
	}()
	return q
}

func (q *Queue) take() (text []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	text, q.waiting = q.waiting, nil
	return text
}

// Write queues a line that has no level.
func (q *Queue) Write(line []byte) (int, error) { return q.LevelWrite(hclog.NoLevel, line) }

// LevelWrite queues a line.
func (q *Queue) LevelWrite(level hclog.Level, line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	budget := q.budgets[level]
	if q.closed || len(q.waiting)+len(line) > maxQueued || budget != nil && !budget.AllowN(time.Now(), len(line)) {
		q.dropped++
	} else {
		q.add(line)
	}
	return len(line), nil
}

// add needs q.mu.
func (q *Queue) add(line []byte) {
	if q.dropped > 0 {
		notice := fmt.Sprintf("%d lines were dropped: they came too fast, or the log was too slow", q.dropped)
		if q.JSON {
			q.waiting = fmt.Appendf(q.waiting, `{"@level":"warn","@message":%q,"@timestamp":%q}`+"\n", notice, time.Now().Format(hclog.TimeFormatJSON))
		} else {
			q.waiting = fmt.Appendf(q.waiting, "(%s)\n", notice)
		}
	}
	q.waiting, q.dropped = append(q.waiting, line...), 0
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Close writes what is queued. It must be called only once.
func (q *Queue) Close() {
	q.mu.Lock()
	q.add(nil)
	q.closed = true
	close(q.wake)
	q.mu.Unlock()
	select {
	case <-q.done:
	case <-time.After(closeWait):
	}
}
