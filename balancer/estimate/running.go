package estimate

import (
	"math"

	"github.com/grovegrid/grove/balancer"
)

const (
	// span is the number of tasks at which the mean stops growing longer, and starts to follow drift.
	span = 32
	// priorTasks is the number of the job's own tasks that a prior is worth.
	priorTasks = 2
	// refuted is the ratio between a prior and the job's own mean beyond which the prior is ignored.
	refuted = 3
	// deviations above the mean make the upper estimate.
	deviations = 2
)

// Running estimates the work of one job's tasks from those that have finished. It
// gives their mean, which is what adds up to a queue's time. Its zero value is ready
// for use, and expects nothing until it has a sample.
type Running struct {
	// Prior is what a Model knew beforehand, if anything. Its weight fades to nothing over 32 tasks.
	Prior Estimate

	mean, variance float64
	samples        int
}

// Observe learns from a task that finished.
func (r *Running) Observe(w balancer.Work) {
	r.samples++
	weight, miss := 1/float64(min(r.samples, span)), float64(plausible(float64(w)))-r.mean
	r.mean += weight * miss
	r.variance = (1 - weight) * (r.variance + weight*miss*miss)
}

// Samples returns the number of tasks observed.
func (r *Running) Samples() int { return r.samples }

// Expected returns the mean work of the next tasks, or 0 with neither prior nor sample.
func (r *Running) Expected() balancer.Work { return r.blend(r.Prior.Work, r.mean) }

// Upper returns an amount that most tasks stay under. It is never less than Expected.
func (r *Running) Upper() balancer.Work {
	// A few samples understate the spread, and one shows none.
	margin := r.mean / float64(min(max(r.samples, 1), span))
	return r.blend(max(r.Prior.Upper, r.Prior.Work), r.mean+margin+deviations*math.Sqrt(r.variance))
}

func (r *Running) blend(prior balancer.Work, own float64) balancer.Work {
	expected := float64(r.Prior.Work)
	switch {
	case r.samples == 0 && expected <= 0:
		return 0
	case r.samples == 0:
		return plausible(float64(prior))
	case r.samples >= span || expected > refuted*r.mean || r.mean > refuted*expected:
		return plausible(own)
	}
	weight := priorTasks * (1 - float64(r.samples)/span)
	return plausible(own + (float64(prior)-own)*weight/(weight+float64(r.samples)))
}
