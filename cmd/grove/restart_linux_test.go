package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCommandsRaceToStartOneNode(t *testing.T) {
	u := newUser(t)
	var runs []*typed
	for n := range 6 {
		runs = append(runs, u.start("run", "echo", fmt.Sprint(n)))
	}
	for n, run := range runs {
		if got := run.finish(0); got != fmt.Sprintln(n) {
			t.Errorf("run %d printed %q", n, got)
		}
	}
	log, err := os.ReadFile(filepath.Join(u.home(), "node.log"))
	if err != nil || strings.Contains(string(log), "already running") {
		t.Errorf("%v: %s", err, log)
	}
}

func TestTheBackgroundNodeKeepsNoDescriptorOfItsStarter(t *testing.T) {
	u := newUser(t)
	r, w, err := os.Pipe()
	u.check(err)
	defer func() { _ = r.Close() }()
	jobs := u.command("jobs")
	jobs.ExtraFiles = []*os.File{w}
	u.check(jobs.Run())
	u.check(w.Close())
	_, err = io.ReadAll(r)
	u.check(err)
	u.run("nodes") // the pipe closed while the node was running
}

func TestABackgroundNodeThatCannotStartSaysWhy(t *testing.T) {
	u := newUser(t)
	u.check(os.MkdirAll(u.home(), 0o700))
	u.check(os.WriteFile(filepath.Join(u.home(), "ledger.db"), []byte("not a ledger"), 0o600))
	run := u.start("run", "true")
	run.finish(3)
	run.awaitNote("ledger.db")
}

// Task 21 naps, so that the node is sure to die with some results printed and some to come.
func napping(n nap) []string {
	return []string{"--array", "1-60", "--shell", fmt.Sprintf("test {}.$GROVE_NODE != 21.first || sleep %s; echo {}", n)}
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestFollowersWaitForAForegroundNode(t *testing.T) {
	u, nap := newUser(t), newNap()
	u.start("up", "--name", "first").awaitNote("is up")
	u.run(append([]string{"submit"}, napping(nap)...)...)
	followers := []*typed{u.start("wait", "last"), u.start("wait", "-k", "last"), u.start("logs", "-f", "last")}
	var before []string
	for _, f := range followers {
		before = append(before, f.read(len(counting(1, 20))))
	}
	u.awaitSleepers(nap, 1)
	u.killNode()
	for _, f := range followers {
		f.awaitNote("Waiting for it")
	}
	u.start("up", "--name", "second")
	for k, f := range followers {
		got, want := before[k]+f.finish(0), counting(1, 60)
		if inOrder := k > 0; !slices.Equal(sortedLines(got), sortedLines(want)) || inOrder && got != want {
			t.Errorf("%q printed %q", f.Args, got)
		}
	}
}

func TestRunGoesOnWhenUpTakesOver(t *testing.T) {
	u, nap := newUser(t), newNap()
	u.env = append(u.env, "GROVE_NAME=first")
	run := u.start(append([]string{"run", "-k"}, napping(nap)...)...)
	before := run.read(len(counting(1, 20)))
	u.start("up", "--name", "second")
	if got := before + run.finish(0); got != counting(1, 60) {
		t.Errorf("run printed %q", got)
	}
}

func TestRunRestartsABackgroundNodeInMidOutput(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "-k", "seq", ":::", "1000000", "3")
	before := run.read(100_000)
	u.killNode()
	if got, want := before+run.finish(0), counting(1, 1_000_000)+counting(1, 3); got != want {
		t.Errorf("run printed %d bytes, want %d", len(got), len(want))
	}
	run.awaitNote("starting it again")
}

func TestRunLeavesABackgroundNodeDownThatWasStoppedOnPurpose(t *testing.T) {
	u, nap := newUser(t), newNap()
	run := u.start("run", "--shell", "sleep {}; echo done", ":::", string(nap))
	u.awaitSleepers(nap, 1)
	u.run("down")
	run.finish(3)
	run.awaitNote("`grove down` has stopped the node")
	u.start("nodes").finish(3)
	u.awaitSleepers(nap, 0)

	wait := u.start("wait", "last")
	u.wake(nap)
	if got := wait.finish(0); got != "done\n" {
		t.Errorf("wait printed %q", got)
	}
}
