package sim_test

import (
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

// sharing starts one long task that uses a share, and returns the host that runs it.
func sharing(t *testing.T, writable ...string) (*story, job.ID, *sim.Host) {
	s := newStory(t, 1, 1, 1, 4, 1).keep()
	s.Hosts[0].Config.Slots = 0
	for _, h := range s.Hosts {
		h.Config.Traits.Shares, h.Config.Writable = []string{"/scratch"}, writable
	}
	s.up()
	id := s.submit(0, 1, takes(time.Minute), needing(job.Needs{Paths: []string{"/scratch"}}))
	s.Run(21 * time.Second)
	return s, id, s.starts[0].host
}

func TestCutOffWorkerStopsWritingBeforeItsLeaseIsGivenAway(t *testing.T) {
	for name, cut := range map[string]func(*story, *sim.Host){
		"silently":       func(s *story, worker *sim.Host) { s.Cut(worker) },
		"mute":           func(_ *story, worker *sim.Host) { worker.CutOneWay(sim.Mute) },
		"deaf":           func(_ *story, worker *sim.Host) { worker.CutOneWay(sim.Deaf) },
		"links break":    func(s *story, worker *sim.Host) { s.Cut(worker); s.Cut(); s.Cut(worker) },
		"origin is lost": func(s *story, worker *sim.Host) { s.Cut(worker); s.Hosts[0].Kill() },
		"origin restarts": func(s *story, worker *sim.Host) {
			s.Cut(worker)
			s.Hosts[0].Kill()
			s.Hosts[0].Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, id, worker := sharing(t, "/scratch")
			cut(s, worker)
			s.until("it runs again", time.Minute, func() bool { return len(s.starts) > 1 })
			if s.running != 1 {
				t.Errorf("%d attempts write at once", s.running)
			}
			s.Cut()
			s.Hosts[0].Start()
			s.succeeds(0, id, 2*time.Minute)
		})
	}
}

func TestTaskRunsOnIfItsWorkerIsInTouchOrOnlyReads(t *testing.T) {
	s, id, _ := sharing(t, "/scratch")
	if s.succeeds(0, id, time.Minute); len(s.starts) != 1 {
		t.Errorf("%d attempts were made", len(s.starts))
	}
	s, _, worker := sharing(t)
	s.Cut(worker)
	s.until("a second attempt runs beside the first", 15*time.Second, func() bool { return s.running == 2 })
}

func TestLeaseThatComesTooLateStartsNoSecondWriter(t *testing.T) {
	s, id, first := sharing(t, "/scratch")
	var late *sim.Host
	s.Observer.Sent = func(_, to *sim.Host, m overlay.Message) {
		if _, lease := m.(*core.Lease); lease && late == nil {
			late = to
			late.Freeze(true)
		}
	}
	s.Cut(first)
	s.until("it runs again", time.Minute, func() bool { return len(s.starts) > 1 })
	late.Freeze(false)
	if s.succeeds(0, id, 2*time.Minute); len(s.starts) != 2 {
		t.Errorf("%d attempts were made", len(s.starts))
	}
}
