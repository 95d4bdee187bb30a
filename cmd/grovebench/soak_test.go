package main

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/job"
)

func TestAShortSoakLosesNothing(t *testing.T) {
	needLinux(t)
	stdout, err := grovebench(t, "soak", "--quick", "--for", "2s")
	if want := "400 tasks in 4 jobs: 400 right"; err != nil || !strings.Contains(stdout, want) {
		t.Fatalf("%v; want %q in:\n%s", err, want, stdout)
	}
}

func TestASoakCountsWhatWentWrong(t *testing.T) {
	j := soakJob{tasks: make([]soakTask, 4)}
	for _, i := range []job.Index{1, 2, 2, 3} {
		j.count(&job.Result{Index: i})
	}
	j.tasks[0].flaw = nil // it alone is there at the second reading
	const want = "4 tasks in 1 jobs: 1 right, 1 failed or wrong, 1 with two results, 1 with none"
	if got := j.tally(); got.String() != want || got.check() == nil {
		t.Errorf("got %q and %v", got, got.check())
	}
}

func TestASoakTellsALeakFromWarmingUp(t *testing.T) {
	var uses []use
	for minute := range 20 {
		m := float64(minute)
		uses = append(uses, use{time.Duration(minute) * time.Minute, [...]float64{10 + min(m, 5), 150 + 10*m, 30}})
	}
	if err := judgeUse(io.Discard, uses, 20*time.Minute); err == nil || err.Error() != "goroutines grew from 220 to 320" {
		t.Errorf("got %v", err)
	}
}

func TestAProcessIsFoundUntilItEnds(t *testing.T) {
	needLinux(t)
	child := exec.CommandContext(t.Context(), "sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := strconv.Itoa(child.Process.Pid)
	found := slices.ContainsFunc(descendants(strconv.Itoa(os.Getpid())), func(r relative) bool { return r.pid == pid })
	_, _ = child.Process.Kill(), child.Wait()
	if _, alive := startOf(pid); !found || alive {
		t.Errorf("found while it ran: %v; afterwards: %v", found, alive)
	}
}
