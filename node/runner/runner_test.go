//go:build linux

package runner

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

func TestOutcomes(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		dir := openDir(t)
		searched := func(args ...string) *job.Manifest {
			m := n.command(own, args...)
			m.Program, m.Path = "", "/missing:"+dir+":/usr/bin:/bin"
			return m
		}
		bare := writeFile(t, filepath.Join(dir, "bare"), "echo bare $1", 0o755)
		writeFile(t, filepath.Join(dir, "echo"), "", 0o644)
		for _, c := range []struct {
			job     *job.Manifest
			outcome job.Outcome
			code    int
			says    string
		}{
			{n.script(guest, "cat; echo fine"), job.Succeeded, 0, "fine"},
			{n.script(guest, "echo bad >&2; exit 7"), job.Exited, 7, "bad"},
			{n.script(guest, "kill -KILL $$"), job.Signalled, 9, ""},
			{n.script(guest, "kill 0"), job.Signalled, 15, ""},
			{n.command(own, bare, "script"), job.Succeeded, 0, "bare script"},
			{searched("bare", "found"), job.Succeeded, 0, "bare found"},
			{searched("echo", "skips what it cannot run"), job.Succeeded, 0, "skips"},
			{searched("no-such-program"), job.Exited, 127, "command not found"},
			{n.command(own, "/no/such/program"), job.NotStarted, 0, "no such file"},
			{n.command(own, dir+"/echo"), job.NotStarted, 0, "is it executable"},
			{n.command(own, writeFile(t, dir+"/orphan", "#!/no/such\n", 0o755)), job.NotStarted, 0, "interpreter"},
			{n.command(guest, bare), job.NotStarted, 0, "only system folders"},
		} {
			e := n.run(c.job)
			said := e.Reason + string(e.Stdout.Inline) + string(e.Stderr.Inline)
			if e.Outcome != c.outcome || e.Code != c.code || !strings.Contains(said, c.says) || e.Started == 0 {
				t.Errorf("%q %q: %s", c.job.Args, c.job.Env, describeExit(e))
			}
		}
	})
}

func TestEnvironmentIsMinimal(t *testing.T) {
	t.Setenv("SECRET", "of the node")
	eachWay(t, func(t *testing.T, n *node) {
		m := n.command(guest, "/usr/bin/env")
		m.Env = []string{"A=1", "GROVE_SITE=mine", "A=2"}
		got := strings.Fields(n.succeed(m))
		for i, v := range got {
			if name := variable(v); name == "HOME" || name == "TMPDIR" {
				got[i] = name
			}
		}
		slices.Sort(got)
		want := "A=2 GROVE_ATTEMPT=3 GROVE_CLUSTER=c1 GROVE_CPUS=1 GROVE_INDEX=1 GROVE_JOB=job1 GROVE_NODE=n1 GROVE_SITE=mine HOME OMP_NUM_THREADS=1 PATH=/usr/bin:/bin TMPDIR"
		if strings.Join(got, " ") != want {
			t.Errorf("environment: %q", got)
		}
	})
}

