package baseline

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// queued returns a node with one slot, at which tasks of 1 s of work wait.
func queued(host int, speed float64, tasks int) load {
	l := load{host: host, slots: 1, speed: speed, capacity: 100, tasks: tasks, waiting: float64(tasks)}
	if tasks > 0 {
		l.piles = []pile{{&job.Manifest{ID: "j"}, tasks, 1}}
	}
	return l
}

// group makes each load a child of its own.
func group(loads ...load) (children []child) {
	for i := range loads {
		children = append(children, child{loads: loads[i : i+1]})
	}
	return children
}

// arrivals counts the tasks that each host gains.
func arrivals(hosts int, moves []move) []int {
	counts := make([]int, hosts)
	for _, m := range moves {
		counts[m.from] -= m.count
		counts[m.to] += m.count
	}
	return counts
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s is %v; want %v", what, got, want)
	}
}

// uneven has drain times of 10, 5, 5 and 0 s. With 30 s of work and a speed of 6
// the group's is 5 s, so σ = √(50/4), and 10 s of work are wanted and on offer.
func uneven() []child {
	return group(queued(0, 2, 20), queued(1, 1, 5), queued(2, 1, 5), queued(3, 2, 0))
}

func TestYagoubiPartition(t *testing.T) {
	p := divide(uneven())
	near(t, "the drain time", p.group.drainTime(), 5)
	near(t, "σ", p.deviation, math.Sqrt(12.5))
	near(t, "supply", p.supply, 10)
	near(t, "demand", p.demand, 10)
	if len(p.sources) != 1 || p.sources[0].loads[0].host != 0 || len(p.receivers) != 1 || p.receivers[0].loads[0].host != 3 {
		t.Errorf("sources %v, receivers %v; want hosts 0 and 3", p.sources, p.receivers)
	}
}

func TestYagoubiPlan(t *testing.T) {
	saturate := func(children []child, hosts ...int) []child {
		for _, host := range hosts {
			children[host].loads[0].capacity = 6
		}
		return children
	}
	// The drain time is 5 s and 6 s of work are wanted. Only host 1 is under 5 s − σ.
	scarce := func(idle int) []child {
		return group(queued(0, 1, 11), queued(1, 1, idle), queued(2, 1, 2), queued(3, 1, 7-idle))
	}
	for _, c := range []struct {
		name           string
		level          overlay.Level
		balanced, cost float64
		children       []child
		want           []int
		failed         bool
	}{
		{name: "supply meets demand", children: uneven(), want: []int{-10, 0, 0, 10}},
		{name: "σ is within ε", balanced: 3.6, children: uneven(), want: []int{0, 0, 0, 0}},
		{name: "a cluster ignores costs", cost: 100, children: uneven(), want: []int{-10, 0, 0, 10}},
		// The kth task ends after (21 − k)/2 s here, and 6 + k/2 s there.
		{name: "a site weighs costs", level: overlay.LevelSite, cost: 6, children: uneven(), want: []int{-4, 0, 0, 4}},
		{name: "the group is saturated", children: saturate(uneven(), 0, 1, 2, 3), want: []int{0, 0, 0, 0}, failed: true},
		{name: "supply is 5/6 of demand", children: scarce(0), want: []int{-5, 5, 0, 0}},
		{name: "supply is 4/6 of demand", children: scarce(1), want: []int{0, 0, 0, 0}, failed: true},
		// 5 − √75 is negative, so even an idle node is not a receiver.
		{name: "all work is on one node", children: group(queued(0, 1, 20), queued(1, 1, 0), queued(2, 1, 0), queued(3, 1, 0)), want: []int{0, 0, 0, 0}, failed: true},
	} {
		y := yagoubi{c.balanced, func(int, int, pile) float64 { return c.cost }}
		moves, failed := y.plan(c.level, false, c.children)
		if got := arrivals(4, moves); !slices.Equal(got, c.want) || failed != c.failed {
			t.Errorf("%s: got %v, failed %v; want %v, %v", c.name, got, failed, c.want, c.failed)
		}
	}
}

