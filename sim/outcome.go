package sim

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Measures are the figures of one run. Times are in seconds, and means are over tasks.
type Measures struct {
	Policy string `json:"policy"`
	Nodes  int    `json:"nodes"`
	Tasks  int    `json:"tasks"`
	// Makespan runs from the first submission until the last result is recorded.
	Makespan float64 `json:"makespan_s"`
	// A task waits from its job's submission until its recorded attempt starts.
	// Its response ends when the origin has the result on disk.
	MeanWait     float64 `json:"mean_wait_s"`
	MeanRun      float64 `json:"mean_run_s"`
	MeanResponse float64 `json:"mean_response_s"`
	P99Response  float64 `json:"p99_response_s"`
	// BoundedSlowdown is the mean of max(1, response / max(run, 10 s)).
	BoundedSlowdown float64 `json:"bounded_slowdown"`
	// Utilization is the share of all slots' time, over the makespan, that tasks ran in.
	Utilization float64 `json:"utilization"`
	// ControlMessages counts every message and every delivery of gossip.
	ControlMessages int `json:"control_messages"`
	// WANBytes counts the files, and the ranks' messages, that crossed between sites.
	WANBytes   balancer.Bytes `json:"wan_bytes"`
	Migrations Migrations     `json:"migrations"`

	// The messages that single nodes sent and received.
	MedianNodeMessages     int `json:"median_node_messages"`
	BusiestManagerMessages int `json:"busiest_manager_messages"`
	BusiestNodeMessages    int `json:"busiest_node_messages"`
	// Failed counts tasks that were lost too often, and Reruns all attempts that were cut short.
	Failed int `json:"failed"`
	Reruns int `json:"reruns"`
	// WastedWork is all that was computed, in seconds of a slot at speed 1, beyond one
	// run of each task that succeeded, or as many as had to agree on it.
	WastedWork float64 `json:"wasted_work_s"`
	// WrongAccepted counts the tasks that succeeded with a wrong answer.
	WrongAccepted int `json:"wrong_accepted"`
}

// Migrations counts the tasks that ran away from their origin, by the lowest
// group that holds both nodes.
type Migrations struct {
	Cluster int `json:"cluster"`
	Site    int `json:"site"`
	Grid    int `json:"grid"`
}

// Outcome is what a run measured.
type Outcome struct {
	Measures
	Responses []float32      // of all tasks, in seconds, rising
	Messages  map[string]int // by kind
	// Load has each cluster's share of busy slots in consecutive spans of LoadStep,
	// from the scenario's time 0.
	Load     []ClusterLoad
	LoadStep time.Duration
}

// ClusterLoad is how busy a cluster was over time.
type ClusterLoad struct {
	Site, Cluster string
	Slots         int
	Busy          []float64
}

// loadSpans is the most spans in a ClusterLoad. The step doubles to stay within it.
const loadSpans = 256

// tally gathers the figures of a run as it goes.
type tally struct {
	p                    *play
	out                  Outcome
	total, done, running int
	busy                 time.Duration
	wasted               balancer.Work // so far; it includes the work of results that are on their way
	last                 time.Duration // the latest result
	cluster              []int         // by host: its place in out.Load
}

func (t *tally) watch(p *play) {
	t.p, t.out.Messages, t.out.LoadStep = p, map[string]int{}, 10*time.Millisecond
	for _, j := range p.world.Jobs {
		t.total += j.Tasks
	}
	t.out.Responses = make([]float32, 0, t.total)
	for i, h := range p.Hosts {
		h.Messages = 0
		if path := p.seats[i]; i == 0 || path[0] != p.seats[i-1][0] {
			t.out.Load = append(t.out.Load, ClusterLoad{Site: path.Site(), Cluster: path.Cluster(), Busy: make([]float64, loadSpans)})
		}
		t.cluster = append(t.cluster, len(t.out.Load)-1)
		t.out.Load[len(t.out.Load)-1].Slots += h.Config.Slots
	}
	p.Observer = Observer{
		Sent:     func(_, _ *Host, m overlay.Message) { t.out.Messages[m.Kind()]++ },
		Gossiped: func(_ *Host, news *overlay.News, receivers int) { t.out.Messages[news.Kind()] += receivers },
		Started:  func(*Host, *job.Manifest, core.Task) { t.running++ },
		Stopped:  t.stopped,
		Worked:   t.worked,
		Recorded: t.recorded,
		Copied: func(from, to *Host, size balancer.Bytes) {
			if path := p.seats[from.Index]; path.Shared(p.seats[to.Index]) == path.Top() {
				t.out.WANBytes += size
			}
		},
	}
}

