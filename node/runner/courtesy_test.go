//go:build linux

package runner

import (
	"bytes"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
)

// awaitFile returns the path on the host of a file that a running task makes.
func (n *node) awaitFile(name string) string {
	n.t.Helper()
	var found []string
	eventually(n.t, "the task makes "+name, func() bool {
		found, _ = filepath.Glob(n.cells.cellDirs + "/*/work/" + name)
		return len(found) == 1
	})
	return found[0]
}

func (n *node) handedBack() {
	n.t.Helper()
	if ran := n.next(); len(ran.Ended) != 0 || len(ran.Unstarted) != 1 {
		n.t.Fatalf("want one task handed back, got %+v", ran)
	}
}

func TestSuspensionFreezesTheTreeAndItsClock(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		t.Parallel()
		tr := newTree()
		m := n.script(guest, "("+tr.script()+") & touch began; until test -e go; do sleep 0.01; done")
		m.TimeLimit = 2 * time.Second
		began := time.Now()
		n.start(m, 1)
		tr.awaitGrown(t)
		work := filepath.Dir(n.awaitFile("began"))
		for _, suspended := range []bool{true, false, true} {
			n.Suspend(0, suspended)
			eventually(t, "every process has obeyed", func() bool { return tr.stopped() == map[bool]int{true: 3}[suspended] })
		}
		frozen := time.Now()
		writeFile(t, work+"/go", "", 0o644)
		time.Sleep(time.Until(began.Add(m.TimeLimit + m.TimeLimit/10)))
		if len(n.reports) > 0 {
			t.Fatalf("a suspended task ended: %+v", n.next())
		}
		frozenFor := time.Since(frozen)
		n.Suspend(0, false)
		if exit := n.ended(); exit.Outcome != job.Succeeded || exit.Elapsed > time.Since(began)-frozenFor/2 {
			t.Errorf("after %v, of which %v frozen: %s", exit.Elapsed, frozenFor, describeExit(exit))
		}
		tr.checkGone(t)
	})
}

func TestSuspensionEndsWithItsTasks(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		tr := newTree()
		n.start(n.script(guest, tr.script()), 1)
		tr.awaitGrown(t)
		n.Suspend(0, true)
		eventually(t, "the task is frozen", func() bool { return tr.stopped() == 3 })
		n.Stop(0)
		n.handedBack()
		tr.checkGone(t)
		n.Suspend(0, true)
		n.Evict(0)
		n.succeed(n.script(guest, "sleep 0.02"))
	})
}

// wakeForEver spins, with timers that send the process SIGCONT ten times a second.
func wakeForEver() error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGCONT)
	for at := time.Duration(1); at < patience; at += 100 * time.Millisecond {
		event := [16]int32{2: int32(unix.SIGCONT)} // a sigevent
		var timer int32
		if _, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer))); errno != 0 {
			return errno
		}
		when := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
		if _, _, errno := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0); errno != 0 {
			return errno
		}
	}
	err := os.WriteFile("began", nil, 0o644)
	for began := time.Now(); err == nil && time.Since(began) < patience; {
	}
	return err
}

func TestATaskThatWakesItselfIsHandedBack(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		t.Parallel()
		n.start(n.probe(guest, "wake"), 1)
		n.awaitFile("began")
		n.Suspend(0, true)
		n.handedBack()
	}, shareProbe)
}

func (n *node) packed(m *job.Manifest, o job.Output) (paths []string) {
	entries, err := pack.List(bytes.NewReader(n.read(m, o)))
	must(n.t, err)
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return paths
}

func TestAnEvictedTaskResumesFromItsCheckpoint(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		for _, size := range []string{"10", "100K"} { // inline, and in a blob
			// The outer shell dies of the signal, and the inner one saves after that.
			m := n.script(guest, `cd "$GROVE_CHECKPOINT"; test -e deep/step && { echo 2 >> deep/step; touch deep/new; cat deep/step; exit; }
				echo lost; (trap 'sleep 0.05; mkdir deep; echo 1 > deep/step; head -c $1 /dev/zero > big; exit 0' TERM
				touch ../../began; while :; do sleep 0.01; done); :`, size)
			m.Checkpoint = "a/state"
			n.start(m, 1)
			n.awaitFile("began")
			n.Suspend(0, true)
			n.Evict(0)
			exit := n.ended()
			if paths := n.packed(m, exit.Files); exit.Outcome != job.Evicted || !slices.Equal(paths, []string{"a/state/big", "a/state/deep/step"}) {
				t.Fatalf("it left %q: %s", paths, describeExit(exit))
			}
			n.Start(core.Start{Job: m, Tasks: []core.Task{{Index: 1}}, Checkpoints: []core.Checkpoint{{Index: 1, Pack: exit.Files}}})
			exit = n.ended()
			if paths := n.packed(m, exit.Files); exit.Outcome != job.Succeeded || string(exit.Stdout.Inline) != "1\n2\n" || len(paths) != 3 {
				t.Fatalf("it left %q: %s", paths, describeExit(exit))
			}
		}
	})
}

func TestEvictionWithoutACheckpoint(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		tr := newTree()
		for _, script := range []string{`trap 'exit 0' TERM; touch began; sleep 600 & wait`, `trap '' TERM; touch began; ` + tr.script()} {
			m := n.script(guest, script)
			m.Checkpoint = "state"
			n.start(m, 1)
			n.awaitFile("began")
			n.Evict(0)
			n.handedBack()
			tr.checkGone(t)

			m = n.script(guest, `test -w state -a -z "$(ls state)" -a ! -e began`)
			m.Checkpoint = "state"
			if exit := n.run(m); exit.Outcome != job.Succeeded || exit.Files.Size > 0 {
				t.Error(describeExit(exit))
			}
		}
	}, func(cfg *Config) { cfg.grace = 50 * time.Millisecond })
}

func TestACheckpointHoldsOnlyItsFolder(t *testing.T) {
	var forged bytes.Buffer
	must(t, pack.NewWriter(&forged).Add(pack.Entry{Path: "run.sh", Mode: 0o755}, nil))
	n := newNode(t, confinements[0])
	m := n.script(guest, "true")
	m.Checkpoint = "state"
	n.Start(core.Start{Job: m, Tasks: []core.Task{{Index: 1}}, Checkpoints: []core.Checkpoint{{Index: 1, Pack: job.Output{Inline: forged.Bytes()}}}})
	if exit := n.ended(); exit.Outcome != job.NotStarted || !strings.Contains(exit.Reason, "checkpoint") {
		t.Error(describeExit(exit))
	}
}

func TestSuspensionAtAnyMomentLosesNoTask(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		m := n.script(guest, "/bin/true; /bin/true")
		for round := range 20 {
			n.start(m, 1, 2, 3, 4)
			for _, suspended := range []bool{true, false, true, false} {
				time.Sleep(time.Duration(round) * 100 * time.Microsecond)
				n.Suspend(0, suspended)
			}
			for owed := 4; owed > 0; {
				ran := n.next()
				owed -= len(ran.Ended) + len(ran.Unstarted)
				for _, e := range ran.Ended {
					if e.Outcome != job.Succeeded {
						t.Fatal(describeExit(e.Exit))
					}
				}
			}
		}
	})
}
