// Package eval replays recorded traces through the learners that a node runs, and
// through their baselines, and scores them. Each kind of learner has one file, which
// describes it as a Kind; reports, rows and plots work from that description.
//
// It may import sim/trace, sim/plot and balancer's packages.
package eval

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

// A Kind is a kind of learner: its models, the traces that it takes, and how it is scored.
type Kind struct {
	Name     string
	Models   []string  // the default first
	Measures []Measure // the first is the headline
	Columns  []string  // of an Outcome's rows
	Chart    Chart
	// Pooling says in words what pool does.
	Pooling string

	// replay reads a trace, and returns an outcome for each of Models.
	replay func(path string) ([]Outcome, error)
	// pool sums up one model's values, which are given by file and then by measure.
	pool func(values [][]float64) []float64
}

// A Measure is one of the figures that a model gets.
type Measure struct {
	Key    string // in JSON
	Title  string // in a table
	Digits int    // after the point, in a table
}

// An Outcome is what one model did on one trace. NaN stands for a value that does not exist.
type Outcome struct {
	Values []float64   // by measure
	Rows   [][]float64 // by column, then by row
}

// A Report compares every model of a kind on some traces. Wherever scores are
// listed, those of the chosen model come first.
type Report struct {
	Kind    Kind    `json:"kind"`
	Model   string  `json:"model"`
	Files   []File  `json:"files"`
	Overall []Score `json:"overall"`
}

// A File is the part of a report that is about one trace.
type File struct {
	Path   string      `json:"file"`
	Scores []Score     `json:"scores"`
	rows   [][]float64 // of the chosen model
}

// Evaluate scores every model on the traces, and keeps the rows of the chosen one.
// Any error is in the arguments or in a trace.
func (k Kind) Evaluate(model string, paths []string) (*Report, error) {
	chosen := slices.Index(k.Models, model)
	if chosen < 0 {
		return nil, fmt.Errorf("there is no %s model %q: use one of %s", k.Name, model, strings.Join(k.Models, ", "))
	}
	r := &Report{Kind: k, Model: model}
	byModel := make([][][]float64, len(k.Models))
	for _, path := range paths {
		outcomes, err := k.replay(path)
		if err != nil {
			return nil, err
		}
		for m, o := range outcomes {
			byModel[m] = append(byModel[m], o.Values)
		}
		scores := k.scores(chosen, func(m int) []float64 { return outcomes[m].Values })
		r.Files = append(r.Files, File{path, scores, outcomes[chosen].Rows})
	}
	r.Overall = k.scores(chosen, func(m int) []float64 { return k.pool(byModel[m]) })
	return r, nil
}

func (k Kind) scores(first int, values func(model int) []float64) []Score {
	scores := []Score{{k.Models[first], values(first), k.Measures}}
	for m, name := range k.Models {
		if m != first {
			scores = append(scores, Score{name, values(m), k.Measures})
		}
	}
	return scores
}

// replayAll makes each of the named models, and replays them side by side.
func replayAll[M any](names []string, named func(string) (M, error), replay func(M) Outcome) ([]Outcome, error) {
	outcomes := make([]Outcome, len(names))
	var replays sync.WaitGroup
	defer replays.Wait()
	for i, name := range names {
		model, err := named(name)
		if err != nil {
			return nil, err
		}
		replays.Go(func() { outcomes[i] = replay(model) })
	}
	return outcomes, nil
}

// total adds up one measure over the files.
func total(values [][]float64, measure int) (sum float64) {
	for _, file := range values {
		sum += file[measure]
	}
	return sum
}

// mean leaves out the files that lack the measure.
func mean(values [][]float64, measure int, transform func(float64) float64) float64 {
	var sum, count float64
	for _, file := range values {
		if x := transform(file[measure]); !math.IsNaN(x) {
			sum, count = sum+x, count+1
		}
	}
	return sum / count
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
