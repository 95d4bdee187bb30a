package place

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
)

func TestPredictionByHand(t *testing.T) {
	const ms = time.Millisecond
	p := &Problem{
		Job: Job{Ranks: 4, Work: 10 * second, Memory: 100, Steps: 100, Message: 1000},
		Hosts: []Host{
			{Slots: 4, Speed: 2, Memory: 400},
			{Slots: 2, Speed: 1, Memory: 300},
			{Slots: 2, Speed: 1, Memory: 400, Cluster: "b"},
			{Slots: 2, Speed: 1, Memory: 400, Site: "far"},
			{Slots: 1, Speed: 1, Memory: 400, Running: 2, Load: 5 * second},
		},
		Network: Network{Cluster: Link{2 * ms, 1e6}, Site: Link{4 * ms, 5e5}, Grid: Link{100 * ms, 1e5}},
	}
	for _, c := range []struct {
		why     string
		pattern Pattern
		plan    Plan
		want    Prediction
	}{
		{"one host sends nothing", AllToAll, Plan{0, 0, 0, 0}, Prediction{5000 * ms, 0, 0}},
		{"four messages share a port", AllToAll, Plan{0, 0, 1, 1}, Prediction{10000 * ms, 100 * (1 + 4) * ms, 4}},
		{"a ring is cut twice", Ring, Plan{0, 0, 1, 1}, Prediction{10000 * ms, 100 * (1 + 2) * ms, 2}},
		{"two hosts share their cluster's pipe", AllToAll, Plan{0, 1, 2, 2}, Prediction{10000 * ms, 100 * (2 + 8) * ms, 5}},
		{"two clusters share their site's pipe", Ring, Plan{0, 2, 3, 3}, Prediction{10000 * ms, 100 * (50 + 20) * ms, 3}},
		{"a star's hub is far away", Star, Plan{3, 0, 0, 2}, Prediction{10000 * ms, 100 * (50 + 30) * ms, 3}},
		{"four ranks share two slots, and a quarter of their memory is swapped", Mesh, Plan{1, 1, 1, 1}, Prediction{20000 * ms * 7 / 2, 0, 0}},
		{"a slot has other work too", Ring, Plan{0, 0, 0, 4}, Prediction{15000 * ms, 100 * (1 + 2) * ms, 2}},
	} {
		p.Job.Pattern = c.pattern
		if got := predicted(t, p, c.plan); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.why, got, c.want)
		}
	}
}

func TestLearnedSharesHoldOnATypicalCluster(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 8, Work: 60 * second, Compute: 0.6, Communication: 0.2}, Hosts: slices.Repeat([]Host{{Slots: 1, Speed: 1}}, 8)}
	plan := Plan{0, 1, 2, 3, 4, 5, 6, 7}
	// 10 s of delay, and either 10 s of bytes or what was seen to be sent.
	for sent, want := range map[balancer.Bytes]time.Duration{0: 20 * time.Second, 250e6: 12 * time.Second} {
		p.Job.Sent = sent
		if got := predicted(t, p, plan).Exchange; (got - want).Abs() > time.Millisecond {
			t.Errorf("with %d bytes sent, the exchange takes %v, want %v", sent, got, want)
		}
	}
}

func TestPredictionIsCloseToAReplay(t *testing.T) {
	var misses []float64
	for i := range uint64(*compared) {
		p, _ := drawn(*from+i, i%2 == 1)
		for _, name := range []string{Default, "greedy-comm", "dpwp", "random"} {
			plan := placed(t, named(t, name), p)
			misses = append(misses, math.Abs(predicted(t, p, plan).Time().Seconds()/replay(p, plan)-1))
		}
	}
	slices.Sort(misses)
	median, ninth := misses[len(misses)/2], misses[len(misses)*9/10]
	t.Logf("predictions miss by %.0f%% at the median, and by %.0f%% at the 90th percentile", 100*median, 100*ninth)
	if median > 0.2 || ninth > 0.7 {
		t.Error("that is too much")
	}
}
