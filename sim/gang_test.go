package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

func ranks(n int) func(*job.Manifest) { return func(m *job.Manifest) { m.Ranks = uint32(n) } }

// checkTogether requires that every try of every gang started whole, at about one time.
func (s *story) checkTogether(id job.ID, size int) {
	s.t.Helper()
	tries := map[[2]int][]time.Duration{}
	for _, st := range s.starts {
		if st.job == id {
			key := [2]int{int(st.task.Index-1) / size, int(st.task.Try)}
			tries[key] = append(tries[key], st.at)
		}
	}
	for key, at := range tries {
		if len(at) != size || slices.Max(at)-slices.Min(at) > 200*ms {
			s.t.Errorf("job %s: try %d of gang %d started at %v", id, key[1], key[0], at)
		}
	}
}

func TestRanksStartTogetherInOneCluster(t *testing.T) {
	s := newStory(t, 1, 2, 2, 3, 2).up()
	id := s.submit(4, 1, takes(time.Second), ranks(6))
	s.succeeds(4, id, 1500*ms)
	if s.checkTogether(id, 6); !slices.Equal(s.hostsOf(id), []int{3, 4, 5}) {
		t.Errorf("it ran on %v", s.hostsOf(id))
	}
	s.checkQuiet()
}

func TestGangsOfOneJobRunSideBySide(t *testing.T) {
	s := newStory(t, 1, 1, 2, 2, 2).up()
	id := s.submit(0, 10, takes(10*time.Second), ranks(4))
	s.succeeds(0, id, 52*time.Second)
	s.checkTogether(id, 4)
}

func TestGangsNeverDeadlock(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		s := newStory(t, seed, 2, 1+r.IntN(2), 2, 1+r.IntN(3)).up()
		s.watchRoom()
		slots := len(s.Hosts) * s.Hosts[0].Config.Slots
		origins, sizes := make([]int, 12), make([]int, 12)
		for i := range origins {
			origins[i], sizes[i] = r.IntN(len(s.Hosts)), 1+r.IntN(slots)
			if length := takes(time.Duration(1+r.IntN(3000)) * ms); i%4 == 3 {
				sizes[i] = 1
				s.submit(origins[i], 20, length)
			} else {
				s.submit(origins[i], 1, length, ranks(sizes[i]))
			}
		}
		for i, origin := range origins {
			id := job.ID(fmt.Sprint("j", i))
			s.succeeds(origin, id, 100*time.Second)
			s.checkTogether(id, sizes[i])
		}
		s.checkQuiet()
	}
}

func TestNarrowTasksAndGangsDoNotStarveEachOther(t *testing.T) {
	s := newStory(t, 1, 1, 2, 2, 2).up()
	narrow := s.submit(1, 200, func(_ int, task core.Task) (time.Duration, job.Exit) {
		return time.Second + time.Duration(task.Index%7)*100*ms, job.Exit{Outcome: job.Succeeded}
	})
	s.Run(3 * time.Second)
	s.succeeds(2, s.submit(2, 1, takes(time.Second), ranks(8)), 5*time.Second)
	s.submit(2, 10000, takes(time.Second), ranks(8))
	s.succeeds(1, narrow, 10*time.Minute)
}

func TestGangWaitsForEnoughSlots(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 2).up()
	id := s.submit(0, 1, takes(time.Second), ranks(5))
	s.succeeds(0, s.submit(0, 1, takes(time.Second), ranks(4)), 2*time.Second)
	s.add("s0", "c0", 1).Start()
	s.succeeds(0, id, 12*time.Second)
	s.checkTogether(id, 5)
}

// failing has rank 1 fail in its first tries, while the others would run for an hour.
func failing(tries uint32) behaviour {
	return func(_ int, task core.Task) (time.Duration, job.Exit) {
		switch {
		case task.Try > tries || task.Index == 3:
			return time.Second, job.Exit{Outcome: job.Succeeded}
		case task.Index == 2:
			return 2 * time.Second, job.Exit{Outcome: job.Exited, Code: 1}
		}
		return time.Hour, job.Exit{Outcome: job.Succeeded}
	}
}

func TestGangFailsAndIsRetriedAsOne(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2).up()
	id, origin := s.submit(0, 1, failing(2), ranks(6), func(m *job.Manifest) { m.Retries = 1 }), s.Hosts[0]
	s.ends(0, id, 10*time.Second)
	for i, r := range s.results[id] {
		if want := map[bool]job.Outcome{true: job.Exited, false: job.Abandoned}[i == 2]; r.Outcome != want || r.Attempt.Try != 2 {
			t.Errorf("task %d has outcome %d at try %d", i, r.Outcome, r.Attempt.Try)
		}
	}
	origin.Do(core.Retry{Job: id, Stored: origin.Disk.Job(id)})
	s.Run(10 * ms)
	s.succeeds(0, id, 2*time.Second)
	if s.checkTogether(id, 6); len(s.starts) != 18 {
		t.Errorf("%d ranks started in three tries", len(s.starts))
	}
}

func TestGangRunsAgainWithoutAHostThatIsGone(t *testing.T) {
	for _, killed := range []bool{true, false} {
		s := newStory(t, 1, 1, 1, 4, 2).up()
		id := s.submit(0, 1, takes(time.Minute), ranks(6))
		s.Run(time.Second)
		if victim := s.Hosts[slices.Max(s.hostsOf(id))]; killed {
			victim.Kill()
		} else {
			victim.Stop()
		}
		s.succeeds(0, id, 63*time.Second)
		s.checkTogether(id, 6)
	}
}

func TestRestartedOriginLeavesItsGangRunning(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2)
	s.Hosts[0].Config.Slots = 0
	s.up()
	id := s.submit(0, 1, takes(time.Minute), ranks(4))
	s.Run(time.Second)
	s.Hosts[0].Kill()
	s.Hosts[0].Start()
	if s.succeeds(0, id, time.Minute); len(s.starts) != 4 {
		t.Errorf("%d ranks started", len(s.starts))
	}
}

func TestGangAvoidsNodesThatCannotStartItOrFails(t *testing.T) {
	s := newStory(t, 1, 1, 1, 4, 2).up()
	missing := func(host int, _ core.Task) (time.Duration, job.Exit) {
		if host < 2 {
			return ms, job.Exit{Outcome: job.NotStarted, Reason: "no such program"}
		}
		return time.Second, job.Exit{Outcome: job.Succeeded}
	}
	s.succeeds(0, s.submit(0, 1, missing, ranks(4)), 5*time.Second)
	id := s.submit(0, 3, missing, ranks(5))
	if s.ends(0, id, 10*time.Second); len(s.Hosts[0].Disk.Job(id).Failed) != 15 {
		t.Errorf("failed: %v", s.Hosts[0].Disk.Job(id).Failed)
	}
	s.checkQuiet()
}
