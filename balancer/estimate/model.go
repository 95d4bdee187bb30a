// Package estimate predicts how much work a job's tasks are: before they run, from
// similar jobs that have finished, and while they run, from the job's own tasks.
//
// It is pure and deterministic, and may import balancer and balancer/saved.
package estimate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// Features is what is known of a job when it is submitted. Leave out what is
// unknown. Texts are only compared for equality, so a digest serves as well.
type Features struct {
	Submitter    string
	Group, Queue string // of a batch system's log
	Program      string
	Command      string         // the template, before values are filled in; logs have none
	Arguments    string         // the values that are filled in
	Input        balancer.Bytes // of one task
	Request      time.Duration  // the time asked for, or the time limit
	Tasks        int            // or processors
	At           time.Duration  // when it was submitted, on a clock that all jobs share
}

// Estimate is the work expected of one task, and an amount that about nine in ten
// stay under. Upper is never less than Work.
type Estimate struct{ Work, Upper balancer.Work }

// A Model learns from finished jobs and predicts the work of new ones.
type Model interface {
	// Learn takes the work that a task of a successful job typically took.
	Learn(Features, balancer.Work)
	// Predict always returns its best guess, above zero. That is known only if the
	// submitter has run the same program and command; act on no other.
	Predict(Features) (estimate Estimate, known bool)
}

// Default names the model that a node uses, History.
const Default = "grove"

// Names lists the models, the default first.
func Names() []string { return []string{Default, "ibl", "last2", "request"} }

// Named returns a model that has learned nothing. An empty name means the default.
func Named(name string) (Model, error) {
	switch cmp.Or(name, Default) {
	case Default:
		return new(History), nil
	case "ibl":
		return new(instances), nil
	case "last2":
		return new(lastTwo), nil
	case "request":
		return requested{}, nil
	}
	return nil, fmt.Errorf("there is no run-time model %q: use one of %s", name, strings.Join(Names(), ", "))
}

// Work is clamped to this range, which keeps every logarithm finite and every sum in range.
const (
	least = balancer.Work(time.Microsecond)
	most  = balancer.Work(10 * 365 * 24 * time.Hour)
)

func plausible(nanoseconds float64) balancer.Work {
	return balancer.Work(min(max(nanoseconds, float64(least)), float64(most)) + 0.5)
}

func newEstimate(work, upper float64) Estimate {
	return Estimate{Work: plausible(work), Upper: plausible(max(work, upper))}
}

// requested learns nothing, and takes the submitter's word.
type requested struct{}

func (requested) Learn(Features, balancer.Work)       {}
func (requested) Predict(f Features) (Estimate, bool) { return uninformed(f), false }

// uninformed is the guess when there is no history.
func uninformed(f Features) Estimate {
	if f.Request > 0 {
		return newEstimate(float64(f.Request), 0)
	}
	return newEstimate(float64(10*time.Minute), float64(12*time.Hour))
}
