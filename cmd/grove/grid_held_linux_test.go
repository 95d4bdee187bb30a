package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A heldJob's tasks each nap until the test releases them, and then print their
// index. So the test sees every attempt as a process, whatever the nodes say, and
// a fault strikes at a known point however slow the machine is.
type heldJob struct {
	origin   *machine
	nap      nap
	total    int
	seen     []attempt
	released []attempt
}

type attempt struct {
	pid, index int
	node       string
}

// hold submits a job whose tasks pad their output to a width.
func (m *machine) hold(tasks, width int) *heldJob {
	m.Helper()
	j := &heldJob{origin: m, nap: newNap(), total: tasks}
	m.run("submit", "--array", fmt.Sprint("1-", tasks), "--shell", fmt.Sprintf(`sleep %s & wait; printf '%%%ds\n' {}`, j.nap, width))
	return j
}

// running returns the attempts that wait to be released.
func (j *heldJob) running() (attempts []attempt) {
	for _, pid := range j.nap.sleepers() {
		a := attempt{pid: pid}
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // it may have just ended
		for variable := range strings.SplitSeq(string(environ), "\x00") {
			switch name, value, _ := strings.Cut(variable, "="); name {
			case "GROVE_INDEX":
				a.index, _ = strconv.Atoi(value)
			case "GROVE_NODE":
				a.node = value
			}
		}
		if a.index == 0 || a.node == "" || slices.Contains(j.released, a) {
			continue
		}
		attempts = append(attempts, a)
		if !slices.Contains(j.seen, a) {
			j.seen = append(j.seen, a)
		}
	}
	return attempts
}

func (j *heldJob) awaitRunning(count int) (attempts []attempt) {
	j.origin.Helper()
	if !comesTrue(func() bool { attempts = j.running(); return len(attempts) == count }) {
		j.origin.Fatalf("want %d running tasks, have %d: %+v", count, len(attempts), attempts)
	}
	return attempts
}

func on(m *machine, attempts []attempt) []attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool { return a.node != m.name })
}

func (j *heldJob) release(attempts ...attempt) {
	for _, a := range attempts {
		_ = syscall.Kill(a.pid, syscall.SIGKILL) // its node may have stopped it first
		j.released = append(j.released, a)
	}
}

// advance lets the running tasks end, and waits until the origin has their
// results and as many others have started.
func (j *heldJob) advance(slots int) []attempt {
	j.origin.Helper()
	j.release(j.awaitRunning(slots)...)
	j.origin.await("the released tasks' results", func() bool { return j.origin.status().Succeeded == len(j.released) })
	return j.awaitRunning(slots)
}

// finishOn releases what runs on the machines until the job ends.
func (j *heldJob) finishOn(machines ...*machine) {
	j.origin.Helper()
	j.origin.await("the job to end", func() bool {
		running := j.running()
		for _, m := range machines {
			j.release(on(m, running)...)
		}
		return j.origin.status().State.Ended()
	})
}

// checkResults wants one success for each task, and its output once.
func (j *heldJob) checkResults(width int) {
	j.origin.Helper()
	var want strings.Builder
	for index := 1; index <= j.total; index++ {
		fmt.Fprintf(&want, "%*d\n", width, index)
	}
	// Arrival order would show a second result, which index order could hide.
	if got := j.origin.run("wait", "last"); !slices.Equal(sortedLines(got), sortedLines(want.String())) {
		j.origin.Errorf("the job printed %d bytes, want %d: %q", len(got), want.Len(), strings.Fields(got))
	}
	status, shared := j.origin.status(), 0
	for _, share := range status.Nodes {
		shared += share.Tasks
	}
	if status.Succeeded != j.total || status.Total != j.total || shared != j.total {
		j.origin.Errorf("want %d successes: %+v", j.total, status)
	}
}

// checkRepeats wants each task to have run once, and once more for each of its
// attempts that was lost.
func (j *heldJob) checkRepeats(lost []attempt) {
	j.origin.Helper()
	for index := 1; index <= j.total; index++ {
		other := func(a attempt) bool { return a.index != index }
		ran, died := slices.DeleteFunc(slices.Clone(j.seen), other), slices.DeleteFunc(slices.Clone(lost), other)
		if len(ran) != 1+len(died) {
			j.origin.Errorf("task %d ran as %+v, and lost %+v", index, ran, died)
		}
	}
}
