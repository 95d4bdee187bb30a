// Package admit learns how many tasks a node should run at once: more than it
// has cores while they wait for I/O, and fewer when memory is short.
//
// It may import balancer, and nothing that does I/O.
package admit

import (
	"encoding"
	"fmt"
	"math"
	"time"
)

// Every is how often a Controller should be told of a Period.
const Every = 200 * time.Millisecond

// The names of the controllers.
const (
	Auto  = "auto"  // the default
	LCS   = "lcs"   // the published learning classifier system
	Cores = "cores" // one task for each core
)

// Period is what happened on a node during Span.
type Period struct {
	Span    time.Duration
	Running float64 // the mean number of tasks running
	Waiting bool    // tasks were kept waiting by the limit
	TaskCPU time.Duration
	IdleCPU float64 // the share of the machine that nothing used, from 0 to 1

	MemoryShort bool

	Ended   int
	Elapsed time.Duration // the run times of the ended tasks, summed
}

// Controller sets a node's limit. It is not safe for concurrent use.
type Controller interface {
	// Limit is between 1 and Most, and starts at one for each core. When it falls,
	// running tasks are left to end.
	Limit() int
	// Observe is called about Every while tasks run, and with an empty Period once
	// none does, so that the next job does not start with the last one's limit.
	Observe(Period)

	encoding.BinaryMarshaler
	// UnmarshalBinary leaves the Controller unchanged if it fails.
	encoding.BinaryUnmarshaler
}

// Named returns a new controller. Equal seeds and periods give equal limits.
func Named(name string, cores int, seed uint64) (Controller, error) {
	cores = max(cores, 1)
	switch name {
	case Auto:
		return newClimber(cores), nil
	case LCS:
		return newClassifier(cores, seed), nil
	case Cores:
		return fixed(cores), nil
	}
	return nil, fmt.Errorf("there is no admission method %q; use %s, %s or %s", name, Auto, LCS, Cores)
}

// Each running task has a cell, which takes a few megabytes and file descriptors.
const (
	mostPerCore = 16
	mostCells   = 256
)

// Most returns the highest limit on a machine with so many cores.
func Most(cores int) int { return max(min(cores, mostCells/mostPerCore)*mostPerCore, cores, 1) }

// steps is the paper's table 3: the shares by which an action changes the limit.
var steps = [8]float64{0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1}

// Bounds on one Period, far beyond any real one, that keep sums finite.
const (
	longestPeriod = time.Minute
	largestCount  = 1 << 30
)

// window is some periods together. Times are in seconds.
type window struct {
	span, taskTime, cpu, ended, elapsed float64
}

func (w *window) add(p Period) {
	span := min(max(p.Span, 0), longestPeriod).Seconds()
	w.span += span
	w.taskTime += span * bounded(p.Running, largestCount)
	w.cpu += max(p.TaskCPU, 0).Seconds()
	if p.Ended > 0 && p.Elapsed > 0 {
		w.ended += float64(min(p.Ended, largestCount))
		w.elapsed += p.Elapsed.Seconds()
	}
}

// fade forgets the oldest of a window until it spans no more than most.
func (w *window) fade(most float64) {
	if keep := most / w.span; keep < 1 {
		*w = window{most, w.taskTime * keep, w.cpu * keep, w.ended * keep, w.elapsed * keep}
	}
}

// taskSeconds is the mean run time of the ended tasks, or 0.
func (w window) taskSeconds() float64 { return w.elapsed / max(w.ended, 1) }

// bounded brings x between 0 and most. What is not a number becomes 0.
func bounded(x, most float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, 0), most)
}

// fixed learns nothing.
type fixed int

func (f fixed) Limit() int   { return int(f) }
func (fixed) Observe(Period) {}
