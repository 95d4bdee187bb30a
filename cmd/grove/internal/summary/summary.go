// Package summary words what a run says besides its tasks' output: how the job
// ended, and which tasks failed. It may import node/api, node/catalog and node/job.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// A summary stays about a screen long however many tasks fail.
const (
	maxGroups   = 10
	maxExamples = 5
)

// Summary gathers a job's failures in bounded memory.
type Summary struct {
	spec     *job.Spec
	template *job.Template
	groups   []*group
	unlisted int // failures that fit no group once there were maxGroups
}

// A group is the tasks that failed in the same way, with the same last words.
type group struct {
	cause    string
	stderr   []string
	tasks    int
	examples []example // the lowest indices
}

const abandoned = "stopped, as another rank failed"

// order puts the ranks that were only stopped after the failures that stopped them.
func (g *group) order() int {
	if g.cause == abandoned {
		return job.MaxTasks + int(g.examples[0].index)
	}
	return int(g.examples[0].index)
}

type example struct {
	index job.Index
	node  string
}

// New returns an empty Summary of a job.
func New(spec *job.Spec) *Summary { return &Summary{spec: spec, template: job.NewTemplate(spec)} }

// AddFailure notes a task that failed, and the end of its stderr.
func (s *Summary) AddFailure(r job.Result, stderr *Tail) {
	cause, lines := s.cause(r.Exit), stderr.Lines()
	if r.Outcome == job.Abandoned { // their last words would split them, and crowd out the cause
		lines = nil
	}
	k := slices.IndexFunc(s.groups, func(g *group) bool { return g.cause == cause && slices.Equal(g.stderr, lines) })
	if k < 0 {
		if k = len(s.groups); k == maxGroups {
			s.unlisted++
			return
		}
		s.groups = append(s.groups, &group{cause: cause, stderr: lines})
	}
	g := s.groups[k]
	g.tasks++
	g.examples = append(g.examples, example{r.Index, r.Node})
	slices.SortFunc(g.examples, func(a, b example) int { return cmp.Compare(a.index, b.index) })
	g.examples = g.examples[:min(len(g.examples), maxExamples)]
}

func (s *Summary) cause(e job.Exit) string {
	var cause string
	switch e.Outcome {
	case job.Exited:
		cause = show.ExitCode(e.Code)
	case job.Signalled:
		return "killed by " + show.Signal(e.Code)
	case job.TimedOut:
		return "ran past the time limit of " + s.spec.TimeLimit.String()
	case job.OutOfMemory:
		if s.spec.Needs.Memory > 0 {
			return "used more memory than the " + show.Size(int64(s.spec.Needs.Memory)) + " of --memory"
		}
		cause = "out of memory"
	case job.OverLimit:
		cause = "over a limit"
	case job.Abandoned:
		return abandoned
	case job.Disputed:
		cause = "not verified"
	case job.TooMuchOutput:
		cause = "too much output"
	case job.NotStarted:
		cause = "could not start"
	default:
		cause = "lost"
	}
	if e.Reason != "" {
		cause += ": " + show.Clip(e.Reason, 300)
	}
	return cause
}

// Text returns the summary of a job that has ended. command is how to call grove
// for this job's home, and files are the lines about the files that it made.
func (s *Summary) Text(status api.Status, elapsed time.Duration, command string, files ...string) string {
	var lines []string
	slices.SortFunc(s.groups, func(a, b *group) int { return cmp.Compare(a.order(), b.order()) })
	for _, g := range s.groups {
		lines = append(lines, s.describe(g)...)
	}
	if s.unlisted > 0 {
		lines = append(lines, fmt.Sprintf("%s failed in other ways: see %s status %s --tasks", show.Count(s.unlisted, "more task"), command, status.ID))
	}
	ending := fmt.Sprintf("Job %s: %s in %s", status.ID, show.Counts(status.Progress), show.Duration(elapsed))
	if len(status.Nodes) > 0 {
		ending += " on " + show.Places(status)
	}
	lines = append(lines, ending)
	if status.Disagreements > 0 {
		lines = append(lines, fmt.Sprintf("  Nodes disagreed %s. See %s status %s --tasks", show.Disagreements(status), command, status.ID))
	}
	if status.Reason != "" {
		lines = append(lines, "  "+show.Harmless(status.Reason))
	}
	lines = append(lines, files...)
	if status.State != api.StateSucceeded {
		lines = append(lines, RetryLine(status.ID, command))
	}
	return strings.Join(lines, "\n")
}

// RetryLine tells how to run again the tasks that did not succeed.
func RetryLine(id job.ID, command string) string {
	return fmt.Sprintf("To run what did not succeed: %s retry %s", command, id)
}

func (s *Summary) describe(g *group) []string {
	var lines []string
	if g.tasks == 1 {
		lines = append(lines, fmt.Sprintf("Failed: %s: %s", s.name(g.examples[0]), g.cause))
	} else {
		lines = append(lines, fmt.Sprintf("Failed: %s: %s", show.Count(g.tasks, "task"), g.cause))
		for _, e := range g.examples {
			lines = append(lines, "  "+s.name(e))
		}
		if more := g.tasks - len(g.examples); more > 0 {
			lines = append(lines, "  and "+show.Number(more)+" more")
		}
	}
	for _, line := range g.stderr {
		lines = append(lines, "  | "+line)
	}
	return lines
}

func (s *Summary) name(e example) string {
	name := fmt.Sprintf("task %d", e.index)
	if s.spec.Ranks > 0 {
		name += fmt.Sprintf(", rank %d", s.spec.Rank(e.index))
	}
	if values := s.template.Values(e.index); len(values) > 0 {
		name += " (" + show.Clip(show.Words(values), 120) + ")"
	}
	if e.node != "" {
		name += " on " + show.Harmless(e.node)
	}
	return name
}
