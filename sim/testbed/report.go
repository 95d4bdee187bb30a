package testbed

import (
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Report is how a workload went, under the names that the simulator uses. Times
// count from a job's arrival, and cover the tasks that have a result.
type Report struct {
	Nodes int `json:"nodes"`
	Tasks int `json:"tasks"`
	// Failed tasks have a result. Unfinished ones have none, because their origin stayed down.
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`

	Makespan     float64    `json:"makespan_s"`  // from the first arrival to the last result
	MeanWait     float64    `json:"mean_wait_s"` // until the attempt that gave the result began
	MeanRun      float64    `json:"mean_run_s"`
	MeanResponse float64    `json:"mean_response_s"` // until the origin had the result
	P99Response  float64    `json:"p99_response_s"`
	Migrations   Migrations `json:"migrations"`
}

// Migrations counts the tasks that ran away from their origin, by the smallest
// group that holds both nodes.
type Migrations struct {
	Cluster int `json:"cluster"`
	Site    int `json:"site"`
	Grid    int `json:"grid"`
}

// Add counts a task that ran on worker.
func (m *Migrations) Add(origin, worker *Node) {
	switch level := origin.Path().Shared(worker.Path()); {
	case origin == worker:
	case level == overlay.LevelCluster:
		m.Cluster++
	case level == overlay.LevelSite:
		m.Site++
	default:
		m.Grid++
	}
}

// Find returns the node with that ID, or nil.
func (b *Bed) Find(id overlay.ID) *Node {
	if i := slices.IndexFunc(b.Nodes, func(n *Node) bool { return n.ID == id }); i >= 0 {
		return b.Nodes[i]
	}
	return nil
}

// tally adds up results. Its times are in seconds.
type tally struct {
	bed           *Bed
	tasks, failed int
	first, last   time.Time
	wait, run     float64
	responses     []float64
	migrations    Migrations
}

func newTally(b *Bed) tally {
	t := tally{bed: b}
	for _, j := range b.World.Jobs {
		t.tasks += j.Tasks
	}
	return t
}

// add can trust a worker's clock, since all nodes are on this machine.
func (t *tally) add(origin *Node, arrived, now time.Time, r *job.Result) {
	if t.first.IsZero() || arrived.Before(t.first) {
		t.first = arrived
	}
	if now.After(t.last) {
		t.last = now
	}
	if r.Outcome != job.Succeeded {
		t.failed++
	}
	started := now
	if r.Started != 0 {
		started = time.UnixMicro(r.Started)
	}
	t.wait += started.Sub(arrived).Seconds()
	t.run += r.Elapsed.Seconds()
	t.responses = append(t.responses, now.Sub(arrived).Seconds())
	if worker := t.bed.Find(r.Worker); worker != nil {
		t.migrations.Add(origin, worker)
	}
}

func (t *tally) progress(running int) api.Progress {
	return api.Progress{Total: t.tasks, Running: running, Succeeded: len(t.responses) - t.failed, Failed: t.failed}
}

func (t *tally) report() Report {
	r := Report{
		Nodes: len(t.bed.Nodes), Tasks: t.tasks, Failed: t.failed, Unfinished: t.tasks - len(t.responses),
		Makespan: t.last.Sub(t.first).Seconds(), Migrations: t.migrations,
	}
	if n := float64(len(t.responses)); n > 0 {
		slices.Sort(t.responses)
		for _, response := range t.responses {
			r.MeanResponse += response / n
		}
		r.MeanWait, r.MeanRun, r.P99Response = t.wait/n, t.run/n, t.responses[int(math.Ceil(0.99*n))-1]
	}
	return r
}
