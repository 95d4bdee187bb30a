package scenario

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/configs"
	"github.com/grovegrid/grove/node/job"
)

func shipped(name string) *Scenario { return must(Load("../../configs/" + name + ".toml")) }

type census struct{ nodes, clusters, sites, owned, tasks, originClusters int }

func count(w *World) census {
	c := census{nodes: len(w.Nodes)}
	clusters, sites, origins := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, n := range w.Nodes {
		if clusters[n.Site+"/"+n.Cluster], sites[n.Site] = true, true; !n.Dedicated {
			c.owned++
		}
	}
	for _, j := range w.Jobs {
		c.tasks += j.Tasks
		origins[w.Nodes[j.Origin].Site+"/"+w.Nodes[j.Origin].Cluster] = true
	}
	c.clusters, c.sites, c.originClusters = len(clusters), len(sites), len(origins)
	return c
}

func within[T ~int | ~int64 | ~float64](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s is %v, want %v to %v", what, got, least, most)
	}
}

func TestShippedScenariosHoldWhatTheySay(t *testing.T) {
	for name, c := range map[string]struct {
		census           census
		fewest, most     int // tasks
		slowest, fastest balancer.Speed
		least, greatest  balancer.Work
		utilization      float64
	}{
		"lab":      {census{12, 2, 1, 0, 0, 2}, 300, 900, 1, 4, 0.35e9, 3.9e9, 0.7},
		"yagoubi":  {census{80, 16, 4, 0, 0, 16}, 20000, 20000, 0.5, 3, 0.3e9, 1.5e9, 0.8},
		"parallel": {census{96, 12, 4, 40, 0, 4}, 800, 1800, 0.8, 4, 30e9, 360e9, 0.1},
		"world":    {census{400, 24, 8, 200, 0, 6}, 40000, 60000, 1, 6, 0.1e9, 600e9, 0.7},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(11) {
				w := must(shipped(name).Build(seed))
				got := count(w)
				within(t, "tasks", got.tasks, c.fewest, c.most)
				got.tasks = 0
				equal(t, "census", got, c.census)
				within(t, "utilization", w.Utilization(), c.utilization-0.015, c.utilization+0.015)
				for _, n := range w.Nodes {
					within(t, "speed", n.Speed, c.slowest, c.fastest)
				}
				for i, j := range w.Jobs {
					within(t, "work", w.Work(i, job.Index(j.Tasks)), c.least, c.greatest)
					within(t, "input", max(j.SharedInput, j.TaskInput), 0, 100e6)
				}
			}
		})
	}
}

func TestVolunteersComeAndGoAroundThreeMembers(t *testing.T) {
	w := must(shipped("volunteers").Build(1))
	members := slices.DeleteFunc(slices.Clone(w.Nodes), func(n Node) bool { return n.Volunteer })
	equal(t, "members and volunteers", [2]int{len(members), len(w.Nodes) - len(members)}, [2]int{3, 120})
	within(t, "tasks", count(w).tasks, 2700, 3300)
	within(t, "departures and returns", len(w.Faults), 1000, 3000)
	for _, j := range w.Jobs {
		equal(t, "the origin's site", w.Nodes[j.Origin].Site, "lab")
	}
}

func TestSengerHasTenPCsAndSmallGangs(t *testing.T) {
	w := must(shipped("senger").Build(1))
	equal(t, "nodes", len(w.Nodes), 10)
	equal(t, "the smallest", w.Nodes[5], Node{Name: "usp-r2c-1", Site: "usp", Cluster: "r2c", Slots: 1, Speed: 0.152, Memory: 64 << 20, Dedicated: true})
	for _, j := range w.Jobs {
		within(t, "ranks", j.Tasks, 1, 8)
		equal(t, "message", j.Talk.Message, 32<<10)
	}
}

func TestTheWorldsRoundTrips(t *testing.T) {
	w := must(shipped("world").Build(1))
	for at := time.Duration(0); at < time.Hour; at += 30 * sec {
		for a := 0; a < 400; a += 50 {
			for b := range a / 50 {
				within(t, "round trip", w.RTT(a, b*50, at), 20*ms, 250*ms)
			}
		}
	}
}

func TestHugeShrinksAtEqualLoad(t *testing.T) {
	huge := shipped("huge")
	for _, want := range []census{{65536, 1024, 32, 0, 1 << 20, 64}, {8192, 128, 4, 0, 1 << 17, 8}, {1024, 16, 1, 0, 1 << 14, 1}, {64, 1, 1, 0, 1 << 10, 1}} {
		equal(t, "census", count(must(must(huge.Shrink(want.nodes)).Build(1))), want)
	}
	if _, err := huge.Shrink(65537); err == nil {
		t.Error("it grew")
	}
}

func TestDemoIsEmbedded(t *testing.T) {
	w := must(must(Parse("demo.toml", configs.Demo, "")).Build(1))
	equal(t, "census", count(w), census{nodes: 8, clusters: 4, sites: 2})
	equal(t, "last node", w.Nodes[7], Node{Name: "west-b-2", Site: "west", Cluster: "b", Slots: 2, Speed: 1, Dedicated: true})
	equal(t, "round trip", w.RTT(0, 7, 0), 30*ms)
}

func BenchmarkBuildHuge(b *testing.B) {
	s := shipped("huge")
	for b.Loop() {
		must(s.Build(1))
	}
}

func BenchmarkRTT(b *testing.B) {
	w := must(shipped("huge").Build(1))
	for i := 0; b.Loop(); i++ {
		w.RTT(i&65535, i*7919&65535, 0)
	}
}
