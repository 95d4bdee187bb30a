// Package timeline sums up when and where a job's tasks ran, in a size that does not
// grow with their number. It may import node/api, node/job and overlay.
package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// The limits on an api.Timeline.
const (
	MaxSteps  = 192
	MaxLanes  = 40
	MaxSpans  = 600
	MaxListed = 40 // failed tasks, and running ones
)

// Timeline takes results in any order. It is not safe for concurrent use.
type Timeline struct {
	start   time.Time
	step    time.Duration // doubles whenever a task ends past the last step
	end     time.Duration
	results int
	lanes   map[worker]*lane
	spans   []span      // nil once there are too many
	failed  []job.Index // the lowest, in order
}

type worker struct {
	cluster overlay.Group
	name    string
}

type lane struct {
	tasks    int
	seconds  [MaxSteps]float64
	failures [MaxSteps]int32
}

type span struct {
	api.Span
	worker worker
}

// New returns the empty timeline of a job that was submitted at start.
func New(start time.Time) *Timeline {
	return &Timeline{start: start, step: time.Millisecond, lanes: map[worker]*lane{}}
}

// Results counts those that were added.
func (t *Timeline) Results() int { return t.results }

// Add takes a result that had arrived by some time. A worker's clock may say
// anything, so the task is moved, and if need be cut, to lie between the start and then.
func (t *Timeline) Add(r *job.Result, by time.Time) {
	// Sub saturates, and the limit keeps the steps' bounds from overflowing.
	latest := min(max(by.Sub(t.start), 0), math.MaxInt64/4)
	length := min(max(r.Elapsed, 0), latest)
	from := min(max(time.UnixMicro(r.Started).Sub(t.start), 0), latest-length)
	if r.Started == 0 { // it was lost, or never started: the last that is known to have happened is the best guess
		from = min(t.end, latest-length)
	}
	to := from + length
	for t.end = max(t.end, to); to >= t.step*MaxSteps; {
		t.coarsen()
	}

	w, failed := worker{r.Cluster, r.Node}, r.Outcome != job.Succeeded
	l := t.lanes[w]
	if l == nil {
		l = new(lane)
		t.lanes[w] = l
	}
	l.tasks++
	for k := from / t.step; k <= to/t.step; k++ {
		l.seconds[k] += (min(to, (k+1)*t.step) - max(from, k*t.step)).Seconds()
	}
	if failed {
		l.failures[to/t.step]++
		if at, _ := slices.BinarySearch(t.failed, r.Index); at < MaxListed {
			t.failed = slices.Insert(t.failed[:min(len(t.failed), MaxListed-1)], at, r.Index)
		}
	}
	if t.results++; t.results > MaxSpans {
		t.spans = nil
		return
	}
	t.spans = append(t.spans, span{api.Span{Index: r.Index, StartSeconds: from.Seconds(), EndSeconds: to.Seconds(), Failed: failed}, w})
}

func (t *Timeline) coarsen() {
	t.step *= 2
	for _, l := range t.lanes {
		halve(l.seconds[:])
		halve(l.failures[:])
	}
}

// halve adds up each pair of steps.
func halve[N float64 | int32](steps []N) {
	for k := range len(steps) / 2 {
		steps[k] = steps[2*k] + steps[2*k+1]
	}
	clear(steps[len(steps)/2:])
}

// place is a site, a cluster and a node, or the first of those.
type place [3]string

func (w worker) place(depth int) place {
	p := place{2: w.name}
	p[0], p[1] = w.cluster.Names()
	clear(p[depth:])
	return p
}

// places returns the finest that fit in MaxLanes, in order, and their depth.
func (t *Timeline) places() ([]place, int) {
	for depth := len(place{}); ; depth-- {
		found := map[place]bool{}
		for w := range t.lanes {
			found[w.place(depth)] = true
		}
		if len(found) <= MaxLanes {
			return slices.SortedFunc(maps.Keys(found), func(a, b place) int { return slices.Compare(a[:], b[:]) }), depth
		}
	}
}

// View returns all but what only the caller knows: Running and Unread.
func (t *Timeline) View() api.Timeline {
	places, depth := t.places()
	v := api.Timeline{
		Start: t.start, StepSeconds: t.step.Seconds(), Lanes: make([]api.Lane, len(places)),
		Spans: make([]api.Span, len(t.spans)), Failed: append([]job.Index{}, t.failed...), Running: []api.RunningTask{},
	}
	steps := int(t.end/t.step) + 1
	for k, p := range places {
		v.Lanes[k] = api.Lane{Site: p[0], Cluster: p[1], Node: p[2], Busy: make([]float64, steps), Failures: make([]int, steps)}
	}
	for w, l := range t.lanes {
		sum := &v.Lanes[slices.Index(places, w.place(depth))]
		sum.Tasks += l.tasks
		for k := range steps {
			sum.Busy[k] += l.seconds[k]
			sum.Failures[k] += int(l.failures[k])
		}
	}
	for _, l := range v.Lanes {
		for k, seconds := range l.Busy {
			l.Busy[k] = math.Round(seconds/v.StepSeconds*1e3) / 1e3 // more digits would only lengthen the answer
		}
	}
	for k, s := range t.spans {
		s.Lane = slices.Index(places, s.worker.place(depth))
		v.Spans[k] = s.Span
	}
	slices.SortFunc(v.Spans, func(a, b api.Span) int {
		return cmp.Or(cmp.Compare(a.StartSeconds, b.StartSeconds), cmp.Compare(a.Index, b.Index))
	})
	return v
}
