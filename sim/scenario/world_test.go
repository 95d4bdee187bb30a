package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/overlay"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

const everything = grid + `speed = "uniform(1, 4)"
[links.grid]
rtt = "100ms"
drift = "20%"
[owners]
share = "50%"
load = "uniform(50%, 100%)"
present = "exponential(10s)"
away = "exponential(10s)"
[churn]
up = "exponential(20s)"
down = "exponential(5s)"
share = "75%"
[[fault]]
at = "5s"
kind = "freeze"
nodes = ["site2-b-2"]
for = "3s"
[workload]
utilization = "60%"
[[stream]]
jobs = 30
over = "1min"
arrivals = "bursts"
burst = 3
burst_gap = "1s"
origins = 2
tasks = "pareto(1, 2, 50)"
work = "exponential(5s)"
spread = "uniform(1, 3)"
[[stream]]
jobs = 20
over = "1min"
arrivals = "poisson"
work = "1s"
`

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// drawn spells out the nodes, jobs and faults.
func drawn(w *World) string {
	text := fmt.Sprint(w.Nodes, w.Faults)
	for i, j := range w.Jobs {
		text += fmt.Sprint(j.At, j.Origin, j.Tasks, w.Work(i, 1))
	}
	return text
}

func TestEveryWorldIsSound(t *testing.T) {
	s := must(load(t, everything))
	otherLinks := must(load(t, strings.Replace(everything, `"100ms"`, `"uniform(1ms, 9ms)"`, 1)))
	property.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		w := must(s.Build(seed))
		if drawn(w) != drawn(must(otherLinks.Build(seed))) || drawn(w) == drawn(must(s.Build(seed+1))) {
			t.Fatal("the nodes and jobs should depend on the seed, and not on the links")
		}
		if !near(w.Utilization(), 0.6, 0.02) {
			t.Fatalf("utilization is %v", w.Utilization())
		}
		origins := map[int]bool{}
		for i, j := range w.Jobs {
			if origins[j.Origin] = true; i > 0 && j.At < w.Jobs[i-1].At || j.At > w.arrivals.end {
				t.Fatalf("job %d arrives at %v", i, j.At)
			}
		}
		conditions := make([]condition, len(w.Nodes))
		for i, f := range w.Faults {
			node := f.Nodes[0]
			if conditions[node].suffer(f.Kind) != "" || f.Kind == Kill && (origins[node] || node == 7) || i > 0 && f.At < w.Faults[i-1].At {
				t.Fatalf("fault %d is %v", i, f)
			}
		}
		if slices.ContainsFunc(conditions, func(c condition) bool { return c != condition{} }) {
			t.Fatalf("the nodes end as %v", conditions)
		}

		at := time.Duration(rapid.Int64Range(0, int64(day)).Draw(t, "at"))
		if rtt := w.RTT(0, 5, at); rtt != w.RTT(7, 2, at) || rtt < 80*ms || rtt > 120*ms || rtt == w.RTT(0, 5, at+time.Minute) {
			t.Fatalf("the round trip is %v", rtt)
		}
		for i, n := range w.Nodes {
			next := w.OwnerChange(i, at)
			if n.Dedicated != (next == overlay.Never) || next <= at || w.OwnerLoad(i, next-1) != w.OwnerLoad(i, at) ||
				!n.Dedicated && w.OwnerLoad(i, next) == w.OwnerLoad(i, at) {
				t.Fatalf("the owner of %v changes at %v", n, next)
			}
		}
	})
}

func TestRoutes(t *testing.T) {
	w := world(t, grid+`[[site]]
name = "far"
cluster.nodes = 1
[links]
cluster = { rtt = "1ms", bandwidth = "8Gbit" }
site = { rtt = "2ms", bandwidth = "5MB/s" }
grid = { rtt = "3ms", bandwidth = "8Mbit", loss = "50%" }
pair = [{ between = ["far", "site1"], rtt = "4ms" }]`)
	equal(t, "node", w.Nodes[8], Node{Name: "far-cluster1-1", Site: "far", Cluster: "cluster1", Slots: 1, Speed: 1, Dedicated: true})
	equal(t, "round trips", []time.Duration{w.RTT(0, 0, 0), w.RTT(0, 1, 0), w.RTT(0, 2, 0), w.RTT(4, 8, 0), w.RTT(8, 0, 0)}, []time.Duration{0, ms, 2 * ms, 3 * ms, 4 * ms})
	for b, want := range map[int]Route{1: {overlay.LevelCluster, 0, 1e9, 0}, 2: {overlay.LevelSite, 0, 5e6, 0}, 8: {overlay.LevelGrid, 0, 1e6, 0.5}} {
		want.Pipe = w.Route(0, b).Pipe
		equal(t, "route", w.Route(0, b), want)
	}
	ends := map[int]string{}
	for a, from := range w.Nodes {
		for b, to := range w.Nodes {
			r := w.Route(a, b)
			name := [...]string{from.Name, from.Site + from.Cluster + to.Cluster, from.Site + to.Site}[r.Level]
			if other, ok := ends[r.Pipe]; ok && other != name || r.Pipe >= w.Pipes() {
				t.Errorf("%s has pipe %d, like %s", name, r.Pipe, other)
			}
			ends[r.Pipe] = name
		}
	}
	equal(t, "pipes in use", len(ends), 9+4+6)
}

