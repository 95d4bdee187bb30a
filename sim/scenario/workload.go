package scenario

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"
)

type workload struct {
	streams     []*stream
	utilization float64 // 0 leaves the jobs as drawn
	scale       string
	arrivals    span
	at          position // what to blame if the jobs cannot be built
}

func readWorkload(root *value, l *layout) workload {
	t := root.table("workload")
	t.allow("utilization", "scale")
	p := workload{utilization: t.amount("utilization", 0, targets), scale: t.word("scale", "time", "tasks"), at: root.where("stream")}
	jobs := 0
	for i, section := range root.tables("stream") {
		if i == MaxStreams {
			section.fail("stream", "too many: the limit is %d", MaxStreams)
			break
		}
		s := readStream(section, l)
		if jobs += s.jobs; jobs > MaxJobs {
			section.fail("jobs", "the streams have over %d jobs in all", MaxJobs)
		}
		if i == 0 {
			p.arrivals = s.span
		}
		p.streams, p.arrivals = append(p.streams, s), span{min(p.arrivals.start, s.start), max(p.arrivals.end, s.end)}
	}
	if !t.has("utilization") {
		t.forbid("without utilization", "scale")
	} else if p.at = t.where("utilization"); p.arrivals.end == p.arrivals.start {
		t.fail("utilization", `jobs must arrive over a period: give a [[stream]] a line such as over = "1h"`)
	}
	return p
}

// origins returns each stream's origins, or nil where any node will do. Streams that ask
// for a number of them pick from one order, and so share them.
func (p *workload) origins(l *layout, d dice) [][]int {
	origins := make([][]int, len(p.streams))
	var scattered []int
	for i, s := range p.streams {
		if origins[i] = s.origins; s.originCount > 0 {
			if scattered == nil {
				scattered = l.scattered(d)
			}
			origins[i] = scattered[:s.originCount]
		}
	}
	return origins
}

func (p *workload) build(w *World, origins [][]int, steady []int, d dice) error {
	for i, s := range p.streams {
		w.Jobs = append(w.Jobs, s.build(origins[i], steady, d.at(i))...)
	}
	if len(w.Jobs) > 0 && !slices.ContainsFunc(w.Nodes, func(n Node) bool { return n.Slots > 0 }) {
		return p.at.errorf("no node has a slot to run these jobs in: raise slots")
	}
	slices.SortStableFunc(w.Jobs, func(a, b Job) int { return cmp.Compare(a.At, b.At) })
	for i := range w.Jobs {
		w.Jobs[i].Name = w.Jobs[i].stream.name + "-" + strconv.Itoa(i+1)
	}
	w.arrivals = p.arrivals
	if err := cmp.Or(p.size(w, 1), checkRoom(w)); err != nil || p.utilization == 0 {
		return err
	}
	return p.fit(w)
}

// size gives each job but a gang factor times its tasks. Rounding is random, so that many
// small jobs grow smoothly with the factor.
func (p *workload) size(w *World, factor float64) error {
	total := 0.0
	for i := range w.Jobs {
		j := &w.Jobs[i]
		tasks := max(1, math.Floor(j.size*factor+0.001+0.998*j.dice.at(0).unit()))
		if j.Talk != nil {
			tasks = float64(j.Tasks)
		}
		if total += tasks; total > MaxTasks {
			return p.at.errorf("the jobs have over %d tasks in all: use fewer or longer ones", MaxTasks)
		}
		j.Tasks = int(tasks)
	}
	return nil
}

// fit scales the jobs' sizes, or the time between them, until the world has the wanted
// utilization. One step is not enough: tasks are whole, and owners' load varies with time.
func (p *workload) fit(w *World) error {
	const steps, aim, tolerance = 40, 0.001, 0.02
	factor, drawn := 1.0, slices.Clone(w.Jobs)
	for step := 0; ; step++ {
		excess := w.Utilization() / p.utilization
		miss := math.Abs(excess - 1)
		switch {
		case miss <= aim, step >= steps/2 && miss <= tolerance:
			return nil
		case excess == 0:
			return p.at.errorf("utilization: the owners leave nothing for the jobs")
		case step == steps:
			return p.at.errorf("utilization: scaling %s ends at %.1f%%: change the number of jobs, their work or their period", p.scale, 100*excess*p.utilization)
		case p.scale == "tasks":
			factor /= excess
			if err := p.size(w, factor); err != nil {
				return err
			}
		default:
			if factor *= excess; factor*float64(p.arrivals.end-p.arrivals.start) > float64(maxTime) {
				return p.at.errorf("utilization: the jobs would arrive over more than %s: use fewer or shorter ones", times.format(times.most))
			}
			stretch := func(at time.Duration) time.Duration {
				return p.arrivals.start + time.Duration(float64(at-p.arrivals.start)*factor)
			}
			for i := range w.Jobs {
				w.Jobs[i].At = stretch(drawn[i].At)
			}
			w.arrivals.end = stretch(p.arrivals.end)
		}
	}
}
