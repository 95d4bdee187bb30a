package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/trace"
)

// atlas is a story whose delays have nothing to do with names.
type atlas struct {
	*story
	delay func(a, b int, at time.Duration) time.Duration
}

func (a *atlas) RTT(x, y int, at time.Duration) time.Duration { return a.delay(x, y, at) }

// newAtlas lays out nodes that name no place.
func newAtlas(t *testing.T, seed uint64, nodes int, delay func(a, b int, at time.Duration) time.Duration) *atlas {
	a := &atlas{newStory(t, seed, 0, 0, 0, 0), delay}
	observer := a.Observer
	a.Grid = sim.NewGrid(a, seed)
	a.Observer = observer
	for range nodes {
		a.name(a.add("", "", 1), "", "")
	}
	return a
}

func (a *atlas) name(h *sim.Host, site, cluster string) {
	h.Config.Path, h.Config.Choice = overlay.StartingPlace(site, cluster)
	h.Config.Traits.Labels = []string{"site=", "cluster="}
}

// start switches the hosts on a gap apart, and gives them time to settle.
func (a *atlas) start(gap, wait time.Duration) *atlas {
	for _, h := range a.Hosts {
		h.Start()
		a.Run(gap)
	}
	a.Run(wait)
	return a
}

func (a *atlas) path(host int) overlay.Path { return a.Hosts[host].Node.Self().Path }

// groups returns the live hosts of each group at a level, in the order of the first of each.
func (a *atlas) groups(l overlay.Level) (groups [][]int) {
	for i, h := range a.Hosts {
		if h.Node == nil {
			continue
		}
		k := slices.IndexFunc(groups, func(g []int) bool { return a.path(g[0])[l] == a.path(i)[l] })
		if k < 0 {
			k, groups = len(groups), append(groups, nil)
		}
		groups[k] = append(groups[k], i)
	}
	return groups
}

func (a *atlas) checkGroups(l overlay.Level, want string) {
	a.t.Helper()
	if got := fmt.Sprint(a.groups(l)); got != want {
		a.t.Fatalf("at %v: the nodes by %v are %s, want %s", a.Now(), l, got, want)
	}
}

// checkStill requires that no node moves for an hour, and that when nodes then
// restart, one a minute, none goes back to a cluster that it has left.
func (a *atlas) checkStill() {
	a.t.Helper()
	been, moves := make([][]overlay.Group, len(a.Hosts)), -len(a.Hosts)
	note := func() bool {
		for i := range a.Hosts {
			g := a.path(i)[0]
			if k := slices.Index(been[i], g); k < 0 {
				been[i], moves = append(been[i], g), moves+1
			} else if k < len(been[i])-1 {
				a.t.Fatalf("at %v: n%d is back in %s after %v", a.Now(), i, g, been[i])
			}
		}
		return false
	}
	a.checkQuiet()
	if a.RunUntil(time.Hour, note); moves > 0 {
		a.t.Fatalf("%d moves in a settled grid", moves)
	}
	for k := range 30 {
		h := a.Hosts[7*k%len(a.Hosts)]
		h.Kill()
		a.Run(time.Second)
		h.Start()
		for range 12 {
			a.Run(5 * time.Second)
			note()
		}
	}
	a.t.Logf("%d moves after 30 restarts", moves)
}

// onLine puts hosts at points of a line, whose unit is a millisecond of round trip.
func onLine(points []float64) func(a, b int, _ time.Duration) time.Duration {
	return func(a, b int, _ time.Duration) time.Duration {
		return ms/4 + time.Duration(math.Abs(points[a]-points[b])*float64(ms))
	}
}

func TestNodesJoinTheNearestClusterOrFoundOneOrASite(t *testing.T) {
	points := []float64{0, 0, 8, 100, 7, 101, 115, 3, 300, 114}
	for seed := range uint64(10) {
		for _, gap := range []time.Duration{0, 15 * time.Second} {
			a := newAtlas(t, seed, len(points), onLine(points)).start(gap, 2*time.Minute)
			a.checkTree()
			a.checkGroups(overlay.LevelCluster, "[[0 1 7] [2 4] [3 5] [6 9] [8]]")
			a.checkGroups(overlay.LevelSite, "[[0 1 2 4 7] [3 5 6 9] [8]]")
			a.checkQuiet()
		}
	}
}

func TestNamesBindOnlyThoseWhoGiveThem(t *testing.T) {
	a := newAtlas(t, 1, 7, onLine([]float64{0, 200, 0, 200, 201, 0, 0}))
	for i, names := range [][2]string{{"campus", "lab"}, {"campus", "lab"}, {}, {"campus", ""}, {"campus", ""}, {"other", ""}, {"", "rack"}} {
		a.name(a.Hosts[i], names[0], names[1])
	}
	a.start(5*time.Second, 2*time.Minute)
	for i, want := range []overlay.Group{"/campus/lab", "/campus/lab", "/campus/lab", "/campus/default", "/campus/default", "/other/default", "/default/rack"} {
		if got := a.path(i)[0]; got != want {
			t.Errorf("n%d is in %s, want %s", i, got, want)
		}
	}
}