func (t *tally) stopped(h *Host, _ *job.Manifest, _ core.Task, since time.Duration, ended bool) {
	from, to := since-WarmUp, t.p.now-WarmUp
	t.running--
	t.busy += to - from
	if !ended {
		t.out.Reruns++
	}
	for to >= t.out.LoadStep*loadSpans {
		t.out.LoadStep *= 2
		for _, c := range t.out.Load {
			for i := range loadSpans / 2 {
				c.Busy[i] = c.Busy[2*i] + c.Busy[2*i+1]
			}
			clear(c.Busy[loadSpans/2:])
		}
	}
	busy, step := t.out.Load[t.cluster[h.Index]].Busy, t.out.LoadStep
	for i := from / step; i*step < to; i++ {
		busy[i] += float64(min(to, (i+1)*step) - max(from, i*step))
	}
}

func (t *tally) worked(m *job.Manifest, done balancer.Work) {
	t.wasted += done * balancer.Work(m.Needs.Width())
}

func (t *tally) recorded(origin *Host, m *job.Manifest, r *job.Result) {
	out, submitted := &t.out, WarmUp+t.p.world.Jobs[JobOf(m)].At
	response, run := (t.p.now - submitted).Seconds(), r.Elapsed.Seconds()
	t.done, t.last = t.done+1, t.p.now
	out.Responses = append(out.Responses, float32(response))
	out.MeanResponse += response
	out.BoundedSlowdown += max(1, response/max(run, 10))
	if r.Outcome != job.Succeeded {
		out.Failed++
		out.MeanWait += response
		return
	}
	t.worked(m, -t.p.world.Work(JobOf(m), r.Index)*balancer.Work(max(m.Verify, 1)))
	if r.Stdout.Size > 0 {
		out.WrongAccepted++
	}
	out.MeanRun += run
	out.MeanWait += max(time.Duration(r.Started)*time.Microsecond-submitted, 0).Seconds()
	if worker := t.p.byID[r.Worker]; worker != origin {
		switch t.p.seats[origin.Index].Shared(t.p.seats[worker.Index]) {
		case overlay.LevelCluster:
			out.Migrations.Cluster++
		case overlay.LevelSite:
			out.Migrations.Site++
		default:
			out.Migrations.Grid++
		}
	}
}

func (t *tally) outcome(policy string) *Outcome {
	out := t.out
	out.Policy, out.Nodes, out.Tasks = policy, len(t.p.Hosts), t.total
	slots, messages := 0, make([]int, 0, out.Nodes)
	for _, h := range t.p.Hosts {
		slots, messages = slots+h.Config.Slots, append(messages, h.Messages)
		if h.Node != nil && len(h.Node.Self().Claims) > 0 {
			out.BusiestManagerMessages = max(out.BusiestManagerMessages, h.Messages)
		}
	}
	slices.Sort(messages)
	out.MedianNodeMessages, out.BusiestNodeMessages = messages[out.Nodes/2], messages[out.Nodes-1]
	for _, n := range out.Messages {
		out.ControlMessages += n
	}
	if t.total == 0 {
		return &out
	}
	slices.Sort(out.Responses)
	tasks := float64(t.total)
	out.Makespan = (t.last - WarmUp - t.p.world.Jobs[0].At).Seconds()
	out.MeanWait, out.MeanRun, out.MeanResponse = out.MeanWait/tasks, out.MeanRun/tasks, out.MeanResponse/tasks
	out.BoundedSlowdown /= tasks
	out.WastedWork = time.Duration(t.wasted).Seconds()
	out.P99Response = float64(out.Responses[(99*t.total+99)/100-1])
	out.Utilization = t.busy.Seconds() / (float64(max(slots, 1)) * out.Makespan)
	for i := range out.Load {
		c := &out.Load[i]
		c.Busy = c.Busy[:min((t.last-WarmUp)/out.LoadStep+1, loadSpans)]
		for k := range c.Busy {
			c.Busy[k] /= float64(out.LoadStep) * float64(max(c.Slots, 1))
		}
	}
	return &out
}
