package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/grovegrid/grove/balancer"
)

const (
	// depth is the number of examples kept of each line of work.
	depth = 256
	// strangers is the number kept of all lines together, for a job that is like none of its own.
	strangers = 32
	// An example that is further than the nearest by negligible has no vote.
	negligible = 5.0
	// upperShare of the votes lie at or under the upper estimate, before its margin.
	upperShare = 0.9
)

// History is the default model. Past jobs in the same line of work vote for the work
// that they took, with more weight the more alike and recent they are, and the
// prediction is the vote with the least expected error. Its zero value is ready for use.
type History struct {
	lines  lines
	latest []example // of any line, oldest first
}

// Learn takes the work that a task of a successful job typically took.
func (h *History) Learn(f Features, w balancer.Work) {
	e := exampleOf(f, w)
	h.lines.add(lineOf(f), e, depth)
	h.latest = push(h.latest, e, strangers)
}

// Predict always returns its best guess. That is known only if the submitter has
// run the same program and command, on input of a like size.
func (h *History) Predict(f Features) (estimate Estimate, known bool) {
	if len(h.latest) == 0 {
		return uninformed(f), false
	}
	job, own := traitsOf(f), h.lines.examples(lineOf(f))
	var buffer [depth + strangers]vote
	votes := poll(buffer[:0], &job, own, 0)
	if known = precedented(&job, own); !known {
		votes = poll(votes, &job, h.latest, perStranger)
	}
	votes = weigh(votes, &job)
	return newEstimate(leastError(votes), upper(votes)), known
}

type vote struct {
	voter        *example
	distance     float64
	work, weight float64 // once it is weighed
}

// weigh fills in the votes that count, drops the rest, and sorts them by work.
func weigh(votes []vote, job *traits) []vote {
	nearest := math.Inf(1)
	for _, v := range votes {
		if v.distance < nearest {
			nearest = v.distance
		}
	}
	counted := votes[:0]
	for _, v := range votes {
		if v.distance < nearest+negligible {
			v.work, v.weight = v.voter.workUnder(job.request), math.Exp(nearest-v.distance)
			counted = append(counted, v)
		}
	}
	slices.SortFunc(counted, func(a, b vote) int { return cmp.Compare(a.work, b.work) })
	return counted
}

// leastError returns the work that minimizes the weighted sum of |work − vote| / max(work, vote).
// Each term is one minus the ratio of the smaller to the larger, so the best is always
// one of the votes, and two running sums score them all.
func leastError(votes []vote) (work float64) {
	var below, best float64
	var above [depth + strangers + 1]float64
	for i := len(votes) - 1; i >= 0; i-- {
		above[i] = above[i+1] + votes[i].weight/votes[i].work
	}
	for i, v := range votes {
		if agreement := below/v.work + above[i]*v.work; agreement > best {
			best, work = agreement, v.work
		}
		below += v.weight * v.work
	}
	return work
}

// upper adds a margin that shrinks as more votes carry weight.
func upper(votes []vote) (work float64) {
	var total, passed float64 // total is at least 1, the weight of the nearest
	for _, v := range votes {
		total += v.weight
	}
	for _, v := range votes {
		if work, passed = v.work, passed+v.weight; passed >= upperShare*total {
			break
		}
	}
	return work * (1 + 0.5/total)
}
