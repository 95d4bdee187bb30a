package baseline

import (
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

const small = `
[nodes]
speed = "uniform(1, 3)"
slots = "choice(1, 2)"

[[site]]
count = 3
cluster = [{ name = "a", nodes = 4 }, { name = "b", nodes = 3 }]

[links.grid]
rtt = "uniform(20ms, 80ms)"
bandwidth = "1Gbit"

[owners]
share = "30%"
present = "exponential(20s)"
load = "uniform(20%, 95%)"
away = "exponential(40s)"

[[stream]]
jobs = 30
over = "60s"
arrivals = "poisson"
origins = 8
tasks = "uniform(1, 40)"
work = "loguniform(50ms, 10s)"
spread = "uniform(0.5, 1.5)"
shared_input = "1MB"
task_input = "10kB"
`

const churn = `
[churn]
up = "exponential(30s)"
down = "exponential(10s)"
`

func play(t *testing.T, name, text string, seed uint64, faults ...scenario.Fault) sim.Measures {
	t.Helper()
	policy, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("small.toml", []byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Build(seed)
	if err != nil {
		t.Fatal(err)
	}
	w.Faults = append(w.Faults, faults...)
	out, err := sim.Play(t.Context(), w, sim.Options{Policy: policy, Seed: seed})
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	if len(out.Responses) != out.Tasks || out.Failed > 0 {
		t.Fatalf("seed %d: of %d tasks, %d have a result and %d failed", seed, out.Tasks, len(out.Responses), out.Failed)
	}
	return out.Measures
}

func eachBaseline(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range Names()[1:] {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func TestNamed(t *testing.T) {
	if p, err := Named(Names()[0]); err != nil || p.Name != "grove" || p.New != nil {
		t.Errorf("the first policy is %+v, %v; want Grove's own", p, err)
	}
	if _, err := Named("best"); err == nil || !strings.Contains(err.Error(), `"best"`) || !strings.Contains(err.Error(), "steal") {
		t.Errorf("got %v; want an error that names the mistake and the choices", err)
	}
}

func TestEveryPolicyBalances(t *testing.T) {
	none, ideal := play(t, "none", small, 1), play(t, "ideal", small, 1)
	if none.Migrations != (sim.Migrations{}) || none.WANBytes != 0 {
		t.Errorf("none moved tasks: %+v", none)
	}
	eachBaseline(t, func(t *testing.T, name string) {
		got := play(t, name, small, 1).MeanResponse
		if name != "none" && (got >= none.MeanResponse || got < 0.9*ideal.MeanResponse) {
			t.Errorf("mean response is %.2f s; want it between ideal's %.2f s and none's %.2f s", got, ideal.MeanResponse, none.MeanResponse)
		}
	})
}

func TestChurnLosesNothingAndReplaysExactly(t *testing.T) {
	eachBaseline(t, func(t *testing.T, name string) {
		for seed := range uint64(3) {
			if first, again := play(t, name, small+churn, seed), play(t, name, small+churn, seed); first != again {
				t.Errorf("seed %d gave\n%+v\nand then\n%+v", seed, first, again)
			}
		}
	})
}

// Each site is struck in turn, so origins, managers and central's master all are.
func TestEveryPolicyOutlivesFaults(t *testing.T) {
	kinds := [][2]scenario.FaultKind{{scenario.Kill, scenario.Start}, {scenario.Stop, scenario.Start}, {scenario.Freeze, scenario.Thaw}, {scenario.Cut, scenario.Heal}}
	eachBaseline(t, func(t *testing.T, name string) {
		for seed, kind := range kinds {
			for first := 0; first < 21; first += 7 {
				site := []int{first, first + 1, first + 2, first + 3, first + 4, first + 5, first + 6}
				for _, end := range []time.Duration{25 * time.Second, 75 * time.Second} {
					play(t, name, small, uint64(seed),
						scenario.Fault{At: 20 * time.Second, Kind: kind[0], Nodes: site},
						scenario.Fault{At: end, Kind: kind[1], Nodes: site})
				}
			}
		}
	})
}

// An origin may run its own jobs however busy its owner is, so they end even then.
func TestEveryPolicyFinishesOnOneNode(t *testing.T) {
	const alone = `
[[site]]
cluster = [{ nodes = 1 }]

[[stream]]
start = "1min"
tasks = 5
work = "1s"
`
	const owner = `
[owners]
share = "100%"
present = "1000h"
load = "95%"
away = "1ms"
`
	eachBaseline(t, func(t *testing.T, name string) {
		if got := play(t, name, alone, 1).Makespan; got < 5 || got > 5.1 {
			t.Errorf("five tasks of 1 s took %.2f s", got)
		}
		if got := play(t, name, alone+owner, 1).Makespan; got < 100 || got > 101 {
			t.Errorf("five tasks of 1 s took %.2f s in a twentieth of a node", got)
		}
	})
}

func TestOneQueueTakesTheFastestSlotAndSharesEvenly(t *testing.T) {
	const grid = `
[nodes]
slots = 1

[[site]]
cluster = [{ name = "slow", nodes = 3, speed = 1 }, { name = "fast", nodes = 1, speed = 4 }]
`
	const lone = `
[[stream]]
jobs = 5
over = "50s"
work = "4s"
`
	// The short job waits for one of the long job's tasks, not for all hundred.
	const late = `
[[stream]]
name = "long"
tasks = 100
work = "4s"

[[stream]]
name = "short"
start = "500ms"
tasks = 100
work = "4ms"
`
	for _, name := range []string{"central", "ideal"} {
		if got := play(t, name, grid+lone, 1).MeanRun; got != 1 {
			t.Errorf("%s: tasks of 4 s ran for %v s; want 1 s, on the fast node", name, got)
		}
		if got := play(t, name, grid+late, 1).MeanResponse; got > 20 {
			t.Errorf("%s: mean response is %.1f s; in order of arrival it would be over 40 s", name, got)
		}
	}
}
