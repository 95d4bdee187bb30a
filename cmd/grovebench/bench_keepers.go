package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var keepersBenchmark = benchmark{"keepers", "a huge job of tiny tasks on 4 workers, two of which keep a copy", planKeepers}

func planKeepers(_ context.Context, r *rig) (plan, error) {
	tasks, span := r.hugeJob()
	return plan{
		title:      fmt.Sprintf("submit --array 1-%d -- /bin/true, which waits for its keepers, through 4 workers with 1 slot each, run %s", tasks, span),
		contenders: []contender{{"grove", func(ctx context.Context) ([]figure, error) { return runKeptJob(ctx, r, tasks) }}},
	}, nil
}

func runKeptJob(ctx context.Context, r *rig, tasks int) (_ []figure, err error) {
	bed, node, err := r.startGrid(ctx, fmt.Sprintf(originAndWorkers, 4))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	figures, err := r.timeHugeJob(ctx, node, tasks)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(100 * time.Millisecond) {
		if status, err := node.Status(ctx, "last"); err != nil {
			return nil, err
		} else if status.Safe {
			next, err := r.resubmit(ctx, node, tasks)
			return append(figures, next), err
		}
	}
	return nil, errors.New("the job never became safe")
}
