package core

import (
	"maps"
	"slices"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// A broken node fails tasks faster than others finish them, and would draw most of a job.
const (
	// suspectAfter is how many failures, with no success, make a node a suspect.
	suspectAfter = 5
	// Failures say nothing of a node if the others have more than one for this many successes.
	successesPerFailure = 3
)

// score counts how the tasks of a job ended.
type score struct{ succeeded, failed int }

// scores are a job's, as far as this node has seen its results.
type scores struct {
	byNode map[overlay.ID]score
	proven score // of the nodes that have had a success
}

func (s *scores) add(r *job.Result) {
	if s.byNode == nil {
		s.byNode = map[overlay.ID]score{}
	}
	own := s.byNode[r.Worker]
	if r.Outcome == job.Succeeded {
		if own.succeeded == 0 {
			s.proven.failed += own.failed
		}
		own.succeeded++
		s.proven.succeeded++
	} else if own.failed++; own.succeeded > 0 {
		s.proven.failed++
	}
	s.byNode[r.Worker] = own
}

// failsAlone reports whether a node has failed every task, while a node that does better is running
// some. So it holds only while the job moves without that node, and needs no deadline.
func (j *jobState) failsAlone(node overlay.ID) bool {
	own, proven := j.scores.byNode[node], j.scores.proven
	if own.succeeded > 0 || own.failed < suspectAfter || proven.failed*successesPerFailure > proven.succeeded || j.manifest.Ranks > 0 {
		return false
	}
	h := j.letting()
	if h == nil {
		return false
	}
	better := func(other overlay.ID) bool {
		s := j.scores.byNode[other]
		return s.succeeded > 0 || s.failed == 0
	}
	if better(j.n.cfg.Self.ID) && !h.running().Empty() {
		return true
	}
	return slices.ContainsFunc(h.tenants, func(t *tenant) bool { return t.counted > 0 && better(t.ID) })
}

// failing lists the nodes that fail alone.
func (j *jobState) failing() []overlay.ID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(j.scores.byNode)), func(node overlay.ID) bool { return !j.failsAlone(node) })
}
