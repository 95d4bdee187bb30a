package sim_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// playStaying plays a scenario with one method, and requires every task to succeed.
func playStaying(t *testing.T, text, dir, method string, seed uint64) *sim.Outcome {
	t.Helper()
	s, err := scenario.Parse("test", []byte(text), dir)
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Build(seed)
	if err != nil {
		t.Fatal(err)
	}
	out, err := sim.Play(t.Context(), w, sim.Options{Policy: sim.Grove, Seed: seed, Configure: func(c *core.Config) { c.Learners.Stay = method }})
	if err != nil {
		t.Fatal(err)
	}
	if out.Failed > 0 {
		t.Errorf("seed %d, method %s: %d of %d tasks failed", seed, method, out.Failed, out.Tasks)
	}
	return out
}

// checkWaste requires that learning wastes at most a share of the work that ignoring does, over some seeds.
func checkWaste(t *testing.T, share float64, text, dir string, seeds uint64) {
	t.Helper()
	var wasted, response [2]float64
	for seed := range seeds {
		for i, method := range []string{stay.Default, stay.None} {
			out := playStaying(t, text, dir, method, seed+1)
			wasted[i], response[i] = wasted[i]+out.WastedWork, response[i]+out.MeanResponse
			t.Logf("seed %d, %s: %.0f s wasted, %d reruns, response %.0f s", seed+1, method, out.WastedWork, out.Reruns, out.MeanResponse)
		}
	}
	if t.Logf("wasted work %.2f, response %.2f", wasted[0]/wasted[1], response[0]/response[1]); wasted[1] == 0 || wasted[0] > share*wasted[1] {
		t.Errorf("learning wastes %.0f s, and ignoring %.0f s", wasted[0], wasted[1])
	}
}

// helped is a member without slots, and volunteers in two clusters of another site.
func helped(volunteers int, wrong, churn, stream string) string {
	return fmt.Sprintf(`site = [{ name = "lab", cluster = [{ nodes = 1, slots = 0 }] }, { name = "homes", cluster = [{ count = 2, nodes = %d }] }]
volunteers = { nodes = ["homes"], wrong = %q }
churn = { nodes = ["homes"], %s }
stream = [{ origins = ["lab"], arrivals = "poisson", spread = "lognormal(1, 1.2)", %s }]`, volunteers/2, cmp.Or(wrong, "0%"), churn, stream)
}

const comingAndGoing = `up = "lognormal(4min, 6)", down = "exponential(10min)"`

func TestLearningWhoStaysHalvesWastedWork(t *testing.T) {
	// Each machine has a usual length of session, from 2 minutes to 2 hours.
	r, dir, log := rand.New(rand.NewPCG(1, 1)), t.TempDir(), "node,up_seconds,down_seconds\n"
	for machine := range 30 {
		for usual, at := 120*math.Pow(60, float64(machine)/29), 0.0; at < 3*3600; at += usual * r.ExpFloat64() {
			up := at
			at += usual * r.ExpFloat64()
			log += fmt.Sprintf("%d,%.0f,%.0f\n", machine, up, at)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "sessions.csv"), []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	checkWaste(t, 0.5, helped(30, "", `sessions = "sessions.csv"`, `jobs = 50, over = "3h", tasks = 3, work = "3min"`), dir, 2)
}

func TestTasksFinishWhenNoNodeIsSteady(t *testing.T) {
	text := helped(6, "", `up = "uniform(1min, 3min)", down = "1min", until = "3h"`, `jobs = 5, over = "20min", tasks = 3, work = "90s"`)
	if out := playStaying(t, text, "", stay.Default, 1); out.Reruns == 0 || out.Makespan > 2*3600 {
		t.Errorf("the tasks took %.0f s, with %d reruns", out.Makespan, out.Reruns)
	}
}

func TestStayingChangesNothingWithoutChurn(t *testing.T) {
	text := helped(10, "", `share = "0%", `+comingAndGoing, `jobs = 10, over = "10min", tasks = 8, work = "1min"`)
	if with, without := playStaying(t, text, "", stay.Default, 1), playStaying(t, text, "", stay.None, 1); with.Measures != without.Measures {
		t.Errorf("learning gives %+v, and ignoring %+v", with.Measures, without.Measures)
	}
}

func TestOwnersMoveGuestsAndCheckpointsKeepTheirWork(t *testing.T) {
	const text = `site = [{ name = "lab", cluster = [{ nodes = 1, slots = 0 }] }, { name = "homes", cluster = [{ nodes = 6 }] }]
owners = { nodes = ["homes"], load = "100%%", present = "uniform(3min, 5min)", away = "uniform(1min, 9min)" }
stream = [{ origins = ["lab"], tasks = 12, work = "4min", checkpoint = %v }]`
	afresh, resumed := playStaying(t, fmt.Sprintf(text, false), "", stay.Default, 1), playStaying(t, fmt.Sprintf(text, true), "", stay.Default, 1)
	if resumed.Reruns == 0 || afresh.WastedWork < 60 || math.Abs(resumed.WastedWork) > 1 {
		t.Errorf("%d moves waste %.0f s, and %d with checkpoints %.0f s", afresh.Reruns, afresh.WastedWork, resumed.Reruns, resumed.WastedWork)
	}
}

// checkLiesRefused requires that wrong answers get through unchecked, and none with verification.
func checkLiesRefused(t *testing.T, volunteers int, churn, stream, dir string, seeds uint64) {
	t.Helper()
	var unchecked, verified, tasks int
	for seed := range seeds {
		unchecked += playStaying(t, helped(volunteers, "10%", churn, stream), dir, stay.Default, seed+1).WrongAccepted
		out := playStaying(t, helped(volunteers, "10%", churn, stream+", verify = 2"), dir, stay.Default, seed+1)
		verified, tasks = verified+out.WrongAccepted, tasks+out.Tasks
	}
	if t.Logf("of %d tasks, %d have a wrong answer unchecked, and %d verified", tasks, unchecked, verified); unchecked == 0 || verified > 0 {
		t.Fail()
	}
}

func TestVerificationRefusesLiesUnderChurn(t *testing.T) {
	checkLiesRefused(t, 20, comingAndGoing, `jobs = 15, over = "30min", tasks = 8, work = "30s"`, "", 2)
}

func TestSkype(t *testing.T) {
	dir := os.Getenv("GROVE_TRACES")
	if dir == "" {
		t.Skip("GROVE_TRACES names no folder that holds churn/skype-sessions.csv")
	}
	const sessions = `sessions = "churn/skype-sessions.csv"`
	t.Run("real", func(t *testing.T) {
		checkWaste(t, 0.5, helped(60, "", sessions, `jobs = 200, over = "28d", tasks = 5, work = "2h"`), dir, 1)
	})
	// At ten times the speed, a run costs a tenth as much to play.
	const hurried = sessions + ", time_scale = 0.1"
	t.Run("hurried", func(t *testing.T) {
		checkWaste(t, 0.5, helped(60, "", hurried, `jobs = 200, over = "2.8d", tasks = 5, work = "12min"`), dir, 5)
	})
	t.Run("busy", func(t *testing.T) {
		checkWaste(t, 0.75, helped(60, "", hurried, `jobs = 100, over = "2.8d", tasks = 20, work = "12min"`), dir, 1)
	})
	t.Run("lies", func(t *testing.T) {
		checkLiesRefused(t, 60, hurried, `jobs = 50, over = "0.7d", tasks = 5, work = "12min"`, dir, 3)
	})
}
