package estimate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

const (
	// depth is the number of examples kept of each line of work.
	depth = 192
	// strangers is the number kept of all lines together, for a job that is like none of its own.
	strangers = 32
)

var P = [...]float64{1.5, 1, 0.5, 1, 1, 1, 0.5, 1, 0.3, 0.4, 5, 4, 0.9, 0.5, 1}

// History is the default model. Its zero value is ready for use.
type History struct {
	lines  lines
	latest []example
}

// Learn takes the work that a task of a successful job typically took.
func (h *History) Learn(f Features, w balancer.Work) {
	e := exampleOf(f, w)
	h.lines.add(lineOf(f), e, depth)
	h.latest = push(h.latest, e, strangers)
}

type vote struct{ work, weight float64 }

// Predict always returns its best guess, which is known only if the submitter has
// run the same program and command.
func (h *History) Predict(f Features) (estimate Estimate, known bool) {
	if len(h.latest) == 0 {
		return uninformed(f), false
	}
	q := traitsOf(f)
	own := h.lines.examples(lineOf(f))
	var buffer [depth + strangers]vote
	votes := buffer[:0]
	cast := func(examples []example, base float64) {
		for i := range examples {
			e := &examples[i]
			d := base + P[0]*differ(e.program, q.program) + P[1]*differ(e.queue, q.queue) + P[2]*differ(e.group, q.group) +
				P[3]*differ(e.request, q.request) + P[4]*min(math.Abs(e.request-q.request), 3) +
				P[5]*differ(e.tasks, q.tasks) + P[6]*math.Abs(e.tasks-q.tasks) +
				P[7]*math.Log(float64(len(examples)-i)+P[14]) + P[8]*math.Log(1+float64((q.at-e.at).Abs())/float64(time.Minute))
			work := float64(e.work)
			if e.request != q.request && e.request > 0 && q.request > 0 {
				work *= math.Exp(P[9] * (q.request - e.request))
				work = min(work, float64(f.Request))
			}
			votes = append(votes, vote{work, math.Exp(-d)})
		}
	}
	cast(own, 0)
	cast(h.latest, P[10])
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.work, b.work) })
	var below, above, best, work float64
	for _, v := range votes {
		above += v.weight / v.work
	}
	for _, v := range votes {
		if s := below/v.work + above*v.work; s > best {
			best, work = s, v.work
		}
		below += v.weight * v.work
		above -= v.weight / v.work
	}
	return newEstimate(work, 2*work), ranProgram(own, q.program)
}