func TestPeriodicJobsAndUtilization(t *testing.T) {
	w := world(t, grid+`speed = 2
[owners]
nodes = "site1"
load = "50%"
[[stream]]
jobs = 3
start = "10s"
over = "6s"
origins = ["site2/b"]
tasks = 4
work = "3s"
shared_input = "1MB"
task_input = "2kB"
command = ["echo", "hello"]`)
	equal(t, "utilization", w.Utilization(), 3*4*3.0/(6*(4*2+4*1)))
	for i, j := range w.Jobs {
		equal(t, "job", fmt.Sprint(j.Name, j.At, j.Origin, j.Tasks, j.SharedInput, j.TaskInput, j.Command),
			fmt.Sprint(fmt.Sprint("job-", i+1), time.Duration(10+2*i)*sec, 6+i%2, 4, 1000000, 2000, []string{"echo", "hello"}))
	}
}

func TestSpreadKeepsTheMean(t *testing.T) {
	w := world(t, grid+"[[stream]]\nover = '1s'\ntasks = 80000\nwork = '1ms'\nspread = 'lognormal(3, 2)'")
	if !near(w.Utilization(), 10, 0.02) || w.Work(0, 1) == w.Work(0, 2) {
		t.Errorf("utilization %v, work %v and %v", w.Utilization(), w.Work(0, 1), w.Work(0, 2))
	}
}

func TestFaultsAreOrderedAndUndone(t *testing.T) {
	w := world(t, `fault = [
{ at = "2s", kind = "cut", nodes = ["site1/b", "site1-b-1"], for = "5s" },
{ at = "1s", kind = "Stop", nodes = "site2-a-2", for = "2s" }]
`+grid)
	equal(t, "faults", w.Faults, []Fault{{sec, Stop, []int{5}}, {2 * sec, Cut, []int{2, 3}}, {3 * sec, Start, []int{5}}, {7 * sec, Heal, []int{2, 3}}})
}

func TestLinksAndOwnersFromTraces(t *testing.T) {
	w := world(t, grid+"[links]\ngrid.matrix = 'm'\nsite.series = 'd'\n[owners]\nnodes = 'oslo-a-1'\nseries = ['c']",
		"m", "from,oslo,lima\noslo,0,200\nlima,210,0\n", "d", "seconds,rtt_ms\n100,5\n110,7\n", "c", "seconds,cpu_percent\n0,10\n60,90\n")
	equal(t, "site", w.Nodes[7].Site, "lima")
	equal(t, "round trips", []time.Duration{w.RTT(0, 7, 0), w.RTT(0, 2, 9*sec), w.RTT(0, 2, 10*sec), w.RTT(0, 2, 20*sec)}, []time.Duration{205 * ms, 5 * ms, 7 * ms, 5 * ms})
	equal(t, "loads", []float64{w.OwnerLoad(0, 0), w.OwnerLoad(0, 61*sec), w.OwnerLoad(1, 0)}, []float64{10, 90, 0})
	equal(t, "change", w.OwnerChange(0, 61*sec), 120*sec)
}

func TestChurnFromSessions(t *testing.T) {
	w := world(t, grid+"[churn]\nnodes = 'site1-a-2'\nsessions = 'log'\nfrom = '10s'\ntime_scale = 0.5\nleave = 'stop'\nuntil = '1min'",
		"log", "node,up_seconds,down_seconds\nx,1000,1030\nx,1050,1070\n")
	equal(t, "faults", w.Faults, []Fault{{10 * sec, Stop, []int{1}}, {20 * sec, Start, []int{1}}, {30 * sec, Stop, []int{1}}, {60 * sec, Start, []int{1}}})
}

func TestJobsFromALog(t *testing.T) {
	log := ""
	for _, j := range [][4]int{{100, 1, 1, 9}, {110, 20, 4, 7}, {112, -1, 1, 7}, {114, 6, 1, 3}, {118, 2, 2, 7}, {120, 1, 1, 7}} {
		log += fmt.Sprintf("1 %d -1 %d %d -1 -1 -1 -1 -1 1 1 1 -1 -1 %d -1 -1\n", j[0], j[1], j[2], j[3])
	}
	w := world(t, grid+"[[stream]]\nswf = 'log'\nfrom = '10s'\nwindow = '10s'\ntime_scale = 0.5\norigin_by = 'partition'\norigins = 'site2'", "log", log)
	type seen struct {
		at            time.Duration
		origin, tasks int
		work          balancer.Work
	}
	var jobs []seen
	for i, j := range w.Jobs {
		jobs = append(jobs, seen{j.At, j.Origin, j.Tasks, w.Work(i, 1)})
	}
	equal(t, "jobs", jobs, []seen{{0, 4, 4, 10e9}, {2 * sec, 5, 1, 3e9}, {4 * sec, 4, 2, 1e9}})
}
