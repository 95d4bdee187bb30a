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

func TestWorkerThatMissedTheTakeoverLetsItsResultsGo(t *testing.T) {
	s := newStory(t, 1, 1, 1, 5, 1).keep().up()
	id := s.submit(0, 5, takes(3*time.Second))
	s.Run(time.Second)
	copies := s.copies(id)
	worker := s.Hosts[1+slices.IndexFunc(s.Hosts[1:], func(h *sim.Host) bool { return !slices.Contains(copies, h) })]
	s.Cut(worker)
	s.Run(time.Minute)
	s.Hosts[0].Kill()
	if worker.Kill(); worker.Disk.Parcels() == 0 {
		t.Fatal("the worker has no results")
	}
	s.Cut()
	worker.Start()
	s.until("the worker has let them go", 5*time.Minute, func() bool { return worker.Disk.Parcels() == 0 && !worker.Node.Busy() })
}

func TestRemovalReachesAKeeperThatTheOriginNeverKnew(t *testing.T) {
	s := newStory(t, 1, 1, 1, 5, 1).keep().up()
	id := s.submit(0, 5, takes(24*time.Hour))
	s.untilSafe(0, id)
	known := s.copies(id)
	s.Cut(s.Hosts[0])
	s.Run(time.Minute)
	s.Hosts[0].Do(core.Dispose{Job: id, Reason: core.Removed})
	for _, h := range known {
		h.Kill()
	}
	if s.Run(time.Minute); len(s.copies(id)) == 0 {
		t.Fatal("no new keeper carries the job on")
	}
	s.Hosts[0].Kill()
	s.Cut()
	s.Hosts[0].Start()
	s.until("the job is gone", 5*time.Minute, func() bool { return len(s.copies(id)) == 0 && s.running == 0 })
}

func TestKeeperFetchesLargeOutputsOnce(t *testing.T) {
	const tasks, size = 8, 1e9
	s := newStory(t, 1, 1, 1, 2, tasks).keep()
	s.Hosts[1].Config.Slots = 0
	var copied float64
	s.Observer.Copied = func(_, _ *sim.Host, bytes balancer.Bytes) { copied += float64(bytes) }
	id := s.up().submit(0, tasks, func(_ int, task core.Task) (time.Duration, job.Exit) {
		return time.Second, job.Exit{Outcome: job.Succeeded, Files: job.Output{Size: size, Hash: &job.Hash{byte(task.Index)}}}
	})
	if s.endsAtAKeeper(id, 10*time.Minute); copied != tasks*size {
		t.Errorf("%g bytes were copied", copied)
	}
}

func TestFlakyTasksGetNoNodeShunned(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 1).up()
	id := s.submit(0, 60, func(_ int, task core.Task) (time.Duration, job.Exit) {
		if task.Try == 1 {
			return time.Second, job.Exit{Outcome: job.Exited, Code: 1}
		}
		return time.Second, job.Exit{Outcome: job.Succeeded}
	}, func(m *job.Manifest) { m.Verify = 2 })
	s.succeeds(0, id, 10*time.Minute)
}
