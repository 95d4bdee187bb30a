package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer/admit"
)

var admissionBenchmark = benchmark{"admission", "--slots auto against fixed numbers, on tasks that compute or wait", planAdmission}

// The kinds of task, as shell lines. The disk is the one that holds $TMPDIR.
const (
	computeTask = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
	sleepTask   = "sleep 0.2"
	diskTask    = "dd if=/dev/zero of=data bs=4096 count=50 oflag=dsync status=none"
)

// A load is a job that never runs out of tasks. Which kind a task is depends on
// the phase in which it starts.
type load struct {
	name   string
	phase  time.Duration
	phases []string
}

var loads = []load{
	{"compute", 4 * time.Second, []string{computeTask}},
	{"sleep", 6 * time.Second, []string{sleepTask}},
	{"disk", 8 * time.Second, []string{diskTask}},
	{"alternating", 4 * time.Second, []string{computeTask, sleepTask, computeTask, sleepTask}},
}

func planAdmission(_ context.Context, r *rig) (plan, error) {
	cores := runtime.NumCPU()
	p := plan{
		title:    "tasks that compute, sleep, sync small writes, or compute and sleep by turns, each load on a new node",
		baseline: "best fixed",
		runs:     1,
	}
	tool := func(slots string) string { return "grove --slots " + slots }
	settings := []string{admit.Auto}
	for _, perCore := range []int{1, 2, 4, 8, 16}[:r.size(5, 1)] {
		if slots := fmt.Sprint(min(perCore*cores, admit.Most(cores))); !slices.Contains(settings, slots) {
			settings, p.bestOf = append(settings, slots), append(p.bestOf, tool(slots))
		}
	}
	for _, l := range loads {
		if r.quick {
			l.phase /= 100
		}
		for _, slots := range settings {
			p.contenders = append(p.contenders, contender{tool(slots), func(ctx context.Context) ([]figure, error) {
				rate, err := l.run(ctx, r, slots)
				return []figure{{metric(l.name) + " " + taskRate, rate}}, err
			}})
		}
	}
	return p, nil
}

// run returns the tasks that succeeded in a second, from the submission on. The
// node is new, so the time that it takes to learn counts.
func (l load) run(ctx context.Context, r *rig, slots string) (_ float64, err error) {
	node, stop, err := r.startAlone(ctx, slots)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stop()) }()
	script := filepath.Join(r.dir, "task.sh")
	var start time.Time
	for k, task := range l.phases {
		// Renaming lets no task read half a script.
		if err := errors.Join(os.WriteFile(script+".new", []byte(task), 0o600), os.Rename(script+".new", script)); err != nil {
			return 0, err
		}
		if k == 0 {
			if _, _, err := timed(r.command(ctx, r.groveAt(node.home, "submit", "--array", "1-10000000", "--", "/bin/sh", script)...)); err != nil {
				return 0, err
			}
			start = time.Now()
		}
		time.Sleep(time.Until(start.Add(time.Duration(k+1) * l.phase)))
	}
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, err := node.Status(ctx, "last")
		switch {
		case err != nil:
			return 0, err
		case status.Failed > 0 || status.State.Ended():
			return 0, fmt.Errorf("the %s load should be succeeding, but the job has %+v", l.name, status.Progress)
		case status.Succeeded > 0:
			return float64(status.Succeeded) / time.Since(start).Seconds(), nil
		}
	}
}
