package fault

import (
	"fmt"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
)

// work is a job, and what has become of it.
type work struct {
	*job.Manifest
	origin *sim.Host
	length time.Duration
	// Every third task fails its first failures tries. With bulky, every other has a large output.
	failures uint32
	bulky    bool

	accepted                    bool // it reached its origin's disk
	takenOver                   bool // a keeper has led it
	cancelled, retried, removed bool // its user asked for that
	runs                        []lastRun
}

// The answers of tasks. The liar's is its own.
const (
	truth = 1
	lie   = 2
)

// submit gives a member some job that the grid can finish.
func (t *trial) submit(h *sim.Host) {
	count := 1 + t.rand.IntN(1<<t.rand.IntN(6))
	m := &job.Manifest{ID: job.ID(fmt.Sprint("j", len(t.jobs))), Origin: h.Config.Self, Submitter: h.Config.Name}
	m.Volunteers, m.Retries = t.oneIn(2), uint32(t.rand.IntN(2))
	if t.oneIn(3) {
		m.Inputs = job.Inputs{Parts: []job.Part{{Hash: job.Hash{byte(t.rand.IntN(3))}, Size: pick[balancer.Bytes](t, 1e3, 1e6, 1e8)}}, Own: 1e3}
	}
	slots, hosts := t.room(m)
	switch t.rand.IntN(7) {
	case 0:
		count, m.Ranks = 1+t.rand.IntN(3), uint32(1+t.rand.IntN(min(slots, 8)))
	case 1:
		m.Needs = pick(t, job.Needs{CPUs: 2}, job.Needs{Memory: memory / 2}, job.Needs{GPUs: 1}, job.Needs{Paths: shares}, job.Needs{Paths: shares})
		if room, _ := t.room(m); room == 0 || (m.Needs.Paths != nil && h == t.doomed && len(t.members) < 3) {
			m.Needs = job.Needs{}
		}
	case 2:
		m.Verify = uint32(min(hosts, 2))
	default:
		if t.large {
			count = 300 + t.rand.IntN(300)
		}
	}
	m.Axes = []job.Axis{{First: 1, Step: 1, Count: uint32(count)}}
	w := &work{Manifest: m, origin: h, length: t.upTo(20 * time.Second), failures: pick[uint32](t, 0, 0, 1, 2), bulky: t.oneIn(3), runs: make([]lastRun, m.Total()+1)}
	t.jobs, t.byID[m.ID] = append(t.jobs, w), w
	t.logf("== %s submits %s: %d tasks of %v, %d failures, bulky %v, %+v", h.Config.Name, m.ID, m.Total(), w.length, w.failures, w.bulky, m.Spec)
	h.Do(core.Submit{Manifest: m, Attached: t.oneIn(4)})
}

func (w *work) fails(task core.Task) bool { return task.Index%3 == 0 && task.Try <= w.failures }

func (t *trial) Task(host int, m *job.Manifest, task core.Task) (balancer.Work, job.Exit) {
	w, answer := t.byID[m.ID], byte(truth)
	if t.Hosts[host] == t.liar {
		answer = lie
	}
	exit := job.Exit{Outcome: job.Succeeded, Stdout: job.Output{Size: 1, Inline: []byte{answer}}}
	if w.bulky && task.Index%2 == 0 {
		exit.Files = job.Output{Size: 1e7, Hash: &job.Hash{byte(task.Index), answer}}
	}
	if w.fails(task) {
		exit.Outcome, exit.Code = job.Exited, 1
	}
	return balancer.Work(w.length + w.length*time.Duration(task.Index%4)/4), exit
}

// meddle has a user retry, cancel or remove a job.
func (t *trial) meddle(w *work) {
	h, order := w.origin, t.rand.IntN(5)
	if order == 0 {
		h = pick(t, t.members...) // perhaps a keeper
	}
	stored := h.Disk.Job(w.ID)
	if !listens(h) || stored == nil || w.removed {
		return
	}
	switch order {
	case 0, 1:
		t.logf("== %s cancels %s", h.Config.Name, w.ID)
		w.cancelled = true
		h.Do(core.Cancel{Job: w.ID})
		if stored.State.Settled && listens(h) { // too late, so try what a lost keeper would bring about
			t.logf("== %s revives %s", h.Config.Name, w.ID)
			h.Do(core.Revive{Job: w.ID})
		}
	case 2:
		t.remove(w, stored)
	default:
		if h.Disk.Synced() {
			t.logf("== %s retries %s", h.Config.Name, w.ID)
			w.retried = true
			h.Do(core.Retry{Job: w.ID, Stored: stored})
		}
	}
}

func (t *trial) remove(w *work, stored *core.Stored) {
	t.logf("== %s removes %s", w.origin.Config.Name, w.ID)
	w.removed = true
	w.origin.Do(core.Dispose{Job: w.ID, Keepers: stored.State.Keepers, Reason: core.Removed})
}

func listens(h *sim.Host) bool { return h.Node != nil && !h.Frozen() }