func TestYagoubiPicks(t *testing.T) {
	order := func(by pick, seed uint64) (ids string) {
		piles := []pile{
			{&job.Manifest{ID: "a", Submitted: 2}, 1, 3}, {&job.Manifest{ID: "b", Submitted: 3}, 1, 1}, {&job.Manifest{ID: "c", Submitted: 1}, 1, 2},
		}
		by(piles, rand.New(rand.NewPCG(seed, 0)))
		for _, p := range piles {
			ids += string(p.job.ID)
		}
		return ids
	}
	got := []string{order(shortestFirst, 0), order(longestFirst, 0), order(oldestFirst, 0), order(newestFirst, 0)}
	if want := []string{"bca", "acb", "cab", "bac"}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
	seen := map[string]bool{}
	for seed := range uint64(100) {
		seen[order(anyFirst, seed)] = true
	}
	if len(seen) != 6 {
		t.Errorf("random picks gave only the orders %v", seen)
	}
}

func TestYangEquations(t *testing.T) {
	// Finishing times are 12, 2 and 1 s: E(T²) = 149/3, and E(T) = 5.
	a, b, c := queued(0, 1, 12), queued(1, 1, 2), queued(2, 2, 2)
	leaves := []leaf{{load: &a}, {load: &b}, {load: &c}}
	near(t, "σ", spread(leaves), math.Sqrt(149.0/3-25))
	// The shares of 16 tasks are 4, 4 and 8.
	setExcess(leaves)
	for i, want := range []float64{8, -2, -6} {
		near(t, "the excess", leaves[i].excess, want)
	}
}

func TestYangPlan(t *testing.T) {
	for _, c := range []struct {
		name    string
		level   overlay.Level
		trigger float64
		far     bool
		asked   bool
		want    []int
	}{
		{name: "the excess moves", want: []int{-8, 2, 6}},
		{name: "σ is under η", trigger: 5, want: []int{0, 0, 0}},
		{name: "a site waits to be asked", level: overlay.LevelSite, want: []int{0, 0, 0}},
		{name: "a site that is asked", level: overlay.LevelSite, asked: true, want: []int{-8, 2, 6}},
		// Host 1 takes tasks until it would end them no sooner than host 0.
		{name: "a slow link is avoided", far: true, want: []int{-5, 5, 0}},
	} {
		children := group(queued(0, 1, 12), queued(1, 1, 2), queued(2, 2, 2))
		if children[0].failed = c.asked; c.far {
			children[2].delay = overlay.Never / 2
		}
		y := yang{trigger: c.trigger, bandwidth: func(int, int) float64 { return 0 }}
		if moves, _ := y.plan(c.level, false, children); !slices.Equal(arrivals(3, moves), c.want) {
			t.Errorf("%s: got %v; want %v", c.name, arrivals(3, moves), c.want)
		}
	}
}

func TestDiffusionLevelsTheNeighbourhood(t *testing.T) {
	// 12 tasks over speeds of 1, 1 and 2 end together as 3, 3 and 6.
	got := flows(height{11, 1, 1}, 10, []height{{1, 1, 1}, {0, 1, 2}, {0, 0, 9}})
	if want := []int{2, 6, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

func TestNeighboursAreMutual(t *testing.T) {
	for hosts := 1; hosts < 40; hosts++ {
		for a := range hosts {
			list := neighbours(a, hosts)
			if hosts > 1 && !slices.Contains(list, (a+1)%hosts) {
				t.Fatalf("of %d hosts, %d is not next to its successor", hosts, a)
			}
			for _, b := range list {
				if a == b || !slices.Contains(neighbours(b, hosts), a) {
					t.Fatalf("of %d hosts, %d has the neighbour %d one way only", hosts, a, b)
				}
			}
		}
	}
}

func TestStolen(t *testing.T) {
	for _, c := range [][3]int{{0, 1, 0}, {1, 1, 1}, {10, 1, 5}, {4, 3, 3}, {2, 4, 2}} {
		if got := stolen(c[0], c[1]); got != c[2] {
			t.Errorf("%d idle slots take %d of %d tasks; want %d", c[1], got, c[0], c[2])
		}
	}
}
