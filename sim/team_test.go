package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/baseline"
	"github.com/grovegrid/grove/sim/scenario"
)

func tryScenario(t *testing.T, text, policy, placement string) (*sim.Outcome, error) {
	t.Helper()
	s, err := scenario.Parse("s.toml", []byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Build(1)
	if err != nil {
		t.Fatal(err)
	}
	p, err := baseline.Named(policy)
	if err != nil {
		t.Fatal(err)
	}
	return sim.Play(t.Context(), w, sim.Options{Policy: p, Seed: 1, Configure: func(c *core.Config) { c.Learners.Placement = placement }})
}

func playScenario(t *testing.T, text, policy, placement string) sim.Measures {
	t.Helper()
	out, err := tryScenario(t, text, policy, placement)
	if err != nil || out.Failed > 0 {
		t.Fatalf("%s: got %+v, %v; want every task to succeed", policy, out, err)
	}
	return out.Measures
}

// pair has a rank in each site. A step is 0.1 s on the slower node, 0.01 s at its
// port, 0.1 s in the pipe and 0.05 s on the way, of which the faster node hides a part.
const pair = `
[[site]]
name = "a"
cluster = [{ nodes = 1, speed = 2 }]
[[site]]
name = "b"
cluster = [{ nodes = 1, speed = 1 }]
[links.cluster]
bandwidth = "100MB/s"
[links.grid]
rtt = "100ms"
bandwidth = "10MB/s"
[[stream]]
origins = ["a"]
ranks = 2
work = "100s"
steps = 1000
message = "1MB"
`

func TestAGangsTimeAndTrafficByHand(t *testing.T) {
	for name, c := range map[string]struct {
		more, policy string
		run          float64
	}{
		"each rank waits for the other": {"", "grove", 1000 * ((0.1+0.05)/2 + 0.16)},
		"an owner takes half":           {"[owners]\nnodes = ['a']\nload = '50%'", "grove", 1000 * (0.1 + 0.16)},
		"links are free":                {"", "ideal", 100},
		"a freeze holds it up":          {"[[fault]]\nat = '20s'\nkind = 'freeze'\nnodes = ['b']\nfor = '3s'", "grove", 238},
	} {
		t.Run(name, func(t *testing.T) {
			got := playScenario(t, pair+c.more, c.policy, "")
			if math.Abs(got.MeanRun-c.run) > 0.5 || got.WANBytes != 2e9 {
				t.Errorf("it ran for %.1f s and sent %d bytes between sites, want %.1f s and 2 GB", got.MeanRun, got.WANBytes, c.run)
			}
		})
	}
}

func TestACommunicatingGangOutlivesFaults(t *testing.T) {
	for _, kind := range []string{"kill", "stop", "freeze", "cut"} {
		for _, site := range []string{"a", "b"} {
			text := pair + fmt.Sprintf("[[fault]]\nat = '20s'\nkind = %q\nnodes = [%q]\nfor = '1min'", kind, site)
			got := playScenario(t, text, "grove", "")
			if got.Makespan < 235+60 || got.WANBytes < 2e9 {
				t.Errorf("%s of %s: the gang took %.0f s and sent %d bytes, as if it ran without a rank", kind, site, got.Makespan, got.WANBytes)
			}
			if again := playScenario(t, text, "grove", ""); again != got {
				t.Errorf("%s of %s gave\n%+v\nand then\n%+v", kind, site, got, again)
			}
		}
	}
}

func TestAGangWhoseOriginIsGoneEndsTheRun(t *testing.T) {
	_, err := tryScenario(t, pair+"[[fault]]\nat = '20s'\nkind = 'kill'\nnodes = ['a']", "grove", "")
	if err == nil || !strings.Contains(err.Error(), "2 of 2 tasks never ran") {
		t.Errorf("got %v", err)
	}
}

// Each site has one fast node, and a slow one beside it.
const fastButApart = `
[[site]]
count = 2
cluster = [{ name = "fast", nodes = 1, speed = 3 }, { name = "slow", nodes = 1 }]
[[stream]]
jobs = 10
over = "1000s"
origins = 1
ranks = 2
work = "60s"
`

func TestLearnedBehaviourPlacesTheNextGang(t *testing.T) {
	quiet, chatty := fastButApart+"steps = 10\nmessage = '1kB'", fastButApart+"steps = 10000\nmessage = '20kB'"
	if got, blind := playScenario(t, quiet, "grove", ""), playScenario(t, quiet, "grove", "unlearned"); got.MeanRun > 30 || blind.MeanRun < 60 {
		t.Errorf("quiet gangs ran for %.0f s, and %.0f s unlearned; want all but the first on the fast nodes", got.MeanRun, blind.MeanRun)
	}
	if got := playScenario(t, chatty, "grove", ""); got.WANBytes > 0 {
		t.Errorf("chatty gangs sent %d bytes between sites", got.WANBytes)
	}
}

func TestAGangThatWaitsLongStartsOnceAndQuietly(t *testing.T) {
	// The first job runs for longer than it is expected to, and than a node keeps an idle job.
	text := strings.NewReplacer(`"100ms"`, `"200ms"`, "ranks = 2", "ranks = 2\njobs = 2", "steps = 1000", "steps = 20000").Replace(pair)
	out, err := tryScenario(t, text, "grove", "")
	if err != nil {
		t.Fatal(err)
	}
	if books := out.Messages["book"]; out.Reruns > 0 || float64(books) > out.Makespan {
		t.Errorf("got %d reruns and %d bookings in %.0f s, want none and under one a second", out.Reruns, books, out.Makespan)
	}
}

const gangsAndTasks = `
[[site]]
count = 2
cluster = [{ nodes = 3, slots = 4, memory = "4GiB" }, { nodes = 3, speed = 2, memory = "1GiB" }]
[[stream]]
jobs = 6
over = "30s"
ranks = "uniform(2, 12)"
cpus = "choice(1, 2)"
memory = "2GiB"
steps = 100
message = "100kB"
work = "5s"
[[stream]]
jobs = 6
over = "30s"
tasks = 10
work = "3s"
`

func TestEveryPolicyPlaysGangsAndOnlyGroveWideTasks(t *testing.T) {
	for _, policy := range baseline.Names() {
		playScenario(t, gangsAndTasks, policy, "")
		_, err := tryScenario(t, gangsAndTasks+"cpus = 2", policy, "")
		if refused := err != nil && strings.Contains(err.Error(), "counts only slots"); refused == (policy == "grove") || !refused && err != nil {
			t.Errorf("%s with wide tasks: %v", policy, err)
		}
	}
}

func TestTasksTakeCPUsAndMemory(t *testing.T) {
	const node = "[[site]]\ncluster = [{ nodes = 1, slots = 8, memory = '4GiB' }]\n[[stream]]\ntasks = 8\nwork = '10s'\n"
	for need, want := range map[string]float64{"": 10, "cpus = 2": 20, "memory = '2GiB'": 40} {
		if got := playScenario(t, node+need, "grove", "").Makespan; math.Abs(got-want) > 0.5 {
			t.Errorf("with %q they took %.1f s, want %.0f s", need, got, want)
		}
	}
}
