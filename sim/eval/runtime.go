package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/sim/trace"
)

// The measures of Runtime.
const (
	errorPercent = iota
	coveredPercent
	knownPercent
	jobCount
)

// Runtime scores the predictors of a job's run time.
func Runtime() Kind {
	return Kind{
		Name: "runtime", Models: estimate.Names(),
		Measures: []Measure{
			errorPercent:   {"error_percent", "error, %", 1},
			coveredPercent: {"within_upper_percent", "within upper, %", 1},
			knownPercent:   {"known_percent", "known, %", 1},
			jobCount:       {"jobs", "jobs", 0},
		},
		Columns: []string{"job", "actual", "predicted"},
		Chart:   Chart{Columns: []int{1, 2}, Unit: "run time, s", Logarithmic: true, Diagonal: "A perfect prediction"},
		Pooling: "means", replay: replayJobs, pool: poolJobs,
	}
}

func replayJobs(path string) ([]Outcome, error) {
	log, err := trace.ReadJobs(path)
	if err != nil {
		return nil, err
	}
	jobs := completed(log)
	if len(jobs) == 0 {
		return nil, fmt.Errorf("%s has no job to score: one needs a submit time (field 2), a run time above 0 (field 4) and status 1 (field 11)", path)
	}
	byEnd := slices.SortedStableFunc(slices.Values(jobs), func(a, b *pastJob) int { return cmp.Compare(a.end, b.end) })
	return replayAll(estimate.Names(), estimate.Named, func(m estimate.Model) Outcome { return predict(m, jobs, byEnd) })
}

// A pastJob keeps what was known at submission apart from what became known at the end.
type pastJob struct {
	number   int
	features estimate.Features
	run, end time.Duration
}

// completed picks the jobs that ran to success, or, from a log without statuses, that ran.
func completed(log []trace.Job) []*pastJob {
	statuses := slices.ContainsFunc(log, func(j trace.Job) bool { return j.Status >= 0 })
	var jobs []*pastJob
	for _, j := range log {
		if j.Submit < 0 || j.Run <= 0 || (statuses && j.Status != 1) {
			continue
		}
		start := j.Submit + max(j.Wait, 0)
		jobs = append(jobs, &pastJob{number: j.Number, run: j.Run, end: start + min(j.Run, math.MaxInt64-start), features: featuresOf(j)})
	}
	return jobs
}

// featuresOf is what was known of a job when it was submitted.
func featuresOf(j trace.Job) estimate.Features {
	return estimate.Features{
		Submitter: strconv.Itoa(j.User), Group: strconv.Itoa(j.Group), Queue: strconv.Itoa(j.Queue),
		Program: strconv.Itoa(j.Executable), Request: j.RequestedTime, Tasks: j.Processors, At: j.Submit,
	}
}

// predict lets the model learn only from jobs that ended before the next was submitted.
func predict(m estimate.Model, bySubmit, byEnd []*pastJob) Outcome {
	rows := make([][]float64, 3)
	var missed, covered, known float64
	for _, j := range bySubmit {
		for ; byEnd[0].end < j.features.At; byEnd = byEnd[1:] { // stops at j, if not before
			m.Learn(byEnd[0].features, balancer.Work(byEnd[0].run))
		}
		e, similar := m.Predict(j.features)
		actual, predicted := j.run.Seconds(), time.Duration(e.Work).Seconds()
		missed += math.Abs(predicted-actual) / max(predicted, actual)
		covered, known = covered+indicator(balancer.Work(j.run) <= e.Upper), known+indicator(similar)
		for column, value := range [...]float64{float64(j.number), actual, predicted} {
			rows[column] = append(rows[column], value)
		}
	}
	n := float64(len(bySubmit))
	return Outcome{[]float64{errorPercent: 100 * missed / n, coveredPercent: 100 * covered / n, knownPercent: 100 * known / n, jobCount: n}, rows}
}

func poolJobs(values [][]float64) []float64 {
	pooled := []float64{jobCount: total(values, jobCount)}
	for measure := range jobCount {
		pooled[measure] = total(values, measure) / float64(len(values))
	}
	return pooled
}
