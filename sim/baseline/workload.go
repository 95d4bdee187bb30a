package baseline

import (
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// workload is what a policy's authors would know of the tasks that they tune it for.
type workload struct {
	means []balancer.Work // of each job's tasks
	// typical is how long the mean task takes in the mean slot. Periods scale with it.
	typical time.Duration
}

func study(w *scenario.World) *workload {
	const sample = 64
	known := &workload{means: make([]balancer.Work, len(w.Jobs)), typical: time.Second}
	var work, tasks, speed, slots float64
	for j := range w.Jobs {
		n := min(w.Jobs[j].Tasks, sample)
		for i := range n {
			known.means[j] += w.Work(j, job.Index(i+1)) / balancer.Work(n)
		}
		known.means[j] = max(known.means[j], 1)
		work, tasks = work+float64(known.means[j])*float64(w.Jobs[j].Tasks), tasks+float64(w.Jobs[j].Tasks)
	}
	for _, n := range w.Nodes {
		speed, slots = speed+float64(n.Speed)*float64(n.Slots), slots+float64(n.Slots)
	}
	if tasks > 0 && slots > 0 {
		known.typical = max(balancer.Work(work/tasks).At(balancer.Speed(speed/slots)), time.Millisecond)
	}
	return known
}

// each returns the mean work of j's tasks, in seconds.
func (w *workload) each(j *job.Manifest) float64 {
	return time.Duration(w.means[sim.JobOf(j)]).Seconds()
}

// part returns a part of the typical task's time.
func (w *workload) part(share float64) time.Duration {
	return time.Duration(share * float64(w.typical))
}

// pace lets something happen at most once a period.
type pace struct{ next time.Duration }

func (p *pace) due(now, period time.Duration) bool {
	if now < p.next {
		return false
	}
	p.next = now + period
	return true
}
