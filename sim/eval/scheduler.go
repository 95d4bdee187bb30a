package eval

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/backfill"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/sim/trace"
)

// A scheduler runs a log's jobs on one machine. The planner never sees a run time, and
// the model only when the job ends in this schedule.
type scheduler struct {
	planner backfill.Planner
	model   estimate.Model

	running running
	waiting []backfill.Task // oldest first
	queued  []int           // the job of each
}

// schedule returns when each job starts, or nil if one would after trace.MaxTime.
func (s *scheduler) schedule(log trace.Log) []time.Duration {
	jobs, starts := log.Jobs, make([]time.Duration, len(log.Jobs))
	for next := 0; next < len(jobs) || len(s.waiting) > 0; {
		now := s.running.nextEnd()
		if next < len(jobs) {
			now = min(now, jobs[next].Submit)
		}
		if now > trace.MaxTime {
			return nil
		}
		for ; next < len(jobs) && jobs[next].Submit == now; next++ {
			t := backfill.Task{Width: jobs[next].Processors, Since: now}
			t.Expected, t.Cautious = s.planner.Policy.Estimates(s.model, featuresOf(jobs[next]))
			s.waiting, s.queued = append(s.waiting, t), append(s.queued, next)
		}
		for s.running.nextEnd() == now {
			j := jobs[s.running.end()]
			s.model.Learn(featuresOf(j), balancer.Work(j.Run))
		}
		if len(s.waiting) == 0 {
			continue
		}
		plan := s.planner.Plan(backfill.Pool{Now: now, Slots: log.Processors, Running: s.running.tasks}, s.waiting)
		for _, i := range plan {
			t, job := s.waiting[i], s.queued[i]
			t.Since, starts[job] = now, now
			s.running.start(t, ending{now + jobs[job].Run, job})
		}
		slices.Sort(plan)
		s.waiting, s.queued = without(s.waiting, plan), without(s.queued, plan)
	}
	return starts
}

// without removes the items at some rising indices. It moves those in front of them, so
// that serving the head of a long queue is cheap.
func without[T any](list []T, indices []int) []T {
	for n, indice := range slices.Backward(indices) {
		from := 0
		if n > 0 {
			from = indices[n-1] + 1
		}
		copy(list[from+len(indices)-n:], list[from:indice])
	}
	return list[len(indices):]
}

// running is a heap by end, which keeps the ends apart from what the planner may know.
type running struct {
	tasks   []backfill.Task
	endings []ending
}

type ending struct {
	at  time.Duration
	job int
}

func (r *running) nextEnd() time.Duration {
	if len(r.endings) == 0 {
		return math.MaxInt64
	}
	return r.endings[0].at
}

func (r *running) start(t backfill.Task, e ending) {
	r.tasks, r.endings = append(r.tasks, t), append(r.endings, e)
	heap.Push(r, nil)
}

// end removes the job that ends first, and returns it.
func (r *running) end() int {
	job := r.endings[0].job
	heap.Pop(r)
	return job
}

func (r *running) Len() int { return len(r.tasks) }

func (r *running) Less(i, j int) bool {
	a, b := r.endings[i], r.endings[j]
	return a.at < b.at || a.at == b.at && a.job < b.job
}

func (r *running) Swap(i, j int) {
	r.tasks[i], r.tasks[j] = r.tasks[j], r.tasks[i]
	r.endings[i], r.endings[j] = r.endings[j], r.endings[i]
}

// Push and Pop carry no value, which would be allocated: start and end move it.
func (r *running) Push(any) {}

func (r *running) Pop() any {
	r.tasks, r.endings = r.tasks[:len(r.tasks)-1], r.endings[:len(r.endings)-1]
	return nil
}
