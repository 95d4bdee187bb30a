package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
)

// runningOn returns the last count tasks that a host started.
func (s *story) runningOn(h *sim.Host, count int) job.Set {
	var set job.Set
	for _, st := range slices.Backward(s.starts) {
		if st.host == h && set.Len() < count {
			set.Insert(st.task.Index)
		}
	}
	return set
}

func TestOnlyADeadWorkersRunningTasksRunAgain(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).up()
	id := s.submit(1, 200, takes(500*ms))
	s.Run(2300 * ms)
	running, died := s.runningOn(s.Hosts[7], 2), s.Now()
	s.Hosts[7].Kill()
	s.succeeds(1, id, time.Minute)
	if again := s.reruns(id); !slices.Equal(again, running) {
		t.Errorf("tasks %v ran again, but %v were running", again, running)
	}
	for _, st := range s.starts {
		if lost := running.Has(st.task.Index) && st.at > died; lost != (st.task.Try == 2) || (lost && st.at > died+2*time.Second) {
			t.Errorf("try %d of task %d started %v after the death", st.task.Try, st.task.Index, st.at-died)
		}
	}
}

func TestJobOutlivesAWorkerAManagerAndItsOrigin(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).up()
	id := s.submit(3, 400, takes(500*ms))
	for _, victim := range []int{7, 0, 3} {
		s.Run(2200 * ms)
		s.Hosts[victim].Kill()
	}
	s.Run(5 * time.Second)
	s.Hosts[3].Start()
	s.succeeds(3, id, time.Minute)
	if again := s.reruns(id); again.Len() > 3*2 {
		t.Errorf("tasks %v ran again, but only six were running on nodes that died", again)
	}
}

func TestRestartedOriginAdoptsWhatItsHoldersRun(t *testing.T) {
	s := newStory(t, 1, 1, 1, 4, 2)
	s.Hosts[0].Config.Slots = 0
	s.up()
	id := s.submit(0, 12, takes(time.Minute))
	s.Run(10 * time.Second)
	s.Hosts[0].Kill()
	s.Run(time.Second)
	s.Hosts[0].Start()
	s.succeeds(0, id, 115*time.Second)
	if again := s.reruns(id); !again.Empty() {
		t.Errorf("tasks %v ran again", again)
	}
}

func TestRestartedWorkerDeliversWhatItHadFinished(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 2)
	s.Hosts[0].Config.Slots = 0
	s.up()
	id := s.submit(0, 2, func(int, core.Task) (time.Duration, job.Exit) {
		return time.Second, job.Exit{Outcome: job.Succeeded, Stdout: job.Output{Size: 1e8, Hash: &job.Hash{1}}}
	})
	s.Run(500 * ms)
	s.Hosts[0].Kill()
	s.Run(2 * time.Second)
	s.Hosts[1].Kill()
	s.Hosts[1].Start()
	s.Run(time.Hour)
	s.Hosts[0].Start()
	s.succeeds(0, id, 10*time.Second)
	if len(s.starts) != 2 {
		t.Errorf("%d attempts were made at two tasks", len(s.starts))
	}
	s.checkQuiet()
}

func TestFrozenWorkerLosesItsLease(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 1).up()
	id := s.submit(0, 3, takes(5*time.Second))
	s.Run(time.Second)
	s.Hosts[2].Freeze(true)
	s.succeeds(0, id, 17*time.Second)
	s.Hosts[2].Freeze(false)
	s.checkQuiet()
}

func TestFrozenManagerIsReplacedWhenItMatters(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 1)
	s.Hosts[2].Config.Slots = 0
	s.up().Hosts[0].Freeze(true)
	s.succeeds(2, s.submit(2, 3, takes(time.Second)), 20*time.Second)
}

func TestShutdownRequeuesWithoutUsingATry(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 1).up()
	id := s.submit(0, 2, takes(10*time.Second))
	s.Run(time.Second)
	s.Hosts[1].Stop()
	s.succeeds(0, id, time.Minute)
	if r := s.results[id][2]; r.Attempt.Try != 1 || r.Node != "n0" {
		t.Errorf("the task ended on %s, at try %d", r.Node, r.Attempt.Try)
	}
}

func TestFailuresUseRetriesAndRetryGoesOnCounting(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 1).up()
	id := s.submit(0, 6, func(_ int, task core.Task) (time.Duration, job.Exit) {
		if task.Try < uint32(task.Index) {
			return time.Second, job.Exit{Outcome: job.Exited, Code: 1}
		}
		return time.Second, job.Exit{Outcome: job.Succeeded}
	}, func(m *job.Manifest) { m.Retries = 2 })
	s.ends(0, id, time.Minute)
	origin := s.Hosts[0]
	if got, want := origin.Disk.Job(id).Failed, []core.Task{{Index: 4, Try: 3}, {Index: 5, Try: 3}, {Index: 6, Try: 3}}; !slices.Equal(got, want) {
		t.Fatalf("failed: %v, want %v", got, want)
	}
	origin.Do(core.Retry{Job: id, Stored: origin.Disk.Job(id)})
	s.Run(10 * ms)
	s.succeeds(0, id, time.Minute)
	if len(s.starts) != 1+2+3+4+5+6 {
		t.Errorf("%d attempts were made, want 21", len(s.starts))
	}
}

