package fault

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

// together is how far apart the ranks of a gang may start.
const together = time.Second

// watch is what the checks of each step remember.
type watch struct {
	used  [][3]int64     // each host's slots, memory and GPUs
	gangs map[uint64]int // the ranks that have started, by the key of their try
	// successes are the tasks that succeeded in each batch that a member has sent.
	successes map[job.BatchID]job.Set
	// spoke is when a message last went to a host that is there, and said is its kind.
	spoke time.Duration
	said  string
}

// lastRun is the latest attempt at a task.
type lastRun struct {
	began time.Duration // 0 if there has been none
	// futile says that it was bound to fail, or was the liar's.
	futile bool
	// writers are the hosts that run it now, if it may write to a share.
	writers []*sim.Host
}

func (t *trial) observe() {
	t.gangs, t.successes = map[uint64]int{}, map[job.BatchID]job.Set{}
	t.Observer = sim.Observer{
		Acted: t.acted, Writing: t.writing, Started: t.started,
		Stopped: t.stopped,
	}
}

func (t *trial) acted(h *sim.Host, fx *core.Effects) {
	if t.trace != nil {
		t.describe(h, fx)
	}
	if len(fx.Gossip) > 0 {
		t.spoke, t.said = t.Now(), "gossip"
	}
	for _, s := range fx.Sends {
		to := t.Host(s.To.ID)
		if to == nil {
			t.failf("%s sent a %s to %q, which is no node", h.Config.Name, s.Message.Kind(), s.To.ID)
		}
		if to != t.gone {
			t.spoke, t.said = t.Now(), s.Message.Kind()
		}
		switch m := s.Message.(type) {
		case *core.Lease:
			t.shown(to, m.Job)
			if again := m.Tasks.And(h.Disk.Succeeded(m.Job)); h.Node.Active(m.Job) && !again.Empty() {
				t.failf("%s leased tasks %v of %s, whose success it has stored", h.Config.Name, again, m.Job)
			}
		case *core.Book:
			t.shown(to, m.Job)
		case *core.Copy:
			w := t.byID[m.Job]
			w.takenOver = w.takenOver || (m.Leads && h != w.origin)
			if to.Config.Role < overlay.RoleMember {
				t.failf("the volunteer %s was sent a copy of %s", to.Config.Name, m.Job)
			}
		case *core.Account:
			t.handedOver(h, to, m.Batches)
		case *core.Receipt:
			t.acknowledged(h, t.byID[m.Job], m.Stored)
		}
	}
	for _, f := range fx.Fetches {
		t.shown(h, f.Job.ID)
	}
	for _, s := range fx.Starts {
		if t.shown(h, s.Job.ID); s.Gang != nil {
			t.rankStarted(t.byID[s.Job.ID], s.Gang.Key)
		}
	}
}

func (t *trial) handedOver(from, to *sim.Host, batches []*job.Batch) {
	for _, b := range batches {
		if t.shown(to, b.Job); from.Config.Role < overlay.RoleMember {
			continue
		}
		var tasks job.Set
		for i := range b.Results {
			if r := &b.Results[i]; r.Outcome == job.Succeeded {
				tasks.Insert(r.Index)
			}
		}
		t.successes[b.ID] = tasks
	}
}

// acknowledged checks that an origin has on disk what it lets a worker forget. Votes
// and ranks count only together, and a retry removes failures.
func (t *trial) acknowledged(h *sim.Host, w *work, batches []job.BatchID) {
	if h != w.origin || w.Verified() || w.Ranks > 0 || w.retried || w.removed {
		return
	}
	for _, id := range batches {
		if tasks := t.successes[id].Without(h.Disk.Succeeded(w.ID)); len(h.Disk.Results(w.ID, tasks)) < tasks.Len() {
			t.failf("the origin of %s acknowledged tasks %v before it had stored a result for each", w.ID, tasks)
		}
	}
}

func (t *trial) shown(h *sim.Host, id job.ID) {
	if h.Config.Role < overlay.RoleMember && !t.byID[id].Volunteers {
		t.failf("%s is closed to volunteers, and reached %s", id, h.Config.Name)
	}
}

