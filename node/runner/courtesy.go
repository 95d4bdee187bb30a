package runner

import (
	"sync"
	"time"
)

// EvictionGrace is how long an evicted task has to save its checkpoint and exit.
const EvictionGrace = 30 * time.Second

// Suspend freezes or resumes every process of a slot's tasks, until those are
// reported. Frozen time counts neither against their time limit nor in Elapsed.
// It does nothing to a free slot, and never blocks.
func (r *Runner) Suspend(slot int, suspended bool) {
	r.slots[slot].eachOrder(func(o order) { o.courtesy.set(suspended, false) })
}

// Evict resumes a slot's running task, sends its processes SIGTERM, and kills those
// that outlast EvictionGrace. However it exits, it is reported as job.Evicted with its
// checkpoint folder as its files, or as unstarted if that is empty. Evict does nothing
// to a free slot, and never blocks.
func (r *Runner) Evict(slot int) {
	r.slots[slot].eachOrder(func(o order) { o.courtesy.set(false, true) })
}

// courtesy is how far the tasks of one Start must give way to the node's owner.
type courtesy struct {
	mu                 sync.Mutex
	suspended, evicted bool

	telling sync.Mutex
	watcher func(suspended, evicted bool)
}

// set cannot undo an eviction.
func (c *courtesy) set(suspended, evicted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.evicted {
		c.suspended, c.evicted = suspended, evicted
		go c.tell()
	}
}

func (c *courtesy) state() (suspended, evicted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.suspended, c.evicted
}

func (c *courtesy) tell() {
	c.telling.Lock()
	defer c.telling.Unlock()
	if c.watcher != nil {
		c.watcher(c.state())
	}
}

// watch has watcher called with the latest state, one call at a time: now if the tasks
// must already give way, and after each change. Once watch(nil) returns, no call is made.
func (c *courtesy) watch(watcher func(suspended, evicted bool)) {
	c.telling.Lock()
	defer c.telling.Unlock()
	c.watcher = watcher
	if suspended, evicted := c.state(); watcher != nil && (suspended || evicted) {
		watcher(suspended, evicted)
	}
}