func TestLabOnABusyMachineIsOneClusterFromTheStart(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 1))
		a := newAtlas(t, seed, 5, func(int, int, time.Duration) time.Duration {
			return time.Duration(r.ExpFloat64() * float64(60*ms))
		})
		for _, h := range a.Hosts {
			h.Start()
		}
		a.succeeds(4, a.submit(4, 20, takes(time.Second)), 7*time.Second)
		a.RunUntil(5*time.Minute, func() bool { a.checkGroups(overlay.LevelCluster, "[[0 1 2 3 4]]"); return false })
	}
}

func TestNodeOnAnotherNetworkIsPlacedAgainAndItsTasksGoOn(t *testing.T) {
	for mover, want := range map[int]string{0: "[[0 4 5] [1 2 3]]", 2: "[[0 1 3] [2 4 5]]"} {
		points := []float64{0, 0, 0, 0, 100, 100}
		a := newAtlas(t, 1, len(points), onLine(points)).start(time.Second, time.Minute)
		a.Cut(a.Hosts[mover])
		a.Run(time.Second)
		points[mover] = 100
		a.Cut()
		a.Run(5 * time.Second)
		before := a.path(mover)
		id := a.submit(1, 60, takes(20*time.Second))
		a.until("the node moves", 2*time.Minute, func() bool { return !slices.Equal(a.path(mover), before) })
		moved := a.Now()
		a.succeeds(1, id, 5*time.Minute)
		a.checkGroups(overlay.LevelCluster, want)
		if again := a.reruns(id); !again.Empty() {
			t.Errorf("tasks %v ran again", again)
		}
		if !slices.ContainsFunc(a.starts, func(s start) bool { return s.host.Index == mover && s.at > moved+time.Minute }) {
			t.Errorf("n%d got no more tasks after its move", mover)
		}

		a.Hosts[mover].Kill()
		a.Hosts[mover].Start()
		a.checkGroups(overlay.LevelCluster, want)
		a.Run(time.Second)
		id = a.submit(1, 9, takes(time.Second), func(m *job.Manifest) { m.Needs.Require = []string{"cluster=" + a.path(4).Cluster()} })
		if a.succeeds(1, id, time.Minute); !slices.Equal(a.hostsOf(id), []int{mover, 4, 5}) {
			t.Errorf("tasks that require the new cluster ran on %v", a.hostsOf(id))
		}
	}
}

func TestBriefDelayMovesNoNode(t *testing.T) {
	points := []float64{0, 0, 0}
	a := newAtlas(t, 1, 3, onLine(points)).start(time.Second, time.Minute)
	a.Hosts[2].Kill()
	a.Hosts[2].Start()
	points[2] = 200
	measuring := false
	a.Observer.Sent = func(from, _ *sim.Host, m overlay.Message) { measuring = from.Index == 2 && m.Kind() == "ping" }
	a.until("the node measures", time.Minute, func() bool { return measuring })
	a.Run(5 * time.Second)
	points[2] = 0
	a.RunUntil(2*time.Minute, func() bool { a.checkGroups(overlay.LevelCluster, "[[0 1 2]]"); return false })
}

func TestCrowdSplitsAndMergesAgain(t *testing.T) {
	for name, gap := range map[string]time.Duration{"": 0, "lab": 100 * ms} {
		a := newAtlas(t, 1, 300, onLine(make([]float64, 300)))
		for _, h := range a.Hosts {
			a.name(h, name, name)
			a.At(gap*time.Duration(h.Index), h.Start)
		}
		a.Run(ms)
		id := a.submit(0, 3000, takes(5*time.Second))
		a.succeeds(0, id, 2*time.Minute)
		if again, hosts := a.reruns(id), a.hostsOf(id); !again.Empty() || len(hosts) < 300 {
			t.Errorf("%d nodes ran tasks, and %v ran again", len(hosts), again)
		}
		a.checkTree()
		var sizes []int
		for _, g := range a.groups(overlay.LevelCluster) {
			sizes = append(sizes, len(g))
		}
		if t.Logf("cluster %q: sizes %v", name, sizes); slices.Max(sizes) > overlay.MaxChildren || slices.Min(sizes) < overlay.MaxChildren/2 {
			t.Errorf("the clusters have %v nodes", sizes)
		}
		if name != "" && slices.ContainsFunc(a.survey(299), func(s core.NodeState) bool {
			return s.Member.Path.Cluster() != name || !slices.Contains(s.Traits.Labels, "cluster="+name)
		}) {
			t.Errorf("a node of %s goes by another name", name)
		}

		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(300)[20:] {
			a.Hosts[i].Kill()
			a.Run(100 * ms)
		}
		a.Run(2 * time.Minute)
		if left := a.groups(overlay.LevelCluster); len(left) != 1 {
			t.Errorf("the nodes that are left form the clusters %v", left)
		}
		a.checkTree()
	}
}

