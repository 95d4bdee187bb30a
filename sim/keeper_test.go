package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
)

// keep gives every host's jobs keepers, as a live node does.
func (s *story) keep() *story {
	for _, h := range s.Hosts {
		h.Config.Keepers = core.Keepers
	}
	return s
}

// copies returns the live hosts, other than its origin, that have a job on disk.
func (s *story) copies(id job.ID) []*sim.Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *sim.Host) bool {
		stored := h.Disk.Job(id)
		return h.Node == nil || stored == nil || stored.Manifest.Origin.ID == h.Config.Self.ID
	})
}

func (s *story) untilSafe(origin int, id job.ID) {
	s.t.Helper()
	s.until("the job is safe", time.Minute, func() bool { return s.Hosts[origin].Disk.Job(id).State.Safe })
}

// checkCopies requires that every keeper of a job has what its origin has.
func (s *story) checkCopies(origin int, id job.ID) {
	s.t.Helper()
	disk := &s.Hosts[origin].Disk
	stored := disk.Job(id)
	all := job.Span(1, job.Index(stored.Manifest.Total()))
	same := func(a, b job.Result) bool {
		return a.Attempt == b.Attempt && a.Worker == b.Worker && a.Outcome == b.Outcome
	}
	for _, k := range stored.State.Keepers {
		if h := s.Host(k.ID); h.Disk.Job(id) != nil && !slices.EqualFunc(h.Disk.Results(id, all), disk.Results(id, all), same) {
			s.t.Errorf("job %s: the results at %s are not the origin's", id, h.Config.Name)
		}
	}
}

func (s *story) endsAtAKeeper(id job.ID, limit time.Duration) {
	s.t.Helper()
	s.until("a keeper has every result", limit, func() bool {
		return slices.ContainsFunc(s.copies(id), func(h *sim.Host) bool {
			stored := h.Disk.Job(id)
			return stored.Succeeded.Len() == stored.Manifest.Total()
		})
	})
}

func withInputs(m *job.Manifest) {
	m.Inputs = job.Inputs{Parts: []job.Part{{Hash: job.Hash{1}, Size: 1e7}}, Own: 1e3}
}

func TestKeepersAreNearAndFar(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).keep().up()
	id := s.submit(1, 100, takes(time.Second))
	s.succeeds(1, id, 10*time.Second)
	s.checkQuiet()
	s.checkCopies(1, id)
	if c := s.copies(id); len(c) != 2 || c[0].Index != 0 || c[1].Index < 4 || !s.Hosts[1].Disk.Job(id).State.Safe {
		t.Errorf("%d hosts have copies", len(c))
	}
}

func TestKeeperCarriesOnWhenTheOriginIsGone(t *testing.T) {
	for _, frozen := range []bool{false, true} {
		s := newStory(t, 1, 2, 2, 2, 2).keep()
		s.Hosts[3].Config.Slots = 0
		s.up()
		id, origin := s.submit(3, 14*20, takes(time.Second), withInputs), s.Hosts[3]
		s.untilSafe(3, id)
		s.Run(5 * time.Second)
		limit := 19 * time.Second
		if origin.Freeze(frozen); frozen {
			limit += 12 * time.Second
		} else {
			origin.Kill()
		}
		s.endsAtAKeeper(id, limit)
		if again := s.reruns(id); again.Len() > 14 {
			t.Errorf("tasks %v ran again", again)
		}
		s.Run(time.Hour)
		ran := len(s.starts)
		origin.Freeze(false)
		origin.Start()
		s.succeeds(3, id, 15*time.Second)
		s.checkQuiet()
		if s.checkCopies(3, id); len(s.starts) > ran && !frozen || len(s.copies(id)) != 2 {
			t.Errorf("%d tasks ran after its return, and %d copies are left", len(s.starts)-ran, len(s.copies(id)))
		}
	}
}

func TestOriginTakesItsJobBack(t *testing.T) {
	s := newStory(t, 1, 2, 1, 3, 2).keep()
	s.Hosts[1].Config.Slots = 0
	s.up()
	id := s.submit(1, 60, takes(10*time.Second))
	s.Run(15 * time.Second)
	s.Hosts[1].Kill()
	s.Run(20 * time.Second)
	s.Hosts[1].Start()
	s.succeeds(1, id, 30*time.Second)
	s.checkQuiet()
	if s.checkCopies(1, id); !s.reruns(id).Empty() {
		t.Errorf("tasks %v ran again", s.reruns(id))
	}
}

