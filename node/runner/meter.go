package runner

import (
	"os"
	"slices"
	"sync"
	"time"
)

// meter adds up the processor time of cells, living and gone, with their tasks.
type meter struct {
	mu     sync.Mutex
	living []int
	gone   time.Duration
	// highest hides the dip while a process's time passes to its parent.
	highest time.Duration
}

func (m *meter) add(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.living = append(m.living, pid)
}

func (m *meter) settle(pid int, state *os.ProcessState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.living = slices.DeleteFunc(m.living, func(p int) bool { return p == pid })
	if state != nil {
		m.gone += state.UserTime() + state.SystemTime()
	}
}

func (m *meter) total() time.Duration {
	m.mu.Lock()
	living, gone := slices.Clone(m.living), m.gone
	m.mu.Unlock()

	total := gone + processorTime(living)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.highest = max(m.highest, total)
	return m.highest
}
