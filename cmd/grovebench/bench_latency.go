package main

import (
	"context"
	"fmt"
	"time"
)

var latencyBenchmark = benchmark{"latency", "one task that does nothing, from command to exit", planLatency}

const latency metric = "time (ms)"

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func planLatency(ctx context.Context, r *rig) (plan, error) {
	const slots = 2
	node, stop, err := r.startAlone(ctx, fmt.Sprint(slots))
	if err != nil {
		return plan{}, err
	}
	r.later(stop)
	score := func(took time.Duration) []figure { return []figure{{latency, milliseconds(took)}} }
	grove := contender{"grove", func(ctx context.Context) ([]figure, error) {
		_, took, err := timed(r.command(ctx, r.groveAt(node.home, "run", "--", "true")...))
		if err != nil {
			return nil, err
		}
		return score(took), node.audit(ctx, 1)
	}}
	if _, err := grove.once(ctx); err != nil { // a warm-up, as the others get
		return plan{}, err
	}
	others, err := r.enter(ctx, workload{"true", numbers(1)}, score, xargs(slots), gnuParallel(slots))
	return plan{
		title:      "grove run -- true, with the node already up",
		contenders: append([]contender{grove}, others...),
		baseline:   xargs(slots).tool,
	}, err
}
