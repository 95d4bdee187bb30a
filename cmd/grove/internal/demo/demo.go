// Package demo is the tour that a new user sees: a testbed's tree, then a small
// and a large job on it. It may import sim/testbed, the node's client and show.
package demo

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/testbed"
)

const (
	burstTasks = 4 // the slots of one cluster
	longTasks  = 100
	barWidth   = 16
)

// Tour shows one testbed.
type Tour struct {
	*page
	awk    string
	bed    *testbed.Bed
	origin *testbed.Node
}

// New returns a Tour that writes to out.
func New(out *os.File) (*Tour, error) {
	awk, err := findAwk()
	return &Tour{page: newPage(out), awk: awk}, err
}

// Run fails if a task does, or if a count of primes is wrong.
func (t *Tour) Run(ctx context.Context, bed *testbed.Bed) error {
	t.bed, t.origin = bed, bed.Nodes[0]
	slots, err := t.showGrid(ctx)
	if err != nil {
		return err
	}

	t.heading("2. A small burst: count the primes below %s, in %d tasks", show.Number(smallCount.limit), burstTasks)
	t.explain("Work goes to the nearest free slots, and this cluster has enough of them.")
	burst, err := t.showJob(ctx, smallCount, burstTasks)
	if err != nil {
		return err
	}

	large := largeCount(burst.cpu, min(runtime.GOMAXPROCS(0), slots))
	t.heading("3. A long job: count the primes below %s, in %d tasks", show.Number(large.limit), longTasks)
	t.explain("The cluster fills up, so its manager asks the site for slots, and the site\nasks the grid. Tasks cross the slow link only because that beats waiting.")
	_, err = t.showJob(ctx, large, longTasks)
	return err
}

// explain says why tasks move, unless none can.
func (t *Tour) explain(why string) {
	if t.bed.Confined {
		t.say("%s", why)
	} else {
		t.lines("")
	}
}

// Farewell follows the end of the testbed.
func (t *Tour) Farewell() error {
	t.heading("The demo's nodes are gone. To start a real grid:")
	t.lines("")
	for _, step := range [][3]string{
		{"a$ ", "grove up", "creates a grid on the first machine"},
		{"a$ ", "grove invite", "prints a token, in a second terminal"},
		{"b$ ", "grove up --join TOKEN", "joins another machine"},
		{"a$ ", "grove run -- echo hello ::: x y z", "runs a job on the grid"},
	} {
		t.lines("   " + t.paint(faint, step[0]) + fmt.Sprintf("%-35s", step[1]) + t.paint(faint, "# "+step[2]))
	}
	return t.err
}

// showGrid returns how many slots the origin's jobs can use.
func (t *Tour) showGrid(ctx context.Context) (slots int, err error) {
	rows, err := t.bed.Tree(ctx)
	if err != nil {
		return 0, err
	}
	manages := map[overlay.ID][]string{}
	for _, row := range rows {
		manages[row.ID], slots = row.Manages, slots+row.Slots
	}
	t.heading("1. A grid of %d nodes with %d slots", len(rows), slots)
	t.say("Each node is a real process on this machine. They joined by invitation and\nelected their managers. The two sites are a round trip of %s apart.",
		show.Duration(t.bed.World.RTT(0, len(t.bed.Nodes)-1, 0)))
	t.lines(append(drawTree(t.bed.Nodes, nil, func(n *testbed.Node) string {
		if len(manages[n.ID]) == 0 {
			return ""
		}
		return t.paint(cyan, "manages "+strings.Join(manages[n.ID], ", "))
	}), "")...)
	t.say("Both jobs below are submitted to %s. Their pictures show how many tasks\nran in each place, and how soon each node began its first.", t.origin.Name)
	if !t.bed.Confined {
		slots = t.origin.Slots
		t.say("%s\nA node takes others' tasks only if it can confine them, so here they all stay\non %s. docs/confinement.md says what a system needs.",
			t.paint(yellow, "This system cannot confine tasks."), t.origin.Name)
	}
	return slots, t.err
}

