package main

import (
	"context"
	"fmt"
)

var workersBenchmark = benchmark{"workers", "tasks that do nothing, from a node with no slots through 4 workers", planWorkers}

const originAndWorkers = `
[[site]]
name = "lab"
cluster = [{ nodes = 1, slots = 0 }, { nodes = %d, slots = 1 }]

[links.site]
rtt = "0ms"

[links.cluster]
rtt = "0ms"
`

func planWorkers(ctx context.Context, r *rig) (plan, error) {
	const workers = 4
	tasks := r.size(5000, 50)
	_, node, err := r.startGrid(ctx, fmt.Sprintf(originAndWorkers, workers))
	if err != nil {
		return plan{}, err
	}
	contenders, err := r.enter(ctx, workload{"/bin/true", numbers(tasks)}, rateOf(tasks),
		r.groveOn(node), xargs(2), taskVine(workers, 1), dask(workers, 1))
	return plan{
		title:      fmt.Sprintf("%d x /bin/true from a node with no slots, through %d workers with 1 slot each", tasks, workers),
		contenders: contenders,
		baseline:   xargs(2).tool,
	}, err
}
