package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
)

func (u *user) statusOf(ref string) (s api.Status) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.run("status", ref, "--json")), &s))
	return s
}

// awaitSafe returns the ID of the last job.
func (m *machine) awaitSafe() string {
	m.Helper()
	m.await("the job to be safe", func() bool { return m.status().Safe })
	return string(m.status().ID)
}

func numbers(total, width int) string {
	var text strings.Builder
	for index := 1; index <= total; index++ {
		fmt.Fprintf(&text, "%*d\n", width, index)
	}
	return text.String()
}

func TestKeepersFinishAJobWhoseOriginIsKilled(t *testing.T) {
	for _, width := range []int{1, 100_000} {
		t.Run(fmt.Sprint("width ", width), func(t *testing.T) {
			t.Parallel()
			admin, origin, a, b := neighbour(t, "admin", 0), neighbour(t, "origin", 0), neighbour(t, "a", 2), neighbour(t, "b", 2)
			formGrid(admin, origin, a, b)
			job := origin.hold(12, width)
			id := origin.awaitSafe()
			if text := admin.run("status", id); !strings.Contains(text, "yes, kept by a and b") && !strings.Contains(text, "yes, kept by b and a") {
				t.Errorf("the status does not name the keepers:\n%s", text)
			}
			wait, logs := admin.start("wait", id), admin.start("logs", "-f", id)
			job.release(job.advance(4)[0])
			// Each has begun to read from the origin. Wide output also leaves it in the middle of a blob.
			waited, logged := wait.read(1), logs.read(1)
			origin.kill()

			admin.await("the job to end", func() bool {
				job.release(job.running()...)
				return admin.statusOf(id).State.Ended()
			})
			want := numbers(12, width)
			if waited += wait.finish(0); !slices.Equal(sortedLines(waited), sortedLines(want)) {
				t.Errorf("wait printed %q and %q", strings.Fields(waited), wait.stderr())
			}
			if logged += logs.finish(0); logged != want {
				t.Errorf("logs -f printed %q and %q", strings.Fields(logged), logs.stderr())
			}

			ran := len(job.seen)
			origin.up()
			job.checkResults(width)
			if job.running(); len(job.seen) != ran {
				t.Errorf("the origin ran tasks again: %+v", job.seen[ran:])
			}
		})
	}
}

func TestAKeeperServesTheInputsAndAnotherNodeOfTheUserGetsTheFiles(t *testing.T) {
	t.Parallel()
	keeper, laptop, desk := neighbour(t, "keeper", 0), neighbour(t, "laptop", 0), neighbour(t, "desk", 2)
	formGrid(keeper)
	token := keeper.invite("--user", "ann", "--uses", "2")
	laptop.up("--join", token)
	laptop.awaitTree(keeper, laptop)
	for _, name := range []string{"all", "one", "two"} {
		laptop.check(os.WriteFile(filepath.Join(laptop.dir, name), []byte(name), 0o600))
	}
	laptop.run("submit", "--name", "pairs", "-o", "*.out", "--shell", "cat all {} > {}.out", ":::", "one", "two")
	laptop.awaitSafe()
	laptop.kill()
	keeper.kill()
	keeper.up()

	desk.up("--join", token)
	desk.awaitTree(keeper, desk)
	desk.run("wait", "pairs")
	keeper.run("get", "pairs", "got")
	for k, name := range []string{"one", "two"} {
		for _, dir := range []string{desk.dir, filepath.Join(keeper.dir, "got", fmt.Sprint(k+1))} {
			if got, err := os.ReadFile(filepath.Join(dir, name+".out")); string(got) != "all"+name {
				t.Errorf("%s.out in %s holds %q (%v)", name, dir, got, err)
			}
		}
	}
	if s := desk.status(); s.Name != "pairs" || !s.Collected || !s.Remote {
		t.Errorf("the user's last job is %+v", s)
	}
}

func TestEveryJobFinishesAfterEveryNodeIsKilledAtOnce(t *testing.T) {
	t.Parallel()
	machines := []*machine{neighbour(t, "a", 2), neighbour(t, "b", 2), neighbour(t, "c", 2)}
	formGrid(machines...)
	var jobs []*heldJob
	for _, m := range machines {
		jobs = append(jobs, m.hold(6, 20_000))
		m.awaitSafe()
	}
	releaseAll := func() {
		for _, job := range jobs {
			job.release(job.running()...)
		}
	}
	releaseAll()
	for _, m := range machines {
		m.signal(syscall.SIGKILL)
	}
	for _, m := range machines {
		m.node.finish(-1)
		m.launch()
	}
	for _, m := range machines {
		m.awaitUp()
	}
	for k, m := range machines {
		m.await("its job to end", func() bool { releaseAll(); return m.status().State.Ended() })
		jobs[k].checkResults(20_000)
	}
}

func TestSubmitSaysWhyAJobIsNotSafe(t *testing.T) {
	t.Parallel()
	a, b := neighbour(t, "a", 0), neighbour(t, "b", 0)
	says := func(want string, flags ...string) {
		t.Helper()
		c := a.start(slices.Concat([]string{"submit"}, flags, []string{"--", "true"})...)
		if c.finish(0); !strings.Contains(c.stderr(), want) {
			t.Errorf("submit said %q, want %q", c.stderr(), want)
		}
	}
	says("in no grid")
	a.up()
	says("no other member")
	b.up("--join", a.invite())
	a.awaitSafe()
	says("held by --after", "--after", "last")
}

// The same job runs three times, twice without its origin from the middle on.
func TestWhatTheLossOfAnOriginCosts(t *testing.T) {
	if !*long {
		t.Skip("a measurement: run it with -long")
	}
	admin, origin := neighbour(t, "admin", 0), neighbour(t, "origin", 0)
	machines := []*machine{admin, origin, neighbour(t, "a", 2), neighbour(t, "b", 2)}
	formGrid(machines...)
	timed := func(midway func()) time.Duration {
		began := time.Now()
		id := strings.TrimSpace(origin.run("submit", "--array", "1-32", "--shell", "sleep 1; echo {}"))
		wait := admin.start("wait", "--keep-order", id)
		time.Sleep(3500 * time.Millisecond)
		if midway(); wait.finish(0) != numbers(32, 1) {
			t.Errorf("the output is not whole: %s", wait.stderr())
		}
		return time.Since(began)
	}
	calm, killed := timed(func() {}), timed(origin.kill)
	origin.up()
	origin.awaitTree(machines...)
	frozen := timed(func() { origin.signal(syscall.SIGSTOP) })
	t.Logf("%v with its origin; %v later if that is killed, and %v if it freezes", calm, killed-calm, frozen-calm)
}