func TestJobOutlivesEveryNodeThatFirstHadIt(t *testing.T) {
	s := newStory(t, 1, 2, 2, 3, 1).keep().up()
	id := s.submit(0, 1000, takes(time.Second), withInputs)
	s.untilSafe(0, id)
	for _, h := range append(s.copies(id), s.Hosts[0]) {
		h.Kill()
		s.Run(10 * time.Second)
	}
	s.copies(id)[0].Kill()
	s.endsAtAKeeper(id, 3*time.Minute)
}

func TestARevivedJobGetsNewKeepersThatHearOfItsRemoval(t *testing.T) {
	for _, originGone := range []bool{false, true} {
		s := newStory(t, 1, 1, 1, 6, 1).keep().up()
		origin, id := s.Hosts[0], s.submit(0, 10, takes(time.Second), withInputs)
		s.succeeds(0, id, time.Minute)
		s.checkQuiet()
		ran, keepers, guard := len(s.starts), s.copies(id), origin
		if keepers[0].Kill(); originGone {
			origin.Kill()
			guard = keepers[1]
		}
		s.Run(time.Minute)
		guard.Do(core.Revive{Job: id})
		s.Run(time.Minute)
		whole := slices.DeleteFunc(s.copies(id), func(h *sim.Host) bool { return h.Disk.Job(id).Succeeded.Len() != 10 })
		if len(whole) < core.Keepers || len(s.starts) > ran {
			t.Errorf("%d keepers have the results, and %d tasks ran again", len(whole), len(s.starts)-ran)
		}
		origin.Start()
		keepers[0].Start()
		s.Run(time.Minute)
		origin.Do(core.Dispose{Job: id, Keepers: origin.Disk.Job(id).State.Keepers, Reason: core.Removed})
		if s.Run(time.Hour); len(s.copies(id)) > 0 {
			t.Errorf("%d copies are left after its removal", len(s.copies(id)))
		}
	}
}

func TestLedgersMergeWhenAPartitionHeals(t *testing.T) {
	for _, cut := range []time.Duration{20 * time.Second, time.Hour} {
		s := newStory(t, 1, 2, 1, 4, 1).keep().up()
		id := s.submit(0, 400, takes(time.Second))
		s.Run(5 * time.Second)
		s.Cut(s.Hosts[:4]...)
		s.Run(cut)
		s.Cut()
		s.succeeds(0, id, 2*time.Minute)
		s.Run(time.Hour)
		s.checkQuiet()
		s.checkCopies(0, id)
	}
}

func TestCancellingAtAKeeperStopsTheJob(t *testing.T) {
	for _, gone := range []bool{false, true} {
		s := newStory(t, 1, 1, 1, 5, 2).keep().up()
		id := s.submit(0, 100, takes(time.Hour))
		if s.Run(time.Second); gone {
			s.Hosts[0].Kill()
		}
		s.copies(id)[1].Do(core.Cancel{Job: id})
		s.until("nothing runs", 3*time.Second, func() bool { return s.running == 0 })
		s.Hosts[0].Start()
		s.ends(0, id, time.Second)
		s.checkQuiet()
	}
}

func TestRemovalReachesAKeeperThatWasAway(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2).keep().up()
	id := s.submit(0, 100, takes(time.Minute))
	s.Run(time.Second)
	s.Hosts[2].Kill()
	s.Hosts[0].Do(core.Dispose{Job: id, Reason: core.Removed})
	s.Run(time.Hour)
	s.Hosts[0].Kill()
	s.Hosts[0].Start()
	ran := len(s.starts)
	s.Hosts[2].Start()
	s.checkQuiet()
	if len(s.copies(id)) > 0 || s.Hosts[0].Disk.Job(id) != nil || len(s.starts) > ran {
		t.Errorf("%d copies are left, and %d tasks ran afterwards", len(s.copies(id)), len(s.starts)-ran)
	}
}

func TestJobIsNotSafeWithoutAnotherMember(t *testing.T) {
	s := volunteers(t, 1, 2).keep().up()
	id := s.submit(0, 1, takes(time.Hour), open)
	s.Run(time.Second)
	if got, _ := s.Hosts[0].Node.Safety(id); got != (core.Safety{}) {
		t.Errorf("it is %+v", got)
	}
	h := s.add("s0", "c0", 1)
	h.Config.Keepers = core.Keepers
	h.Start()
	s.untilSafe(0, id)
}
