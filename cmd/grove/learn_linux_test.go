package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer/admit"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/sensor"
)

func (u *user) why() (why api.Why) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.run("why", "last", "--json")), &why))
	return why
}

func (u *user) says(want string, args ...string) {
	u.Helper()
	if got := u.run(args...); !strings.Contains(got, want) {
		u.Errorf("grove %s lacks %q:\n%s", args[0], want, got)
	}
}

func TestWhatANodeLearnedOutlivesARestartButNotDamage(t *testing.T) {
	u := newUser(t)
	gate := filepath.Join(u.dir, "gate")
	command := []string{"--array", "1-4", "--shell", "sleep 0.1; until test -e " + gate + "; do sleep 0.05; done"}
	// foresight submits the command, and returns its status while no task can end.
	foresight := func() (status api.Status) {
		u.check(os.RemoveAll(gate))
		u.run(append([]string{"submit"}, command...)...)
		status = u.status()
		u.check(os.WriteFile(gate, nil, 0o600))
		u.run("wait", "last")
		return status
	}
	known := func(when string) {
		s := foresight()
		if e := s.Estimate; e == nil || e.Basis != api.BasisHistory || e.ExpectedSeconds < 0.05 || e.UpperSeconds < e.ExpectedSeconds || s.RemainingSeconds <= 0 {
			t.Errorf("%s: the estimate is %+v, with %v s remaining", when, e, s.RemainingSeconds)
		}
	}
	if s := foresight(); s.Estimate != nil || s.RemainingSeconds != 0 {
		t.Errorf("a first job has the estimate %+v, with %v s remaining", s.Estimate, s.RemainingSeconds)
	}
	known("on a second run")
	u.run("down")
	u.says("from its own tasks", "why", "last")
	known("after a restart")

	u.run("down")
	path := filepath.Join(u.home(), "learned")
	data, err := os.ReadFile(path)
	u.check(err)
	data[len(data)/2] ^= 1
	u.check(os.WriteFile(path, data, 0o600))
	if s := foresight(); s.Estimate != nil {
		t.Errorf("damaged state gave the estimate %+v", s.Estimate)
	}
	if jobs := u.run("jobs"); strings.Count(jobs, "4/4") != 4 {
		t.Errorf("the jobs are:\n%s", jobs)
	}
	u.run("down")
	known("once it is learned again")
	log, err := os.ReadFile(filepath.Join(u.home(), "node.log"))
	if err != nil || strings.Count(string(log), "will be learned again") != 1 {
		t.Errorf("%v: want one warning in %s", err, log)
	}
}

// awaitBehaviour waits until the last job's longest state has the label.
func (u *user) awaitBehaviour(label string) {
	u.Helper()
	u.await("the state "+label, func() bool {
		b := u.status().Behaviour
		return b != nil && b.States[0].Label == label
	})
}

func TestStatusShowsHowAJobBehaves(t *testing.T) {
	u := newUser(t)
	u.run("submit", "--shell", "while :; do :; done")
	u.awaitBehaviour("compute")
	u.run("cancel", "last")
	u.run("down")
	if b := u.status().Behaviour; b == nil || b.Shares.Compute < 0.5 || b.PeakMemory <= 0 || len(b.Transitions) != len(b.States) {
		t.Errorf("after its end, the job's behaviour is %+v", b)
	}
	u.says("peak memory", "status", "last")
}

func TestAutoSlotsRunMoreSleepersThanCores(t *testing.T) {
	u, nap, cores := newUser(t), newNap(), runtime.NumCPU()
	if admit.Most(cores) == cores {
		t.Skip("this machine has as many cores as a node has slots")
	}
	u.env = append(u.env, "GROVE_SLOTS=auto")
	u.run("submit", "--array", fmt.Sprint("1-", 2*cores), "sleep", string(nap))
	m, gauge := machine{user: u}, sensor.NewGauge(func() time.Duration { return 0 })
	review := time.Tick(patience / 4)
	u.await("more tasks and slots than cores", func() bool {
		select {
		case <-review:
			if p, err := gauge.Period(); err != nil || p.IdleCPU < 0.2 || p.MemoryShort {
				t.Skip("this machine has no room for more tasks, so the node is right to add no slot")
			}
		case <-time.After(core.LoadEvery):
		}
		return len(nap.sleepers()) > cores && m.tree()[0].Slots > cores
	})
	u.run("cancel", "last")
	u.await("the slots to fall back", func() bool { return m.tree()[0].Slots == cores })
}

func TestGridExplainsAJobThatRunsElsewhere(t *testing.T) {
	t.Parallel()
	origin, worker, volunteer := neighbour(t, "origin", 0), neighbour(t, "worker", 1), neighbour(t, "volunteer", 1)
	formGrid(origin, worker)
	volunteer.up("--join", origin.invite("--role", "volunteer"))
	origin.awaitTree(origin, worker, volunteer)
	origin.run("submit", "--array", "1-9", "sleep", string(newNap()))
	origin.awaitBehaviour("waiting")

	causes := map[api.Cause]string{}
	for _, o := range origin.why().Obstacles {
		causes[o.Cause] = strings.Join(o.Examples, " ")
	}
	if len(causes) != 3 || causes[api.CauseNoSlots] != "origin" || causes[api.CauseBusy] != "worker" || causes[api.CauseVolunteer] != "volunteer" {
		t.Errorf("the job waits for %v", causes)
	}
	origin.says("submit it with --volunteers", "why", "last")

	origin.run("cancel", "last")
	why := origin.why()
	if len(why.Obstacles) != 0 || len(why.Considered) != 1 {
		t.Fatalf("after its end: %+v", why)
	}
	if o := why.Considered[0]; o.Node != "worker" || o.Within != "cluster" || o.Given < 1 || o.DelaySeconds <= 0 || o.HereSeconds != nil {
		t.Errorf("the worker's offer is %+v", o)
	}
	origin.says("mostly waits", "status", "last")
}

func TestGridGetsNoJobFromAHomeThatJoinsAsAVolunteer(t *testing.T) {
	t.Parallel()
	admin, joiner, nap := neighbour(t, "admin", 2), neighbour(t, "joiner", 1), newNap()
	formGrid(admin)
	joiner.run("submit", "--shell", "sleep {}; echo $GROVE_NODE", ":::", string(nap), "0")
	joiner.refuses("has not ended", "up", "--join", admin.invite("--role", "volunteer"))
	joiner.awaitSleepers(nap, 0)
	wait := joiner.start("wait", "last")
	joiner.wake(nap)
	if got := wait.finish(0); got != "joiner\njoiner\n" {
		t.Errorf("the job ran on %q", got)
	}
	joiner.up()
	admin.awaitTree(admin, joiner)
}