func TestScenarioLeavesNodesUnnamed(t *testing.T) {
	for named, want := range map[string]overlay.Group{"cluster": "/site3/cluster1", "site": "/site3/default", "nothing": "/default/default"} {
		s, err := scenario.Parse("test", []byte(`nodes = { named = "`+named+`" }
site = [{ count = 3, cluster = [{ nodes = 4 }] }]
stream = [{ jobs = 1, tasks = 120, work = "5s" }]`), "")
		if err != nil {
			t.Fatal(err)
		}
		w, err := s.Build(1)
		if err != nil {
			t.Fatal(err)
		}
		var last overlay.Group
		out, err := sim.Play(t.Context(), w, sim.Options{Policy: sim.Grove, Seed: 1, Configure: func(c *core.Config) { last = c.Path[0] }})
		if err != nil {
			t.Fatal(err)
		}
		if last != want || len(out.Load) != 3 || out.Migrations.Grid == 0 {
			t.Errorf("named %s: the last node starts in %s; %d clusters are reported, and migrations %+v", named, last, len(out.Load), out.Migrations)
		}
	}
}

// generated returns delays between hosts in rooms, in towns, on a plane.
func generated(seed uint64, hosts int) [][]time.Duration {
	r := rand.New(rand.NewPCG(seed, 2))
	var towns, rooms, points []complex128
	around := func(centres []complex128, spread float64) complex128 {
		return centres[r.IntN(len(centres))] + complex(r.NormFloat64()*spread, r.NormFloat64()*spread)
	}
	for range 6 {
		towns = append(towns, around([]complex128{0}, 70))
	}
	for range hosts / 4 {
		rooms = append(rooms, around(towns, 6))
	}
	for range hosts {
		points = append(points, around(rooms, 0.4))
	}
	rtt := make([][]time.Duration, hosts)
	for i, p := range points {
		for _, q := range points {
			rtt[i] = append(rtt[i], ms/5+time.Duration(math.Hypot(real(p-q), imag(p-q))*float64(ms)))
		}
	}
	return rtt
}

// checkTight requires that the median delay inside clusters is at most a quarter of
// that inside random ones of the same sizes.
func (a *atlas) checkTight() {
	clusters := a.groups(overlay.LevelCluster)
	median := func(host func(int) int) time.Duration {
		var delays []time.Duration
		for _, c := range clusters {
			for k, x := range c {
				for _, y := range c[:k] {
					delays = append(delays, a.delay(host(x), host(y), 0))
				}
			}
		}
		slices.Sort(delays)
		return delays[len(delays)/2]
	}
	shuffled, alone := rand.New(rand.NewPCG(1, 3)).Perm(len(a.Hosts)), 0
	for _, c := range clusters {
		if len(c) == 1 {
			alone++
		}
	}
	placed, random := median(func(i int) int { return i }), median(func(i int) int { return shuffled[i] })
	a.t.Logf("%d sites, %d clusters, %d of one node; median %v against %v at random; %d pings a node",
		len(a.groups(overlay.LevelSite)), len(clusters), alone, placed, random, a.sent["ping"]/len(a.Hosts))
	if 4*placed > random || 2*alone > len(a.Hosts) {
		a.t.Errorf("the median delay is %v against %v at random, and %d nodes are alone", placed, random, alone)
	}
}

// drifting has each link of a matrix swing by a quarter either way, with a period of its own.
func drifting(rtt [][]time.Duration) func(a, b int, at time.Duration) time.Duration {
	return func(a, b int, at time.Duration) time.Duration {
		return time.Duration(float64(rtt[a][b]+rtt[b][a]) / 2 * (1 + math.Sin(at.Seconds()/float64(20+a*b%50))/4))
	}
}

func TestClustersAreTightAndStayPutUnderDrift(t *testing.T) {
	for seed := range uint64(3) {
		a := newAtlas(t, seed, 60, drifting(generated(seed, 60))).start(time.Duration(seed)*time.Second, 5*time.Minute)
		a.checkTree()
		a.checkTight()
		a.checkStill()
	}
}

func TestPlanetLab(t *testing.T) {
	dir := os.Getenv("GROVE_TRACES")
	if dir == "" {
		t.Skip("GROVE_TRACES names no folder that holds matrix/planetlab-490.csv")
	}
	matrix, err := trace.ReadMatrix(filepath.Join(dir, "matrix", "planetlab-490.csv"))
	if err != nil {
		t.Fatal(err)
	}
	for name, gap := range map[string]time.Duration{"apart": time.Second, "together": 0} {
		t.Run(name, func(t *testing.T) {
			a := newAtlas(t, 1, len(matrix.RTT), drifting(matrix.RTT)).start(gap, 10*time.Minute)
			a.checkTree()
			a.checkTight()
			a.checkStill()
		})
	}
}
