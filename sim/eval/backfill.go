package eval

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer/backfill"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/sim/trace"
)

// The measures of Backfill.
const (
	boundedSlowdown = iota
	overEASYPlusPlus
	meanWait
	longestWait
	waitOverEASY
	scheduledJobs
	leftOutJobs
)

// shortestRun bounds the slowdown of a job that ends at once.
const shortestRun = 10 * time.Second

// Backfill scores the policies that choose which waiting jobs start.
func Backfill() Kind {
	return Kind{
		Name: "backfill", Models: backfill.Names(),
		Measures: []Measure{
			boundedSlowdown:  {"bounded_slowdown", "bounded slowdown", 1},
			overEASYPlusPlus: {"slowdown_over_easy_plus_plus", "over easy++", 2},
			meanWait:         {"mean_wait_h", "mean wait, h", 2},
			longestWait:      {"longest_wait_h", "longest wait, h", 1},
			waitOverEASY:     {"longest_wait_over_easy", "over easy", 2},
			scheduledJobs:    {"jobs", "jobs", 0},
			leftOutJobs:      {"left_out", "left out", 0},
		},
		Columns: []string{"job", "submit", "start", "run", "procs"},
		Chart: Chart{
			Columns: []int{3, 5}, Derived: []string{"wait + run"}, Unit: "time, s", Logarithmic: true,
			Diagonal: "A job that did not wait",
		},
		Pooling: "geometric means of slowdown, and the longest of the waits", replay: replaySchedules, pool: poolSchedules,
	}
}

func replaySchedules(path string) ([]Outcome, error) {
	log, err := trace.ReadLog(path)
	if err != nil {
		return nil, err
	}
	if log.Processors == 0 {
		return nil, fmt.Errorf(`%s does not say how many processors there are: add a line such as "; MaxProcs: 128"`, path)
	}
	logged := len(log.Jobs)
	log.Jobs = slices.DeleteFunc(log.Jobs, func(j trace.Job) bool {
		return j.Submit < 0 || j.Run <= 0 || j.Processors <= 0 || j.Processors > log.Processors
	})
	if len(log.Jobs) == 0 {
		return nil, fmt.Errorf("%s has no job to schedule: one needs a submit time (field 2), a run time above 0 (field 4) and 1 to %d processors (field 5 or 8)", path, log.Processors)
	}
	names := backfill.Names()
	outcomes, err := replayAll(names, newScheduler, func(s *scheduler) Outcome {
		return scoreSchedule(log.Jobs, s.schedule(log), logged)
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Values == nil }) {
		return nil, fmt.Errorf("%s has jobs that would start after second %.0f, where the clock ends: check its run times and MaxProcs", path, trace.MaxTime.Seconds())
	}
	easy, plusPlus := outcomes[slices.Index(names, backfill.EASY)].Values, outcomes[slices.Index(names, backfill.EASYPlusPlus)].Values
	for _, o := range outcomes {
		o.Values[overEASYPlusPlus] = o.Values[boundedSlowdown] / plusPlus[boundedSlowdown]
		o.Values[waitOverEASY] = o.Values[longestWait] / easy[longestWait] // if none waits under easy, none does at all
	}
	return outcomes, nil
}

func newScheduler(name string) (*scheduler, error) {
	policy, err := backfill.Named(name)
	if err != nil {
		return nil, err
	}
	model, err := estimate.Named(policy.Model)
	return &scheduler{planner: backfill.Planner{Policy: policy}, model: model}, err
}

// scoreSchedule gives no values to a schedule that does not exist.
func scoreSchedule(jobs []trace.Job, starts []time.Duration, logged int) Outcome {
	if starts == nil {
		return Outcome{}
	}
	rows := make([][]float64, 6)
	for column := range rows {
		rows[column] = make([]float64, len(jobs))
	}
	var slowdown, waits, longest float64
	for i, j := range jobs {
		wait := starts[i] - j.Submit
		response := (wait + j.Run).Seconds()
		slowdown += max(1, response/max(j.Run, shortestRun).Seconds())
		waits, longest = waits+wait.Hours(), max(longest, wait.Hours())
		for column, value := range [...]float64{float64(j.Number), j.Submit.Seconds(), starts[i].Seconds(), j.Run.Seconds(), float64(j.Processors), response} {
			rows[column][i] = value
		}
	}
	n := float64(len(jobs))
	return Outcome{[]float64{
		boundedSlowdown: slowdown / n, meanWait: waits / n, longestWait: longest,
		scheduledJobs: n, leftOutJobs: float64(logged) - n,
	}, rows}
}

func poolSchedules(values [][]float64) []float64 {
	return []float64{
		boundedSlowdown:  math.Exp(mean(values, boundedSlowdown, math.Log)),
		overEASYPlusPlus: math.Exp(mean(values, overEASYPlusPlus, math.Log)),
		meanWait:         total(values, meanWait) / float64(len(values)),
		longestWait:      greatest(values, longestWait),
		waitOverEASY:     greatest(values, waitOverEASY),
		scheduledJobs:    total(values, scheduledJobs),
		leftOutJobs:      total(values, leftOutJobs),
	}
}

// greatest leaves out the files that lack the measure.
func greatest(values [][]float64, measure int) float64 {
	most := math.NaN()
	for _, file := range values {
		if file[measure] > most || math.IsNaN(most) {
			most = file[measure]
		}
	}
	return most
}