func TestArgumentsArriveUnchanged(t *testing.T) {
	values := []string{`it's "quoted"`, "two  spaces", "new\nline", "-n", "\xff\xfe", "{print $1}", "", "$HOME;*"}
	eachWay(t, func(t *testing.T, n *node) {
		m := n.command(guest, "/usr/bin/printf", "%s", "{}")
		m.Axes = []job.Axis{{List: values}}
		for i, want := range values {
			n.start(m, job.Index(i+1))
			if got := string(n.ended().Stdout.Inline); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestEachAttemptStartsAfresh(t *testing.T) {
	const check = `for d in . "$HOME" "$TMPDIR" $1; do ls -A "$d"; stat -c %a "$d"; done | sort -u`
	eachWay(t, func(t *testing.T, n *node) {
		shm := ""
		if n.cells.mode == cell.Namespaced {
			shm = "/dev/shm"
		}
		for _, mess := range []string{
			`for d in . "$HOME" "$TMPDIR" $1; do echo x > "$d/.left"; done`,
			`mkdir -p a/b; touch a/b/c; ln -s /usr link; mkfifo pipe; chmod 0 a/b a`,
			`touch left; chmod 0 . "$HOME"`,
			`chmod 777 . "$TMPDIR"`,
			// The folders have been still for long enough to be trusted by their change time.
			`sleep 0.05`, `touch late`,
		} {
			n.succeed(n.script(guest, "set -e;"+mess, shm))
			if got := n.succeed(n.script(guest, check, shm)); got != "700\n" {
				t.Errorf("after %s:\n%s", mess, got)
			}
		}
	})
}

func TestBudgetHandsBackWhatWaitsBehindALongTask(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		n.start(n.script(guest, "sleep 600"), 4, 5, 6)
		if ran := n.next(); len(ran.Ended) != 0 || !slices.Equal(ran.Unstarted, []job.Index{5, 6}) {
			t.Fatalf("at the budget: %+v", ran)
		}
		n.Stop(0)
		if ran := n.next(); len(ran.Ended) != 0 || !slices.Equal(ran.Unstarted, []job.Index{4}) {
			t.Fatalf("after Stop: %+v", ran)
		}
		n.Stop(0)
		n.Stop(1)
		n.succeed(n.script(guest, "sleep 0.02"))
	})
}

func TestEveryTaskIsReportedOnce(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		m := n.command(guest, "/bin/echo", "{}")
		m.Axes = []job.Axis{{First: 1, Step: 1, Count: 9}}
		property.Check(t, func(t *rapid.T) {
			owed := []job.Index{1, 2, 3, 4, 5, 6, 7, 8, 9}[:rapid.IntRange(1, 9).Draw(t, "tasks")]
			n.start(m, owed...)
			stop := rapid.Bool().Draw(t, "stop")
			if stop {
				time.Sleep(time.Duration(rapid.IntRange(0, 3000).Draw(t, "µs")) * time.Microsecond)
				n.Stop(0)
			}
			var seen []job.Index
			for len(seen) < len(owed) {
				ran := n.next()
				seen = append(seen, ran.Unstarted...)
				for _, e := range ran.Ended {
					if seen = append(seen, e.Index); string(e.Stdout.Inline) != string(rune('0'+e.Index))+"\n" {
						t.Fatalf("task %d: %s", e.Index, describeExit(e.Exit))
					}
				}
				if !stop && slices.Contains(ran.Unstarted, 1) {
					t.Fatal("an earlier Stop reached this run")
				}
			}
			if slices.Sort(seen); !slices.Equal(seen, owed) {
				t.Fatalf("reported %v of %v", seen, owed)
			}
		})
	})
}

func TestIdleCellsExit(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		for range 2 {
			n.succeed(n.script(own, "touch left"))
			eventually(t, "the cell and its folder are gone", func() bool {
				left, _ := filepath.Glob(n.cells.cellDirs + "/cell-*")
				return len(n.livingCells())+len(left) == 0
			})
		}
	}, func(c *Config) { c.linger = 10 * time.Millisecond })
}

func TestCPUCountsRunningTasks(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		want := n.CPU() + 100*time.Millisecond
		n.start(n.script(guest, "(while :; do :; done)"), 1)
		eventually(t, "the running task is counted", func() bool { return n.CPU() > want })
		n.Stop(0)
		n.next()
		must(t, n.Close())
		if n.cells.meter.gone < want-2*10*time.Millisecond {
			t.Errorf("%v left of %v once the cell was gone", n.cells.meter.gone, want)
		}
	})
}

func TestOnlyGuestsOfAnOwnedMachineRunAtIdlePriority(t *testing.T) {
	const idle, normal = "3 5", "2 0" // the I/O class and the policy, after a try at raising both
	for _, dedicated := range []bool{false, true} {
		eachWay(t, func(t *testing.T, n *node) {
			if got := n.succeed(n.probe(own, "raise-priority")); got != normal {
				t.Errorf("an own task has %q", got)
			}
			if got := n.succeed(n.probe(guest, "raise-priority")); got != map[bool]string{false: idle, true: normal}[dedicated] {
				t.Errorf("dedicated %v: a guest has %q", dedicated, got)
			}
		}, shareProbe, func(c *Config) { c.Dedicated = dedicated })
	}
}

func TestWithoutConfinementOnlyOwnJobsRun(t *testing.T) {
	n := newNode(t, confinement{mode: cell.Unconfined, maxLandlock: 1})
	if n.Confined() {
		t.Error("claims to confine")
	}
	if e := n.run(n.command(guest, "/bin/true")); e.Outcome != job.NotStarted {
		t.Errorf("guest: %s", describeExit(e))
	}
	n.succeed(n.script(own, `mv "$PWD" "$PWD.old"; mkdir "$PWD"; touch left`))
	if got := n.succeed(n.script(own, "ls -A")); got != "" {
		t.Errorf("found %q", got)
	}
	tr := newTree()
	n.Start(core.Start{Slot: 1, Job: n.script(own, tr.script()), Tasks: []core.Task{{Index: 1}}})
	tr.awaitGrown(t)
	n.Stop(1)
	if ran := n.next(); ran.Slot != 1 {
		t.Errorf("%+v", ran)
	}
	tr.checkGone(t)
}
