package sensor

import (
	"time"

	"github.com/grovegrid/grove/balancer/admit"
)

// shortMemory is the idleness of memory below which a node runs fewer tasks:
// less than a tenth is available, and less than 2 GiB.
const shortMemory = 50

// Gauge measures what admission needs to know of the machine. It is not safe for
// concurrent use.
type Gauge struct {
	read    func() (reading, error)
	taskCPU func() time.Duration

	last     reading
	lastAt   time.Time
	lastUsed time.Duration
}

// NewGauge starts the first period. TaskCPU must return the processor time that
// tasks have used so far, running ones included.
func NewGauge(taskCPU func() time.Duration) *Gauge {
	g := &Gauge{read: readMachine, taskCPU: taskCPU}
	_, _ = g.Period() // the next call reports the same error
	return g
}

// Period returns Span, TaskCPU, IdleCPU and MemoryShort for the time since the
// last call. After a pause, call it once to start a period and drop the result.
func (g *Gauge) Period() (admit.Period, error) {
	now, err := g.read()
	if err != nil {
		return admit.Period{}, err
	}
	at, used := time.Now(), g.taskCPU()
	p := admit.Period{
		Span: at.Sub(g.lastAt), TaskCPU: max(used-g.lastUsed, 0),
		MemoryShort: memoryIdleness(now.available, now.total) < shortMemory,
	}
	idle := now.idle - g.last.idle
	if passed := idle + now.busy - g.last.busy; passed > 0 {
		p.IdleCPU = percent(float64(idle)/float64(passed)) / 100
	}
	g.last, g.lastAt, g.lastUsed = now, at, used
	return p, nil
}
