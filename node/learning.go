package node

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/sensor"
	"github.com/grovegrid/grove/overlay/beat"
)

// pause waits for about d, and reports whether the core is still running.
func (n *node) pause(d time.Duration) bool {
	select {
	case <-n.life.Done():
		return false
	case <-beat.After(d):
		return true
	}
}

// sample tells the core what the owner leaves.
func (n *node) sample() {
	gauge, warned := n.senses.idleness(n.runner.CPU), false
	for n.pause(core.SampleEvery) {
		idleness, err := gauge()
		if err == nil {
			n.post(core.Sampled{Idleness: idleness})
		} else if !warned {
			n.Log.Warn("cannot measure the owner's load", "error", err)
		}
		warned = err != nil
	}
}

// watchLoad tells the core how the machine bears its tasks. It sleeps while there are none.
func (n *node) watchLoad() {
	warned := false
	for {
		select {
		case <-n.life.Done():
			return
		case <-n.began:
		}
		gauge := sensor.NewGauge(n.runner.CPU)
		for n.pause(core.LoadEvery) && n.working.Load() {
			p, err := gauge.Period()
			if err == nil {
				n.post(core.Loaded{Span: p.Span, TaskCPU: p.TaskCPU, IdleCPU: p.IdleCPU, MemoryShort: p.MemoryShort})
			} else if !warned {
				n.Log.Warn("cannot adapt the number of slots", "error", err)
			}
			warned = err != nil
		}
		n.post(core.Loaded{})
	}
}

// noteWork runs on the control loop after each step.
func (n *node) noteWork() {
	if working := n.unreported > 0; !n.working.Swap(working) && working {
		select {
		case n.began <- struct{}{}:
		default:
		}
	}
}

func (n *node) loadLearned() core.Learned {
	n.learned.Path = filepath.Join(n.Home.Dir, "learned")
	learned, err := n.learned.Load()
	if err != nil {
		n.Log.Warn("what this node had learned cannot be read, and will be learned again; its jobs are not affected",
			"file", n.learned.Path, "error", err)
	}
	return learned
}

func (n *node) saveLearned(learned core.Learned) {
	if err := n.learned.Save(learned); err != nil {
		n.Log.Warn("cannot save what this node has learned", "file", n.learned.Path, "error", err)
	}
}

// keepLearned saves now and then, even while the node is idle: how long it has been up
// is something learned. The control loop only takes the copy.
func (n *node) keepLearned() {
	for n.pause(cmp.Or(n.saveEvery, core.SaveAfter(time.Since(n.epoch)))) {
		var learned core.Learned
		if n.do(n.life, func() { learned = n.core.Learned(time.Since(n.epoch)) }) == nil {
			n.saveLearned(learned)
		}
	}
}
