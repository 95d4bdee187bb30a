package main

import (
	"context"
	"fmt"
	"strconv"
)

var overheadBenchmark = benchmark{"overhead", "Grove's own processor time for a task", planOverhead}

const ownCPU metric = "CPU per task (ms)"

// planOverhead counts the command, the node and its cells, which live through the job, and not the tasks.
func planOverhead(ctx context.Context, r *rig) (plan, error) {
	tasks := r.size(20_000, 50)
	node, stop, err := r.startAlone(ctx, "2")
	if err != nil {
		return plan{}, err
	}
	r.later(stop)
	once := func(ctx context.Context) ([]figure, error) {
		before := familyCPU(node.info.PID)
		run := r.command(ctx, r.groveAt(node.home, "run", "--array", "1-"+strconv.Itoa(tasks), "--", "/bin/true")...)
		if _, _, err := timed(run); err != nil {
			return nil, err
		}
		used := familyCPU(node.info.PID) - before + run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		return []figure{{ownCPU, milliseconds(used) / float64(tasks)}}, node.audit(ctx, tasks)
	}
	return plan{title: fmt.Sprintf("%d x /bin/true on one node with 2 slots", tasks), contenders: []contender{{"grove", once}}}, nil
}
