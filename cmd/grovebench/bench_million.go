package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var millionBenchmark = benchmark{"million", "submitting a huge job, and the origin's memory while it runs", planMillion}

const (
	submitTime metric = "submit, as the first job (ms)"
	submitNext metric = "submit, as a later job (ms)"
	peakMemory metric = "origin's peak RSS (MB)"
	slowStatus metric = "slowest status (ms)"
	lastTenth  metric = "last tenth's rate over the first's"
)

func planMillion(_ context.Context, r *rig) (plan, error) {
	tasks, span := r.hugeJob()
	return plan{
		title:      fmt.Sprintf("submit --array 1-%d -- /bin/true on one node with 2 slots, run %s", tasks, span),
		contenders: []contender{{"grove", func(ctx context.Context) ([]figure, error) { return runHugeJob(ctx, r, tasks) }}},
	}, nil
}

// hugeJob returns its size, and how long it is run.
func (r *rig) hugeJob() (tasks int, span string) {
	if tasks = r.size(1_000_000, 200); r.toEnd {
		return tasks, "to its end"
	}
	return tasks, "for at most " + r.window.String()
}

// runHugeJob uses a new node, because a process's peak never falls.
func runHugeJob(ctx context.Context, r *rig, tasks int) (_ []figure, err error) {
	node, stop, err := r.startAlone(ctx, "2")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stop()) }()
	figures, err := r.timeHugeJob(ctx, node, tasks)
	if err != nil {
		return nil, err
	}
	next, err := r.resubmit(ctx, node, tasks)
	return append(figures, next), err
}

func (r *rig) submitHugeJob(ctx context.Context, node *origin, tasks int) (time.Duration, error) {
	_, took, err := timed(r.command(ctx, r.groveAt(node.home, "submit", "--array", fmt.Sprint("1-", tasks), "--", "/bin/true")...))
	return took, err
}

// resubmit cancels the last job, and times another on nodes that have their cells and links.
func (r *rig) resubmit(ctx context.Context, node *origin, tasks int) (figure, error) {
	if _, err := node.Cancel(ctx, "last"); err != nil {
		return figure{}, err
	}
	time.Sleep(time.Duration(r.size(1000, 0)) * time.Millisecond) // for its tasks to stop
	took, err := r.submitHugeJob(ctx, node, tasks)
	return figure{submitNext, milliseconds(took)}, err
}

func (r *rig) timeHugeJob(ctx context.Context, node *origin, tasks int) ([]figure, error) {
	start := time.Now()
	submit, err := r.submitHugeJob(ctx, node, tasks)
	if err != nil {
		return nil, err
	}
	var slowest time.Duration
	var history []progress
	for {
		time.Sleep(100 * time.Millisecond)
		asked := time.Now()
		status, err := node.Status(ctx, "last")
		if err != nil {
			return nil, err
		}
		slowest = max(slowest, time.Since(asked))
		took := time.Since(start)
		history = append(history, progress{took, status.Succeeded})
		if !status.State.Ended() && (r.toEnd || took < r.window) {
			continue
		}
		if status.Total != tasks || status.Succeeded == 0 || status.Failed+status.Cancelled > 0 {
			return nil, fmt.Errorf("%d tasks should be succeeding, but the job has %+v", tasks, status.Progress)
		}
		peak, err := peakRSS(node.info.PID)
		return []figure{
			{submitTime, milliseconds(submit)},
			{peakMemory, float64(peak) / 1e6},
			{taskRate, float64(status.Succeeded) / took.Seconds()},
			{slowStatus, milliseconds(slowest)},
			{lastTenth, steadiness(history)},
		}, err
	}
}

type progress struct {
	at   time.Duration
	done int
}

// steadiness compares the rates in the last and first tenths of the looks at a job.
func steadiness(history []progress) float64 {
	history = append([]progress{{}}, history...)
	last := len(history) - 1
	tenth := max(last/10, 1)
	rate := func(a, b progress) float64 { return float64(max(b.done-a.done, 1)) / (b.at - a.at).Seconds() }
	return rate(history[last-tenth], history[last]) / rate(history[0], history[tenth])
}
