package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
)

func needing(n job.Needs) func(*job.Manifest) { return func(m *job.Manifest) { m.Needs = n } }

// firstStart returns how long after then a job's first task started.
func (s *story) firstStart(id job.ID, then time.Duration) time.Duration {
	return s.starts[slices.IndexFunc(s.starts, func(st start) bool { return st.job == id })].at - then
}

// watchRoom fails the test if a host ever runs more than it has room for.
func (s *story) watchRoom() {
	used := map[*sim.Host][3]int64{}
	change := func(h *sim.Host, m *job.Manifest, by int64) {
		u, has := used[h], h.Config.Traits
		u = [3]int64{u[0] + by*int64(m.Needs.Width()), u[1] + by*int64(m.Needs.Memory), u[2] + by*int64(m.Needs.GPUs)}
		if used[h] = u; u[0] > int64(h.Config.Slots) || u[1] > int64(has.Memory) || u[2] > int64(has.GPUs) {
			s.t.Errorf("at %v: %s runs %v, but has %+v", s.Now(), h.Config.Name, u, has)
		}
	}
	started, stopped := s.Observer.Started, s.Observer.Stopped
	s.Observer.Started = func(h *sim.Host, m *job.Manifest, task core.Task) {
		change(h, m, 1)
		started(h, m, task)
	}
	s.Observer.Stopped = func(h *sim.Host, m *job.Manifest, task core.Task, began time.Duration, ended bool) {
		change(h, m, -1)
		stopped(h, m, task, began, ended)
	}
}

func TestTasksFindTheFewNodesThatMeetTheirNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		needs job.Needs
		give  func(*job.Traits)
		slots int
	}{
		"label":  {job.Needs{Require: []string{"disk=ssd", "disk=nvme"}}, func(t *job.Traits) { t.Labels = []string{"disk=nvme"} }, 8},
		"memory": {job.Needs{Memory: 4 << 30}, func(t *job.Traits) { t.Memory = 9 << 30 }, 4},
		"gpus":   {job.Needs{GPUs: 1}, func(t *job.Traits) { t.GPUs = 1 }, 2},
		"net":    {job.Needs{Net: true}, func(t *job.Traits) { t.Net = true }, 8},
		"share":  {job.Needs{Paths: []string{"/data/set"}}, func(t *job.Traits) { t.Shares = []string{"/data"} }, 8},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, 1, 3, 2, 4, 4)
			s.Hosts[1].Config.Slots = 0
			for _, i := range []int{14, 23} {
				c.give(&s.Hosts[i].Config.Traits)
			}
			s.up().watchRoom()
			id := s.submit(1, 20*c.slots, takes(time.Second), needing(c.needs))
			s.succeeds(1, id, 22*time.Second)
			if hosts := s.hostsOf(id); !slices.Equal(hosts, []int{14, 23}) {
				t.Errorf("it ran on %v", hosts)
			}
			s.checkQuiet()
		})
	}
}

func TestJobWaitsForANodeThatMeetsItsNeeds(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 2).up()
	id := s.submit(0, 2, takes(time.Second), needing(job.Needs{GPUs: 1}))
	s.succeeds(0, s.submit(0, 40, takes(time.Second)), 11*time.Second)
	s.Run(time.Hour)
	late := s.add("far", "c", 2)
	late.Config.Traits.GPUs = 2
	late.Start()
	s.succeeds(0, id, 15*time.Second)
}

func TestGPUTasksLeaveTheOtherSlotsToOthers(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 4)
	s.Hosts[0].Config.Slots, s.Hosts[1].Config.Slots, s.Hosts[2].Config.Traits.GPUs = 0, 0, 1
	s.up().watchRoom()
	gpu := s.submit(0, 30, takes(time.Second), needing(job.Needs{GPUs: 1}))
	s.succeeds(1, s.submit(1, 60, takes(time.Second)), 23*time.Second)
	s.succeeds(0, gpu, 13*time.Second)
}

func TestNarrowTasksNeverStarveAWideOne(t *testing.T) {
	for _, origins := range [][2]int{{2, 2}, {0, 0}, {0, 1}, {2, 0}, {0, 2}} {
		s := newStory(t, 1, 1, 1, 3, 4)
		s.Hosts[0].Config.Slots, s.Hosts[1].Config.Slots = 0, 0
		s.up().watchRoom()
		s.submit(origins[0], 10000, func(_ int, task core.Task) (time.Duration, job.Exit) {
			return time.Second + time.Duration(task.Index%7)*100*ms, job.Exit{Outcome: job.Succeeded}
		})
		s.Run(5 * time.Second)
		s.succeeds(origins[1], s.submit(origins[1], 1, takes(time.Second), needing(job.Needs{CPUs: 4})), 7*time.Second)
	}
}