// spread is what is known of a job so far.
type spread struct {
	submitted time.Time
	tasks     map[*testbed.Node]int
	began     map[*testbed.Node]time.Duration // each node's first task, since the submission
	moved     testbed.Migrations
	primes    int
	cpu       time.Duration
}

func (t *Tour) showJob(ctx context.Context, c count, tasks int) (*spread, error) {
	origin, err := t.origin.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer origin.Close()
	s := &spread{submitted: time.Now(), tasks: map[*testbed.Node]int{}, began: map[*testbed.Node]time.Duration{}}
	id, err := origin.Submit(ctx, c.spec(t.awk, tasks))
	if err != nil {
		return nil, err
	}
	err = origin.Watch(ctx, string(id), api.Watch{Order: api.ByArrival, Follow: true}, func(u client.Update) error {
		for i := range u.Results {
			if err := t.record(s, &u.Results[i]); err != nil {
				return err
			}
		}
		t.sketch(t.drawSpread(s, tasks))
		return t.err
	})
	if err != nil {
		return nil, err
	}
	t.lines(append(t.drawSpread(s, tasks), "")...)
	if s.primes != c.primes {
		return nil, fmt.Errorf("the tasks counted %d primes below %d, but there are %d: run `grove doctor`, and report this as a bug", s.primes, c.limit, c.primes)
	}
	t.say("%s %s primes, the known answer, in %s.\nTasks: %s, %s, %s.", t.paint(green, "✓"), show.Number(s.primes), show.Duration(time.Since(s.submitted)),
		t.paint(tints[overlay.LevelCluster], fmt.Sprintf("%d in the same cluster", tasks-s.moved.Site-s.moved.Grid)),
		t.paint(tints[overlay.LevelSite], fmt.Sprintf("%d in the next cluster", s.moved.Site)),
		t.paint(tints[overlay.LevelGrid], fmt.Sprintf("%d at the other site", s.moved.Grid)))
	return s, t.err
}

func (t *Tour) record(s *spread, r *job.Result) error {
	primes, err := strconv.Atoi(strings.TrimSpace(string(r.Stdout.Inline)))
	worker := t.bed.Find(r.Worker)
	if r.Outcome != job.Succeeded || err != nil || worker == nil {
		return fmt.Errorf("task %d gave no count on node %s: %s", r.Index, r.Node, strings.TrimSpace(r.Reason+" "+string(r.Stderr.Inline)))
	}
	if began := time.UnixMicro(r.Started).Sub(s.submitted); s.tasks[worker] == 0 || began < s.began[worker] {
		s.began[worker] = began
	}
	s.tasks[worker]++
	s.moved.Add(t.origin, worker)
	s.primes += primes
	s.cpu += r.CPU
	return nil
}

// tints tell how far a node is from the origin.
var tints = [...]style{overlay.LevelCluster: green, overlay.LevelSite: cyan, overlay.LevelGrid: yellow}

// drawSpread gives each task one block, for as long as they fit.
func (t *Tour) drawSpread(s *spread, tasks int) []string {
	most := barWidth
	for _, count := range s.tasks {
		most = max(most, count)
	}
	return drawTree(t.bed.Nodes, s.tasks, func(n *testbed.Node) string {
		if s.tasks[n] == 0 {
			return t.paint(faint, " ·")
		}
		blocks := (s.tasks[n]*barWidth + most - 1) / most
		bar := t.paint(tints[t.origin.Path().Shared(n.Path())], strings.Repeat("■", blocks)) + strings.Repeat(" ", max(min(barWidth, tasks)-blocks, 0))
		return fmt.Sprintf("%2d %s %s", s.tasks[n], bar, t.paint(faint, "from "+show.Duration(s.began[n])))
	})
}
