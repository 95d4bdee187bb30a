package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

var millionBenchmark = benchmark{"million", "submitting a huge job, and the origin's memory while it runs", planMillion}

const (
	submitTime metric = "submit (ms)"
	peakMemory metric = "origin's peak RSS (MB)"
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
	return r.timeHugeJob(ctx, node, tasks)
}

func (r *rig) timeHugeJob(ctx context.Context, node *origin, tasks int) ([]figure, error) {
	start := time.Now()
	_, submit, err := timed(r.command(ctx, r.groveAt(node.home, "submit", "--array", fmt.Sprint("1-", tasks), "--", "/bin/true")...))
	if err != nil {
		return nil, err
	}
	for {
		time.Sleep(100 * time.Millisecond)
		status, err := node.Status(ctx, "last")
		if err != nil {
			return nil, err
		}
		took := time.Since(start)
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
		}, err
	}
}

// peakRSS is in bytes, and counts mapped files as well as the heap.
func peakRSS(pid int) (int64, error) { return memoryOf(pid, "VmHWM") }

// memoryOf returns a line of a process's status, in bytes.
func memoryOf(pid int, key string) (int64, error) {
	path := fmt.Sprintf("/proc/%d/status", pid)
	status, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), key+":")
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("read %s in %s: %w", key, path, err)
	}
	return kibibytes << 10, nil
}
