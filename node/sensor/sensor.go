// Package sensor measures the machine: how fast it computes, how much of it its
// owner leaves unused, and whether it has room for more tasks.
//
// It may import balancer, and nothing else of Grove.
package sensor

import "time"

// Memory starts to count when less than scarceShare of it is available, or less
// than scarceBytes on a machine so large that the share would be more.
const (
	scarceShare = 0.2
	scarceBytes = 4 << 30
)

// reading is the machine's counters at one moment.
type reading struct {
	at         time.Time
	busy, idle time.Duration // of all cores together
	grove      time.Duration // of busy: this process and its tasks
	// Memory, in bytes.
	total, available uint64
}

// since returns the processor time that the owner has used after an earlier reading, and all that there was.
func (r reading) since(last reading) (owner, passed time.Duration) {
	busy := r.busy - last.busy
	return busy - max(r.grove-last.grove, 0), busy + r.idle - last.idle
}

// Sensor samples idleness. It is not safe for concurrent use.
type Sensor struct {
	read       func() (reading, error)
	taskMemory func() (uint64, error)

	last reading
	cpu  float64 // idleness in the interval that ended with last
}

// New returns a Sensor that does not count Grove as the owner. Own must return
// the CPU time that tasks have used so far, running ones included.
func New(own func() time.Duration) *Sensor {
	return start(func() (reading, error) { return readHost(own) }, groveMemory)
}

func start(read func() (reading, error), taskMemory func() (uint64, error)) *Sensor {
	// If this fails, the first sample either reports the same error or covers the time since boot.
	first, _ := read()
	return &Sensor{read: read, taskMemory: taskMemory, last: first, cpu: 100}
}

// Idleness returns the share of the machine, from 0 to 100, that its owner has
// left since the last call, or since New: the lower of processor and memory.
func (s *Sensor) Idleness() (float64, error) {
	now, err := s.read()
	if err != nil {
		return 0, err
	}
	// The counters move in ticks, so a call just after another may see no time pass.
	if owner, passed := now.since(s.last); passed > 0 {
		s.cpu = percent(1 - float64(owner)/float64(passed))
	}
	s.last = now

	if memoryIdleness(now.available, now.total) >= s.cpu {
		return s.cpu, nil
	}
	// Walking every process is costly, so it waits until it could change the answer.
	tasks, err := s.taskMemory()
	if err != nil {
		return 0, err
	}
	return min(s.cpu, memoryIdleness(now.available+tasks, now.total)), nil
}

// memoryIdleness is 100 until memory is scarce, and then falls in a line to 0.
func memoryIdleness(available, total uint64) float64 {
	return percent(float64(available) / scarce(total))
}

func scarce(total uint64) float64 { return min(scarceShare*float64(total), scarceBytes) }

func percent(share float64) float64 { return 100 * min(max(share, 0), 1) }
