package place

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
)

func TestBaselinesByHand(t *testing.T) {
	p := &Problem{Oversubscribe: true, Origin: 1, Job: Job{Ranks: 7}, Hosts: []Host{
		{Slots: 1, Speed: 1, Running: 1, Load: 90 * second},
		{Slots: 1, Speed: 1, Running: 3, Load: 3 * second},
		{Slots: 1, Speed: 4, Running: 2, Load: 40 * second, Cluster: "b"},
	}}
	for name, want := range map[string]Plan{
		"central":   {0, 0, 2, 0, 1, 2, 0},
		"disted":    {0, 0, 2, 1, 1, 1, 1}, // the origin, once every queue is over 2
		"dpwp":      {2, 0, 1, 2, 0, 1, 2},
		"dpwp-work": {1, 2, 0, 1, 2, 0, 1},
		"tlba":      {2, 2, 2, 2, 2, 2, 2}, // 9/4 is still less than 5/2
	} {
		if got := placed(t, named(t, name), p); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestGlobalMissesASmallDifference(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 1}, Hosts: []Host{{Slots: 8, Speed: 1, Running: 3}, {Slots: 8, Speed: 1, Running: 2}}}
	if global, central := placed(t, named(t, "global"), p), placed(t, named(t, "central"), p); global[0] != 0 || central[0] != 1 {
		t.Errorf("global chose %v and central %v", global, central)
	}
}

func TestLowestPollsAndRandomDoesNot(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 1}, Hosts: []Host{{Slots: 2, Speed: 1, Running: 1}, {Slots: 2, Speed: 1}}}
	for name, want := range map[string]int{"random": 500, "lowest": 1000 * 31 / 32} {
		idle := 0
		for p.Seed = range 1000 {
			idle += placed(t, named(t, name), p)[0]
		}
		if idle < want-50 || idle > want+50 {
			t.Errorf("%s chose the idle host %d times in 1,000, want about %d", name, idle, want)
		}
	}
}

func TestGASCostsByHand(t *testing.T) {
	p := &Problem{
		Oversubscribe: true, Job: Job{Ranks: 4, Work: 10 * second, Compute: 0.1, Communication: 0.9},
		Hosts:   []Host{{Slots: 1, Speed: 2, Load: 6 * second}, {Slots: 1, Speed: 1}, {Slots: 1, Speed: 1, Site: "far"}},
		Network: Network{Cluster: Link{2 * time.Second, probe}, Grid: Link{20 * time.Second, probe}},
	}
	s, err := p.setting()
	if err != nil {
		t.Fatal(err)
	}
	const processing, network = (5 + 3) + (5 + 8) + 10 + 10, 2*2 + 3*11
	want := 0.1/(processing+s.epsilon()) + 0.9/(network+s.epsilon())
	if got := s.gasJudge().fitness(Plan{0, 0, 1, 2}); math.Abs(got/want-1) > 1e-9 {
		t.Errorf("got fitness %v, want %v", got, want)
	}
}

func TestGASFindsTheOneGoodCluster(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 8}}
	for _, site := range []string{"a", "b", "c", "d"} {
		p.Hosts = append(p.Hosts, slices.Repeat([]Host{{Slots: 1, Speed: 1, Site: site}}, 3)...)
	}
	p.Hosts = append(p.Hosts, slices.Repeat([]Host{{Slots: 1, Speed: 1}}, 8)...)
	if plan := placed(t, named(t, "gas"), p); slices.Min(plan) < 12 {
		t.Errorf("got %v", plan)
	}
}

func TestGreedyCommByHand(t *testing.T) {
	p := &Problem{
		Oversubscribe: true, Job: Job{Ranks: 4, Works: []balancer.Work{9 * second, 10 * second, 7 * second, 8 * second}, Pattern: Ring, Steps: 1},
		Hosts: []Host{{Slots: 1, Speed: 1}, {Slots: 1, Speed: 1}},
	}
	for toll, want := range map[time.Duration]Plan{
		time.Millisecond: {1, 0, 0, 1}, // 10 + 7 and 9 + 8
		9 * time.Second:  {1, 0, 0, 1}, // rank 0 ends at 9 + 9 apart, and at 10 + 9 with its peer
		30 * time.Second: {0, 0, 0, 0},
	} {
		p.Network.Cluster.Delay = 2 * toll
		if got := placed(t, named(t, "greedy-comm"), p); !slices.Equal(got, want) {
			t.Errorf("with %v for each edge that crosses, got %v, want %v", toll, got, want)
		}
	}
}

func TestGreedyCommEscalates(t *testing.T) {
	p := &Problem{Origin: 1, Hosts: []Host{{Slots: 8, Speed: 9, Site: "far"}, {Slots: 2, Speed: 1}, {Slots: 2, Speed: 1, Cluster: "b"}}}
	for ranks, want := range map[int][]int{2: {1}, 4: {1, 2}, 5: {0}} {
		p.Job.Ranks = ranks
		if got := slices.Compact(slices.Sorted(slices.Values(placed(t, named(t, "greedy-comm"), p)))); !slices.Equal(got, want) {
			t.Errorf("%d ranks use hosts %v, want %v", ranks, got, want)
		}
	}
}
