package estimate

import (
	"math"

	"github.com/grovegrid/grove/balancer"
)

// lastTwo predicts the mean of the last two jobs in the same line of work.
type lastTwo struct{ lines lines }

func (l *lastTwo) Learn(f Features, w balancer.Work) { l.lines.add(lineOf(f), exampleOf(f, w), 2) }

func (l *lastTwo) Predict(f Features) (Estimate, bool) {
	job, examples := traitsOf(f), l.lines.examples(lineOf(f))
	if len(examples) == 0 {
		return uninformed(f), false
	}
	a, b := float64(examples[0].work), float64(examples[len(examples)-1].work)
	return newEstimate((a+b)/2, max(a, b)), precedented(&job, examples)
}

// The parameters of instance-based learning, as published.
const (
	instanceCount = 700
	neighbours    = 5
	kernelWidth   = 0.125 // t², in exp(-distance / 2t²)
)

// instances is instance-based learning: the weighted mean of the nearest recent
// jobs, by submitter, group, program, queue and number of tasks.
type instances struct{ recent []instance }

type instance struct {
	line                  uint64 // stands for the submitter
	group, program, queue uint32
	tasks, work           float64
}

func instanceOf(f Features, w balancer.Work) instance {
	e := exampleOf(f, w)
	return instance{lineOf(f), e.group, e.program, e.queue, float64(max(f.Tasks, 0)), float64(e.work)}
}

func (m *instances) Learn(f Features, w balancer.Work) {
	m.recent = push(m.recent, instanceOf(f, w), instanceCount)
}

func (m *instances) Predict(f Features) (Estimate, bool) {
	if len(m.recent) == 0 {
		return uninformed(f), false
	}
	query, known := instanceOf(f, 0), false
	var sum, weights, longest float64
	for _, n := range m.nearest(query) {
		if n.instance != nil {
			weight := math.Exp(-math.Sqrt(n.squared) / (2 * kernelWidth))
			sum, weights, longest = sum+weight*n.work, weights+weight, max(longest, n.work)
			known = known || (n.line == query.line && n.program == query.program)
		}
	}
	return newEstimate(sum/weights, longest), known
}

type neighbour struct {
	*instance
	squared float64 // distance
}

// nearest breaks ties in favour of the newest.
func (m *instances) nearest(q instance) (found [neighbours]neighbour) {
	fewest, greatest := q.tasks, q.tasks
	for i := range m.recent {
		if tasks := m.recent[i].tasks; tasks < fewest {
			fewest = tasks
		} else if tasks > greatest {
			greatest = tasks
		}
	}
	scale := 1 / max(greatest-fewest, 1)
	for k := range found {
		found[k].squared = math.Inf(1)
	}
	for i := len(m.recent) - 1; i >= 0 && found[neighbours-1].squared > 0; i-- {
		e := &m.recent[i]
		apart := (e.tasks - q.tasks) * scale
		squared := apart*apart + differ(e.line, q.line) + differ(e.group, q.group) + differ(e.program, q.program) + differ(e.queue, q.queue)
		for k := neighbours - 1; k >= 0 && squared < found[k].squared; k-- {
			if k+1 < neighbours {
				found[k+1] = found[k]
			}
			found[k] = neighbour{e, squared}
		}
	}
	return found
}
