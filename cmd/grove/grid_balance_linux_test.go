package main

import (
	"strings"
	"testing"
)

func TestGridBalancesLocalFirst(t *testing.T) {
	t.Parallel()
	machines := eightMachines(t)
	formGrid(machines...)
	checkLocalFirst(machines)
}

// checkLocalFirst takes a grid of eightMachines.
func checkLocalFirst(machines []*machine) {
	for _, at := range []int{0, 7} { // the grid's creator, and a node of the other site
		origin, mate := machines[at], machines[at^1]
		burst := origin.hold(4, 1)
		if running := burst.awaitRunning(4); len(on(origin, running)) != 2 || len(on(mate, running)) != 2 {
			origin.Errorf("a burst from %s left its cluster: %+v", origin.name, running)
		}
		burst.finishOn(machines...)
		burst.checkResults(1)
		burst.checkRepeats(nil)
	}

	origin := machines[2]
	long := origin.hold(64, 1)
	running := long.awaitRunning(16)
	for _, m := range machines {
		if len(on(m, running)) != 2 {
			m.Errorf("%s should run 2 of %+v", m.name, running)
		}
	}
	long.finishOn(machines...)
	long.checkResults(1)
	long.checkRepeats(nil)
	if status := origin.status(); len(status.Nodes) != 8 || len(status.Clusters) != 4 {
		origin.Errorf("the long job ran on %+v", status.Nodes)
	}
}

func TestGridBringsLargeOutputFromAnotherSite(t *testing.T) {
	t.Parallel()
	origin, worker := neighbour(t, "origin", 0), newMachine(t, "worker", "far", "rack", 2)
	formGrid(origin, worker)
	run := origin.start("run", "-k", "--shell", `seq {}; printf '\0\377'; seq 5000 >&2`, ":::", "3000000", "2")
	want := counting(1, 3_000_000) + "\x00\xff" + counting(1, 2) + "\x00\xff"
	if got := run.finish(0); got != want || !strings.HasPrefix(run.stderr(), strings.Repeat(counting(1, 5000), 2)) {
		t.Errorf("run printed %d and %d bytes, want %d on stdout", len(got), len(run.stderr()), len(want))
	}
	worker.kill()
	if got := origin.run("logs", "last"); got != want {
		t.Errorf("without the worker, logs printed %d bytes, want %d", len(got), len(want))
	}
}
