package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

// family is a script that naps, with a child and a daemon that do too.
func family(n nap) string {
	return fmt.Sprintf("trap '' TERM; (setsid sleep %s &); sleep %[1]s & sleep %[1]s", n)
}

func TestCancelEndsEveryProcess(t *testing.T) {
	u, nap := newUser(t), newNap()
	u.run("submit", "--shell", family(nap))
	u.awaitSleepers(nap, 3)
	u.run("cancel", "last")
	u.awaitSleepers(nap, 0)
}

func TestTimeLimitEndsEveryProcess(t *testing.T) {
	u, nap := newUser(t), newNap()
	run := u.start("run", "--time-limit", "1s", "--shell", family(nap))
	run.finish(1)
	run.awaitNote("ran past the time limit of 1s")
	u.awaitSleepers(nap, 0)
}

func TestCtrlCCancelsAndRetryGoesOn(t *testing.T) {
	u, nap := newUser(t), newNap()
	run := u.start("run", "--shell", "sleep {}; echo {#}", ":::", "0", string(nap))
	run.read(len("1\n"))
	u.awaitSleepers(nap, 1)
	u.check(run.Process.Signal(os.Interrupt))
	run.finish(130)
	u.awaitSleepers(nap, 0)
	status := u.status()
	if status.State != api.StateCancelled || !strings.HasSuffix(run.stderr(), "grove retry "+string(status.ID)+"\n") {
		t.Errorf("the job is %s, and run said:\n%s", status.State, run.stderr())
	}

	retry := u.start("retry", "last")
	u.wake(nap)
	if got := retry.finish(0); got != "2\n" {
		t.Errorf("retry printed %q", got)
	}
}

func TestCtrlCCancelsWhileTheReaderIsStuck(t *testing.T) {
	u, nap := newUser(t), newNap()
	run := u.start("run", "--shell", "sleep {}; seq 1000000", ":::", "0", string(nap))
	run.read(1)
	u.check(run.Process.Signal(os.Interrupt))
	run.awaitNote("grove retry")
	run.finish(130)
	u.awaitSleepers(nap, 0)
}

func TestLeavingWaitLeavesTheJobRunning(t *testing.T) {
	u, nap := newUser(t), newNap()
	u.run("submit", "--shell", "sleep {}; echo {#}", ":::", "0", string(nap))
	for _, command := range [][]string{{"wait", "last"}, {"logs", "-f", "last"}} {
		wait := u.start(command...)
		wait.read(len("1\n"))
		u.check(wait.Process.Signal(os.Interrupt))
		wait.finish(130)
	}
	u.wake(nap)
	u.run("wait", "last")
}

func TestABrokenPipeCancelsQuietly(t *testing.T) {
	nap := newNap()
	for name, args := range map[string][]string{
		"while printing": {"run", "--array", "1-100000000", "echo", "{}"},
		"while silent":   {"run", "--shell", "sleep {}; echo {#}", ":::", "0", string(nap)},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			run := u.start(args...)
			run.read(len("1\n"))
			u.check(run.stdout.Close())
			run.finish(1)
			if state := u.status().State; state != api.StateCancelled || run.stderr() != "" {
				t.Errorf("the job is %s, and run said %q", state, run.stderr())
			}
		})
	}
}

func TestAHangUpLeavesTheJobRunning(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("hang-ups are ignored here, as under nohup")
	}
	u, nap := newUser(t), newNap()
	run := u.start("run", "--shell", "sleep {}; echo done", ":::", string(nap))
	u.awaitSleepers(nap, 1)
	u.check(run.Process.Signal(syscall.SIGHUP))
	run.finish(-1)
	u.wake(nap)
	if got := u.run("wait", "last"); got != "done\n" {
		t.Errorf("wait printed %q", got)
	}
}