func TestShortTasksFillTheGapBeforeAWideOne(t *testing.T) {
	for origin := range 2 {
		s := newStory(t, 1, 1, 1, 2, 4)
		s.Hosts[0].Config.Slots = 0
		s.up().watchRoom()
		limited := func(d time.Duration) func(*job.Manifest) { return func(m *job.Manifest) { m.TimeLimit = d } }
		began := s.Now()
		s.submit(origin, 1, takes(time.Minute), limited(2*time.Minute))
		s.Run(time.Second)
		wide := s.submit(origin, 1, takes(time.Second), needing(job.Needs{CPUs: 4}))
		s.Run(time.Second)
		long := s.submit(origin, 3, takes(time.Hour), limited(2*time.Hour), func(m *job.Manifest) { m.Args = []string{"long"} })
		s.succeeds(origin, s.submit(origin, 30, takes(time.Second), limited(2*time.Second)), 12*time.Second)
		s.succeeds(origin, long, 2*time.Hour)
		if at := s.firstStart(wide, began); at > 61*time.Second {
			t.Errorf("from n%d, the wide task started after %v", origin, at)
		}
	}
}

func TestWideTaskLeavesABusyNodeForAnIdleOne(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2)
	s.Hosts[0].Config.Slots = 0
	for i, h := range s.Hosts {
		h.Config.Traits.Labels = []string{"name=" + h.Config.Name}
		s.Hosts[i].Config.Traits.GPUs = 1
	}
	s.up()
	s.submit(0, 1, takes(time.Hour), needing(job.Needs{GPUs: 1, Require: []string{"name=n1"}}))
	s.submit(0, 1, takes(20*time.Second), needing(job.Needs{GPUs: 1, Require: []string{"name=n2"}}))
	s.Run(time.Second)
	s.succeeds(0, s.submit(0, 1, takes(time.Second), needing(job.Needs{GPUs: 1}), func(m *job.Manifest) { m.Args = []string{"other"} }), 35*time.Second)
}

func TestHigherPriorityGoesFirst(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2).up()
	for range 300 {
		s.submit(0, 5, takes(time.Second))
	}
	s.succeeds(0, s.submit(0, 30, takes(time.Second), func(m *job.Manifest) { m.Priority = 1 }), 8*time.Second)
}

func TestHeldJobStartsWithItsNextRevision(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 2).up()
	id, origin := s.submit(0, 8, takes(time.Second), func(m *job.Manifest) { m.Held = true }), s.Hosts[0]
	origin.Kill()
	origin.Start()
	if s.Run(time.Minute); len(s.starts) > 0 {
		t.Fatal("a held job started")
	}
	next := *origin.Disk.Job(id).Manifest
	next.Held, next.Revision = false, 1
	origin.Do(core.Revise{Manifest: &next})
	s.succeeds(0, id, 3*time.Second)
}

func TestNodeWithAFullDiskTakesNothing(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2).up()
	s.Hosts[0].Do(core.Disk{Short: true})
	s.Hosts[1].Do(core.Disk{Short: true})
	id := s.submit(0, 8, takes(time.Second))
	if s.succeeds(0, id, 5*time.Second); !slices.Equal(s.hostsOf(id), []int{2}) {
		t.Errorf("it ran on %v", s.hostsOf(id))
	}
	s.Hosts[0].Do(core.Disk{})
	s.Hosts[1].Do(core.Disk{})
	s.succeeds(0, s.submit(0, 12, takes(time.Second)), 2500*ms)
}

func TestCommonInputCrossesToASiteOnce(t *testing.T) {
	s := newStory(t, 1, 2, 2, 4, 2)
	for _, h := range s.Hosts[:8] {
		h.Config.Slots = 0
	}
	var crossed balancer.Bytes
	s.Observer.Copied = func(from, to *sim.Host, size balancer.Bytes) {
		if from.Config.Path.Site() != to.Config.Path.Site() {
			crossed += size
		}
	}
	s.up()
	for catalog := range byte(2) {
		id := s.submit(1, 64, takes(time.Minute), func(m *job.Manifest) {
			m.Inputs.Parts = []job.Part{{Hash: job.Hash{catalog}}, {Hash: job.Hash{9}, Size: 1e9}}
		})
		if s.succeeds(1, id, 10*time.Minute); crossed != 1e9 || len(s.hostsOf(id)) != 8 {
			t.Errorf("%d bytes crossed, for hosts %v", crossed, s.hostsOf(id))
		}
	}
}