func TestCancelStopsEverythingAndRetryRunsTheRest(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 2).up()
	id, origin := s.submit(0, 100, takes(time.Second)), s.Hosts[0]
	s.Run(2500 * ms)
	origin.Do(core.Cancel{Job: id})
	s.until("no task runs", 100*ms, func() bool { return s.running == 0 })
	s.Run(time.Minute)
	stored := origin.Disk.Job(id)
	if !stored.State.Cancelled || stored.Succeeded.Empty() || s.running > 0 {
		t.Fatalf("after cancelling: %+v, with %d running", stored, s.running)
	}
	origin.Do(core.Retry{Job: id, Stored: stored})
	s.Run(10 * ms)
	s.succeeds(0, id, time.Minute)
	if again := s.reruns(id).And(stored.Succeeded); !again.Empty() {
		t.Errorf("tasks %v had succeeded, and ran again", again)
	}
}

func TestTaskThatKillsEveryNodeFails(t *testing.T) {
	s := newStory(t, 1, 1, 1, 9, 1)
	s.Hosts[0].Config.Slots = 0
	s.up()
	id := s.submit(0, 1, func(host int, _ core.Task) (time.Duration, job.Exit) {
		s.At(s.Now()+time.Second, s.Hosts[host].Kill)
		return time.Hour, job.Exit{}
	})
	s.ends(0, id, time.Minute)
	if r := s.results[id][1]; r.Outcome != job.Lost || len(s.starts) != 5 {
		t.Errorf("outcome %d after %d attempts", r.Outcome, len(s.starts))
	}
}

func TestTasksThatCannotStartRunElsewhereOrFail(t *testing.T) {
	missing := func(where func(host int, i job.Index) bool) behaviour {
		return func(host int, task core.Task) (time.Duration, job.Exit) {
			if where(host, task.Index) {
				return ms, job.Exit{Outcome: job.NotStarted, Reason: "no such program"}
			}
			return 100 * ms, job.Exit{Outcome: job.Succeeded}
		}
	}
	s := newStory(t, 1, 2, 1, 2, 2).up()
	s.succeeds(0, s.submit(0, 100, missing(func(host int, _ job.Index) bool { return host != 3 })), time.Minute)
	if len(s.starts) > 100+3*2 {
		t.Errorf("%d attempts: nodes without the program kept drawing tasks", len(s.starts))
	}
	id := s.submit(0, 10000, missing(func(int, job.Index) bool { return true }))
	if s.ends(0, id, 20*time.Second); len(s.Hosts[0].Disk.Job(id).Failed) != 10000 {
		t.Error("tasks that can start nowhere did not all fail")
	}
	id = s.submit(0, 100, missing(func(_ int, i job.Index) bool { return i == 1 }))
	if s.ends(0, id, time.Minute); len(s.Hosts[0].Disk.Job(id).Failed) != 1 {
		t.Errorf("one task cannot start, but these failed: %v", s.Hosts[0].Disk.Job(id).Failed)
	}
}

func TestLostSubletterCostsOnlyItsOwnTasks(t *testing.T) {
	s := newStory(t, 1, 3, 2, 16, 1).up()
	id := s.submit(5, 96*6, takes(20*time.Second))
	s.Run(30 * time.Second)
	killed := 0
	for _, c := range s.Hosts[5].Disk.Job(id).State.Holders {
		if h := s.Host(c.ID); h.Index >= 32 {
			h.Kill()
			killed++
		}
	}
	s.succeeds(5, id, 5*time.Minute)
	if again := s.reruns(id); killed == 0 || again.Len() > killed {
		t.Errorf("%d subletters died, and tasks %v ran again", killed, again)
	}
}

// Failure 7.
func TestANodeThatFailsWhatOthersFinishStopsDrawingTheJob(t *testing.T) {
	failing := func(length time.Duration, where func(host int, i job.Index) bool) behaviour {
		return func(host int, task core.Task) (time.Duration, job.Exit) {
			if where(host, task.Index) {
				return ms, job.Exit{Outcome: job.Exited, Code: 1}
			}
			return length, job.Exit{Outcome: job.Succeeded}
		}
	}
	for _, length := range []time.Duration{100 * ms, time.Minute} {
		for broken := range 4 {
			s := newStory(t, 1, 2, 1, 2, 2).up()
			id := s.submit(0, 600, failing(length, func(host int, _ job.Index) bool { return host == broken }))
			s.Run(5 * time.Second)
			if in, _ := s.Hosts[0].Node.Insight(id); !slices.Contains(in.Barred, s.Hosts[broken].Config.Self.ID) {
				t.Errorf("tasks of %v: node %d is not named", length, broken)
			}
			s.ends(0, id, 150*length)
			if failed := len(s.Hosts[0].Disk.Job(id).Failed); failed > 30 {
				t.Errorf("tasks of %v: node %d failed %d", length, broken, failed)
			}
		}
	}

	// Where the tasks are at fault, every node goes on.
	s := newStory(t, 1, 2, 1, 2, 2).up()
	s.ends(0, s.submit(0, 10000, failing(0, func(int, job.Index) bool { return true })), 10*time.Second)
	s.ends(0, s.submit(0, 800, failing(time.Second, func(_ int, i job.Index) bool { return i <= 100 || i%2 == 0 })), 55*time.Second)
}
