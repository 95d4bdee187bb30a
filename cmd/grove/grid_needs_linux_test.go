package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func hasObstacle(why api.Why, cause api.Cause, nodes int) bool {
	return slices.ContainsFunc(why.Obstacles, func(o api.Obstacle) bool { return o.Cause == cause && o.Nodes == nodes })
}

// Failure 7. Only the submitter's node can see the program.
func TestANodeThatLacksTheProgramStopsDrawingTheJob(t *testing.T) {
	t.Parallel()
	owner, lacking := neighbour(t, "owner", 1), neighbour(t, "lacking", 2)
	formGrid(owner, lacking)
	owner.write("bin/tool", "#!/bin/sh\nif [ $GROVE_INDEX = 1 ]; then sleep $1; fi; true\n")
	tool, nap := filepath.Join(owner.dir, "bin/tool"), newNap()
	owner.run("submit", "--array", "1-20", tool, string(nap))
	owner.await("why to name the node", func() bool { return hasObstacle(owner.why(), api.CauseBarred, 1) })
	owner.wake(nap)
	owner.run("wait", "last")
	owner.ranOnlyOn("owner")
}

// Failure 7.
func TestATaskThatNoNodeCanStartFails(t *testing.T) {
	t.Parallel()
	desk := deskAndWorkers(t, neighbour(t, "lacking", 2))
	desk.write("bin/tool", "#!/bin/sh\n")
	c := desk.start("run", "--array", "1-6", filepath.Join(desk.dir, "bin/tool"))
	if c.finish(1); !strings.Contains(c.stderr(), "could not start") || !strings.Contains(c.stderr(), "6 tasks failed") {
		t.Errorf("the summary is %q", c.stderr())
	}
}

// Failure 8.
func TestARequestThatNoNodeCanMeet(t *testing.T) {
	t.Parallel()
	small, large := neighbour(t, "small", 1), neighbour(t, "large", 4)
	small.env = append(small.env, "GROVE_LABEL=disk=ssd")
	desk := deskAndWorkers(t, small, large)

	for flag, node := range map[string]string{"--require=disk=ssd": "small", "--cpus=4": "large"} {
		c := desk.start("run", "--array", "1-3", flag, "true")
		if c.finish(0); strings.Contains(c.stderr(), "warning") {
			t.Errorf("%s: %s", flag, c.stderr())
		}
		desk.ranOnlyOn(node)
	}

	c := desk.start("submit", "--require", "disk=ssd", "--cpus", "4", "true")
	if id := c.finish(0); len(strings.Fields(id)) != 1 || !strings.Contains(c.stderr(), "warning") {
		t.Errorf("submit printed %q and %q", id, c.stderr())
	}
	why := desk.why()
	if !hasObstacle(why, api.CauseNoSlots, 1) || !hasObstacle(why, api.CauseLabel, 1) || !hasObstacle(why, api.CauseCPUs, 1) {
		t.Errorf("why counts %+v", why.Obstacles)
	}
}

// Failure 10. The test stands in for the task, which confinement keeps from killing its node.
func TestATaskThatKillsEveryNodeFails(t *testing.T) {
	t.Parallel()
	worker := neighbour(t, "worker", 1)
	desk, nap := deskAndWorkers(t, worker), newNap()
	c := desk.start("run", "sleep", string(nap))
	deaths := 0
	for ; deaths < 10; deaths++ {
		ended := false
		desk.await("another attempt, or the end", func() bool {
			ended = deaths > 0 && desk.status().State.Ended()
			return ended || len(nap.sleepers()) > 0
		})
		if ended {
			break
		}
		desk.await("the origin to hear of the attempt", func() bool { return desk.status().Running == 1 })
		worker.kill()
		desk.awaitSleepers(nap, 0)
		worker.up()
	}
	if deaths < 2 || deaths == 10 {
		t.Fatalf("the job ended after %d deaths, want a few", deaths)
	}
	if c.finish(1); !strings.Contains(c.stderr(), "task 1 on worker: lost") {
		t.Errorf("the summary is %q", c.stderr())
	}
}
