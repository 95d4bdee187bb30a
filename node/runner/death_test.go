//go:build linux

package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

func TestNoProcessOutlivesItsTask(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		tr := newTree()
		n.start(n.script(guest, tr.script()), 1)
		tr.awaitGrown(t)
		n.Stop(0)
		if ran := n.next(); len(ran.Ended) != 0 || len(ran.Unstarted) != 1 {
			t.Errorf("after Stop: %+v", ran)
		}
		tr.checkGone(t)

		m := n.script(guest, tr.script())
		m.TimeLimit = 100 * time.Millisecond
		if e := n.run(m); e.Outcome != job.TimedOut || e.Elapsed < m.TimeLimit {
			t.Errorf("after %v: %s", e.Elapsed, describeExit(e))
		}
		tr.checkGone(t)

		n.succeed(n.script(guest, tr.script()+" & sleep 0.02"))
		tr.checkGone(t)

		n.start(n.script(guest, tr.script()), 1)
		tr.awaitGrown(t)
		must(t, n.Close())
		tr.checkGone(t)
	})
}

func TestADeadCellLosesOnlyTheRunningTask(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		tr := newTree()
		n.start(n.script(guest, tr.script()), 1, 2)
		tr.awaitGrown(t)
		if ran := n.next(); !slices.Equal(ran.Unstarted, []job.Index{2}) {
			t.Fatalf("at the budget: %+v", ran)
		}
		eventually(t, "the trial cell is gone", func() bool { return len(n.livingCells()) == 1 })
		pid := n.livingCells()[0]
		if n.cells.mode != cell.Namespaced {
			pid = onlyChild(t, pid)
		}
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		if e := n.ended(); e.Outcome != job.Lost || !strings.Contains(e.Reason, "cell died") {
			t.Error(describeExit(e))
		}
		tr.checkGone(t)
		n.succeed(n.command(guest, "/bin/true"))
	})
}

func onlyChild(t *testing.T, pid int) int {
	list, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	if err != nil {
		t.Skip(err)
	}
	child, err := strconv.Atoi(strings.TrimSpace(string(list)))
	must(t, err)
	return child
}

// doomedNode runs a task until it is killed.
func doomedNode(dir, way, script string) error {
	c := confinements[slices.IndexFunc(confinements, func(c confinement) bool { return c.name == way })]
	r, err := New(nodeConfig(dir, c))
	if err != nil {
		return err
	}
	r.Start(core.Start{Job: (&node{}).script(guest, script), Tasks: []core.Task{{Index: 1}}})
	time.Sleep(2 * patience)
	return r.Close()
}

func TestNoTaskOutlivesAKilledNode(t *testing.T) {
	for _, c := range confinements[:2] {
		t.Run(c.name, func(t *testing.T) {
			newNode(t, c) // skips what this system does not grant
			dir, tr := openDir(t), newTree()
			cmd := exec.Command("/proc/self/exe", probeFlag, "node", dir, c.name, tr.script())
			must(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Process.Kill() })
			tr.awaitGrown(t)
			must(t, cmd.Process.Kill())
			_ = cmd.Wait()
			eventually(t, "the task is gone", func() bool { return tr.alive() == 0 })

			cfg := nodeConfig(dir, c)
			annex, _ := os.Readlink(filepath.Join(cfg.Dir, annexLink))
			r, err := New(cfg)
			must(t, err)
			must(t, r.Close())
			left, err := os.ReadDir(cfg.Dir)
			must(t, err)
			if _, err := os.Stat(annex); len(left) > 0 || err == nil {
				t.Errorf("a restart left %v and %q", left, annex)
			}
		})
	}
}
