package main

import (
	"context"
	"fmt"
	"time"
)

var throughputBenchmark = benchmark{"throughput", "tasks that do nothing, on one node", planThroughput}

func planThroughput(ctx context.Context, r *rig) (plan, error) {
	const slots = 2
	tasks := r.size(5000, 50)
	node, stop, err := r.startAlone(ctx, fmt.Sprint(slots))
	if err != nil {
		return plan{}, err
	}
	r.later(stop)
	contenders, err := r.enter(ctx, workload{"/bin/true", numbers(tasks)}, rateOf(tasks),
		r.groveOn(node), xargs(slots), gnuParallel(slots), taskVine(1, slots), dask(1, slots))
	return plan{
		title:      fmt.Sprintf("%d x /bin/true on one node with %d slots", tasks, slots),
		contenders: contenders,
		baseline:   xargs(slots).tool,
	}, err
}

func rateOf(tasks int) func(time.Duration) []figure {
	return func(took time.Duration) []figure { return []figure{{taskRate, float64(tasks) / took.Seconds()}} }
}