func (t *trial) rankStarted(w *work, key uint64) {
	if t.gangs[key]++; t.gangs[key] > 1 {
		return
	}
	began := t.Now()
	t.At(began+together, func() {
		if t.gangs[key] != w.Gang() && began >= t.excusedUntil && !w.cancelled && !w.removed {
			t.failf("only %d of the %d ranks of %s started", t.gangs[key], w.Gang(), w.ID)
		}
	})
}

func (t *trial) started(h *sim.Host, m *job.Manifest, task core.Task) {
	t.use(h, m, 1)
	w := t.byID[m.ID]
	last := &w.runs[task.Index]
	cause := last.futile || last.began < t.excusedUntil || w.Verified() || (w.cancelled && w.retried) || (w.Ranks > 0 && w.failures > 0)
	if last.began > 0 && !cause {
		t.failf("task %d of %s, which began at %v, runs again on %s for no cause", task.Index, m.ID, last.began, h.Config.Name)
	}
	last.began, last.futile = t.Now(), w.fails(task) || h == t.liar
	if len(m.Needs.Paths) == 0 {
		return
	}
	// A node that stands still cannot stop its tasks, and two coordinators know nothing of each other's.
	for _, other := range last.writers {
		if !t.stilled[other.Index] && !t.stilled[h.Index] && !w.takenOver {
			t.failf("task %d of %s writes to a share on both %s and %s", task.Index, m.ID, other.Config.Name, h.Config.Name)
		}
	}
	last.writers = append(last.writers, h)
}

func (t *trial) stopped(h *sim.Host, m *job.Manifest, task core.Task, _ time.Duration, _ bool) {
	t.use(h, m, -1)
	last := &t.byID[m.ID].runs[task.Index]
	if i := slices.Index(last.writers, h); i >= 0 {
		last.writers = slices.Delete(last.writers, i, i+1)
	}
}

func (t *trial) use(h *sim.Host, m *job.Manifest, by int64) {
	u, has := &t.used[h.Index], &h.Config
	u[0], u[1], u[2] = u[0]+by*int64(m.Needs.Width()), u[1]+by*int64(m.Needs.Memory), u[2]+by*int64(m.Needs.GPUs)
	if u[0] > int64(has.Slots) || u[1] > int64(has.Traits.Memory) || u[2] > int64(has.Traits.GPUs) {
		t.failf("%s runs more than it has room for: %d slots, %d bytes and %d GPUs", has.Name, u[0], u[1], u[2])
	}
}

// writing checks a write. The disk itself refuses a second result for a task.
func (t *trial) writing(h *sim.Host, write core.Write) {
	switch write := write.(type) {
	case core.PutJob:
		w := t.byID[write.Manifest.ID]
		w.accepted = w.accepted || h == w.origin
	case core.Reopen:
		if lost := write.Tasks.And(h.Disk.Succeeded(write.Job)); h == t.byID[write.Job].origin && !lost.Empty() {
			t.failf("the origin of %s dropped the success of tasks %v", write.Job, lost)
		}
	case core.DropJob:
		if w := t.byID[write.Job]; h == w.origin && !w.removed {
			t.failf("the origin of %s dropped it unasked", w.ID)
		}
	case core.PutResults:
		for i := range write.Results {
			t.checkResult(t.byID[write.Job], &write.Results[i])
		}
	}
}

func (t *trial) checkResult(w *work, r *job.Result) {
	gullible := w.Volunteers && !w.Verified() && t.liar != nil
	switch {
	case r.Outcome == job.Succeeded && r.Stdout.Inline[0] != truth && !gullible:
		t.failf("task %d of %s has the liar's answer", r.Index, w.ID)
	case r.Outcome == job.Exited && r.Attempt.Try <= w.Retries:
		t.failf("task %d of %s failed with a retry left", r.Index, w.ID)
	case r.Outcome == job.Lost && t.excusedUntil == 0:
		t.failf("task %d of %s was lost without a fault", r.Index, w.ID)
	}
}
