package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func TestGridOutlivesAWorkerAManagerAndTheOrigin(t *testing.T) {
	t.Parallel()
	machines := eightMachines(t)
	formGrid(machines...)
	checkThreeDeaths(machines)
}

// checkThreeDeaths takes a grid of eightMachines.
func checkThreeDeaths(machines []*machine) {
	alive := slices.Clone(machines)
	// pick returns a live machine, other than one, that manages so many groups.
	pick := func(charges int, not *machine) *machine {
		for _, row := range alive[0].awaitTree(alive...) {
			at := slices.IndexFunc(alive, func(m *machine) bool { return m.name == row.Name })
			if len(row.Manages) == charges && alive[at] != not {
				return alive[at]
			}
		}
		alive[0].Fatalf("no node manages %d groups:\n%s", charges, alive[0].run("nodes"))
		return nil
	}
	origin := pick(0, nil)
	job := origin.hold(160, 1)
	var lost []attempt
	for _, charges := range []int{0, 3} { // a worker, then the manager of a cluster, a site and the grid
		victim := pick(charges, origin)
		lost = append(lost, on(victim, job.advance(2*len(alive)))...)
		victim.kill()
		alive = slices.DeleteFunc(alive, func(m *machine) bool { return m == victim })
	}
	origin.awaitTree(alive...)

	running := job.advance(2 * len(alive))
	lost = append(lost, on(origin, running)...)
	origin.kill()
	job.awaitRunning(len(running) - 2)
	job.release(on(alive[slices.IndexFunc(alive, func(m *machine) bool { return m != origin })], running)...) // these end with nobody to tell
	origin.up()

	job.finishOn(alive...)
	job.checkResults(1)
	job.checkRepeats(lost)
	origin.awaitTree(alive...)
}

func TestGridKeepsNothingOfAKilledNode(t *testing.T) {
	t.Parallel()
	origin, worker, nap := neighbour(t, "origin", 0), neighbour(t, "worker", 2), newNap()
	formGrid(origin, worker)
	origin.run("submit", "--array", "1-2", "--shell", family(nap))
	origin.awaitSleepers(nap, 6)
	worker.kill()
	origin.awaitSleepers(nap, 0)
	origin.awaitTree(origin)
	origin.await("the tasks to be queued again", func() bool { return origin.status().Queued == 2 })

	// A leftover that held the node's lock or port would show in its next start.
	worker.up()
	origin.awaitSleepers(nap, 6)
	if log := worker.node.stderr(); strings.Contains(log, "is taken") {
		t.Errorf("the port was still held: %s", log)
	}
}

func TestGridReconcilesWithAWorkerThatFroze(t *testing.T) {
	t.Parallel()
	origin, frozen, steady := neighbour(t, "origin", 0), neighbour(t, "frozen", 2), neighbour(t, "steady", 2)
	formGrid(origin, frozen, steady)
	job := origin.hold(12, 1)
	stale := on(frozen, job.awaitRunning(4))
	frozen.signal(syscall.SIGSTOP)
	job.finishOn(steady)
	job.checkResults(1)
	job.checkRepeats(stale)
	before := origin.tasks()

	// The worker wakes with one late result, and one task that nobody wants.
	job.release(stale[0])
	frozen.signal(syscall.SIGCONT)
	job.awaitRunning(0)
	origin.awaitTree(origin, frozen, steady)
	job.checkResults(1)
	if after := origin.tasks(); !reflect.DeepEqual(before, after) {
		t.Errorf("the results changed from\n%+v\nto\n%+v", before, after)
	}

	next := origin.hold(4, 1)
	next.awaitRunning(4)
	next.finishOn(frozen, steady)
	next.checkResults(1)
}

func TestGridTakesBackARestartedNodeAndItsResults(t *testing.T) {
	for _, width := range []int{1, 100_000} {
		t.Run(fmt.Sprint("width ", width), func(t *testing.T) {
			t.Parallel()
			origin, worker := neighbour(t, "origin", 0), neighbour(t, "worker", 2)
			formGrid(origin, worker)
			before := origin.tree()
			job := origin.hold(2, width)
			running := job.awaitRunning(2)

			origin.kill()
			job.release(running...)
			worker.await("the tasks to end", func() bool {
				row := worker.row(worker.name)
				return row.State == api.NodeUp && row.Running == 0
			})
			worker.down()
			worker.up()
			worker.kill()
			worker.up()
			origin.up()

			// Nothing more is released, so only the first attempts can end the job.
			job.checkResults(width)
			for _, m := range []*machine{origin, worker} {
				m.awaitTree(origin, worker)
				if after := m.tree(); !slices.EqualFunc(before, after, func(a, b api.Node) bool { return a.ID == b.ID }) {
					t.Errorf("on %s the tree changed from\n%+v\nto\n%+v", m.name, before, after)
				}
			}
		})
	}
}
