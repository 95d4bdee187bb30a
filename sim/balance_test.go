package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func TestBurstStaysInItsCluster(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).up()
	for _, length := range []time.Duration{ms, 100 * ms, time.Minute} {
		for origin := range s.Hosts {
			id := s.submit(origin, 4, takes(length))
			s.succeeds(origin, id, 2*length+time.Second)
			for _, h := range s.hostsOf(id) {
				if h/2 != origin/2 {
					t.Errorf("a burst of %v tasks at n%d ran on n%d", length, origin, h)
				}
			}
			s.Run(100 * ms)
		}
	}
}

func TestLongJobUsesEveryNodeAndRunsNothingTwice(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).up()
	id := s.submit(3, 320, takes(time.Second))
	if took := s.succeeds(3, id, time.Minute); took > 21*time.Second {
		t.Errorf("took %v, for an ideal of 20s", took)
	}
	if hosts := s.hostsOf(id); len(hosts) != 8 {
		t.Errorf("ran on %v", hosts)
	}
	if again := s.reruns(id); !again.Empty() {
		t.Errorf("tasks %v ran twice without a fault", again)
	}
	s.checkQuiet()
}

func TestWorkCrossesASlowLinkOnlyIfItFinishesSooner(t *testing.T) {
	for _, c := range []struct {
		tasks  int
		length time.Duration
		want   []int
	}{{10, 20 * ms, []int{0}}, {10, 5 * time.Second, []int{0, 1}}, {2000, 20 * ms, []int{0, 1}}} {
		s := newStory(t, 1, 2, 1, 1, 2)
		s.rtt[overlay.LevelGrid] = 400 * ms
		s.up()
		id := s.submit(0, c.tasks, takes(c.length))
		s.succeeds(0, id, time.Minute)
		if got := s.hostsOf(id); !slices.Equal(got, c.want) {
			t.Errorf("%d tasks of %v ran on %v, want %v", c.tasks, c.length, got, c.want)
		}
	}
}

func TestSlotsDoNotWaitForAFarSupplier(t *testing.T) {
	s := newStory(t, 1, 2, 2, 4, 4)
	s.rtt[overlay.LevelGrid] = 100 * ms
	s.up()
	id := s.submit(0, 2560, takes(time.Second))
	if took := s.succeeds(0, id, time.Minute); took > 42*time.Second {
		t.Errorf("took %v, for an ideal of 40s", took)
	}
}

func TestLongTasksQueuedAsShortOnesAreMovedAgain(t *testing.T) {
	s := newStory(t, 1, 1, 2, 4, 2).up()
	id := s.submit(0, 5016, func(_ int, task core.Task) (time.Duration, job.Exit) {
		if task.Index > 4000 && task.Index <= 4016 {
			return time.Minute, job.Exit{Outcome: job.Succeeded}
		}
		return ms, job.Exit{Outcome: job.Succeeded}
	})
	if took := s.succeeds(0, id, time.Hour); took > 65*time.Second {
		t.Errorf("16 tasks of a minute took %v on 16 slots", took)
	}
	if again := s.reruns(id); !again.Empty() {
		t.Errorf("tasks %v ran twice without a fault", again)
	}
}

func TestHugeJobHoldsUpNoOther(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2)
	s.Hosts[7].Config.Slots = 0
	s.up()
	s.submit(0, job.MaxTasks, takes(time.Second))
	s.Run(10 * time.Second)
	// Half of 14 slots run 140 tasks in 20 s.
	for _, origin := range []int{0, 7} {
		id := s.submit(origin, 140, takes(time.Second))
		if took := s.succeeds(origin, id, time.Hour); took < 14*time.Second || took > 30*time.Second {
			t.Errorf("a job at n%d took %v beside the huge one, for a fair 20s", origin, took)
		}
		s.Run(10 * time.Second)
	}
}

func TestVolunteersGetOnlyJobsThatAreOpenToThem(t *testing.T) {
	s := newStory(t, 1, 1, 2, 2, 1)
	s.Hosts[1].Config.Role, s.Hosts[2].Config.Role = overlay.RoleVolunteer, overlay.RoleVolunteer
	s.up()
	closed := s.submit(0, 40, takes(time.Second))
	s.succeeds(0, closed, time.Minute)
	open := s.submit(0, 40, takes(time.Second), func(m *job.Manifest) { m.Volunteers = true })
	s.succeeds(0, open, time.Minute)
	if a, b := s.hostsOf(closed), s.hostsOf(open); !slices.Equal(a, []int{0, 3}) || len(b) != 4 {
		t.Fatalf("the closed job ran on %v and the open one on %v", a, b)
	}
}

func TestUnconfinedNodeRunsOnlyItsOwnJobs(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 1)
	s.Hosts[1].Config.Confined = false
	s.up()
	theirs := s.submit(0, 10, takes(time.Second))
	s.succeeds(0, theirs, time.Minute)
	own := s.submit(1, 10, takes(time.Second))
	s.succeeds(1, own, time.Minute)
	if a, b := s.hostsOf(theirs), s.hostsOf(own); !slices.Equal(a, []int{0}) || len(b) != 2 {
		t.Fatalf("another node's job ran on %v and its own on %v", a, b)
	}
}

func TestLargeGridIsServedThroughSubletters(t *testing.T) {
	s := newStory(t, 1, 4, 4, 16, 1).up()
	id := s.submit(5, 256*20, takes(5*time.Second))
	s.Run(30 * time.Second)
	if holders := len(s.Hosts[5].Disk.Job(id).State.Holders); holders > 64 || s.running < 250 {
		t.Errorf("%d tasks run, and the origin deals with %d holders", s.running, holders)
	}
	if took := 30*time.Second + s.succeeds(5, id, time.Hour); took > 112*time.Second {
		t.Errorf("took %v, for an ideal of 100s", took)
	}
	if again := s.reruns(id); !again.Empty() {
		t.Errorf("tasks %v ran twice without a fault", again)
	}
	s.checkQuiet()
}
