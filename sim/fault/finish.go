package fault

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

const (
	// patience is how long a healed grid has to finish, and then to fall silent.
	patience = time.Hour
	// silence is how long nothing must be said.
	silence = 5 * time.Minute
)

// finish requires a healed grid to end its jobs and a new one, to fall silent, and to agree.
func (t *trial) finish() {
	t.awaitJobs()
	t.pass(max(t.excusedUntil-t.Now(), 0))
	t.large = false
	t.submit(t.Hosts[0])
	t.pass(time.Second)
	t.awaitJobs()
	for limit := t.Now() + patience; t.Now() < t.spoke+silence; t.pass(silence) {
		if t.Now() > limit {
			t.failf("an idle grid still sends a %s", t.said)
		}
	}
	for _, h := range t.Hosts {
		if h != t.gone && (h.Node.Busy() || h.Disk.Parcels() > 0) {
			t.failf("%s is still busy, with %d parcels", h.Config.Name, h.Disk.Parcels())
		}
	}
	for _, w := range t.jobs {
		t.checkCopies(w)
	}
	t.checkManagers()
	t.checkRemoval()
}

// checkRemoval removes every job on its origin, which must leave no copy anywhere.
func (t *trial) checkRemoval() {
	jobs := slices.DeleteFunc(slices.Clone(t.jobs), func(w *work) bool { return !w.accepted || w.origin == t.gone })
	for _, w := range jobs {
		if stored := w.origin.Disk.Job(w.ID); stored != nil {
			t.remove(w, stored)
		}
	}
	t.pass(time.Minute)
	for _, w := range jobs {
		for _, h := range t.members {
			if h != t.gone && h.Disk.Job(w.ID) != nil {
				t.failf("%s was removed, and %s still has a copy", w.ID, h.Config.Name)
			}
		}
	}
}

func (t *trial) awaitJobs() {
	for limit := t.Now() + patience; ; t.pass(5 * time.Second) {
		i := slices.IndexFunc(t.jobs, func(w *work) bool { return w.accepted && !w.removed && t.endedAt(w) == nil })
		if i < 0 {
			return
		}
		if t.Now() > limit {
			t.failf("%s does not end", t.jobs[i].ID)
		}
	}
}

// endedAt returns the origin of a job that has ended or, if that is gone, a keeper. Otherwise it returns nil.
func (t *trial) endedAt(w *work) *sim.Host {
	for _, h := range t.members {
		if h != t.gone && (h == w.origin || w.origin == t.gone) && h.Disk.Done(w.ID) {
			return h
		}
	}
	return nil
}

func (t *trial) checkCopies(w *work) {
	if !w.accepted || w.origin.Disk.Job(w.ID) == nil {
		return
	}
	first := t.endedAt(w)
	if first == nil {
		t.failf("%s has not ended", w.ID)
	}
	stored, all := first.Disk.Job(w.ID), job.Span(1, job.Index(w.Total()))
	results := first.Disk.Results(w.ID, all)
	if len(results) != w.Total() && (!w.cancelled || !stored.State.Cancelled) {
		t.failf("%s ended with %d results for %d tasks", w.ID, len(results), w.Total())
	}
	if first != w.origin {
		return // keepers that never met may each have finished it
	}
	same := func(a, b job.Result) bool {
		return a.Attempt == b.Attempt && a.Worker == b.Worker && a.Outcome == b.Outcome
	}
	for _, k := range stored.State.Keepers {
		if h := t.Host(k.ID); h != t.gone && h.Disk.Job(w.ID) != nil && !slices.EqualFunc(h.Disk.Results(w.ID, all), results, same) {
			t.failf("the results of %s at its keeper %s are not the origin's", w.ID, k.ID)
		}
	}
}

func (t *trial) checkManagers() {
	managers := map[overlay.Group]int{}
	var groups []overlay.Group
	for _, h := range t.Hosts {
		if h != t.gone {
			self := h.Node.Self()
			groups = append(groups, self.Path...)
			for _, g := range self.Path[:len(self.Claims)] {
				managers[g]++
			}
		}
	}
	for _, g := range groups {
		if managers[g] != 1 {
			t.failf("the group %s has %d managers", g, managers[g])
		}
	}
}
