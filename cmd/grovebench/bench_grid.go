package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

var (
	gridBenchmark = benchmark{"grid", "short tasks on 16 nodes in 2 sites, against the ideal", func(ctx context.Context, r *rig) (plan, error) {
		return planNaps(ctx, r, 0.1, r.siteRTT)
	}}
	farBenchmark = benchmark{"far", "tasks of a second on 16 nodes in 2 distant sites, against the ideal", func(ctx context.Context, r *rig) (plan, error) {
		p, err := planNaps(ctx, r, float64(r.size(1000, 50))/1000, 100*time.Millisecond)
		p.runs = 1
		return p, err
	}}
)

// planNaps shapes only Grove's links: the other tools have plain loopback.
func planNaps(ctx context.Context, r *rig, nap float64, rtt time.Duration) (plan, error) {
	const slotsEach = 4
	bed, node, err := r.startGrid(ctx, r.twoSites(slotsEach, rtt))
	if err != nil {
		return plan{}, err
	}
	nodes := len(bed.Nodes)
	slots, waves := slotsEach*nodes, r.size(40, 2)
	w := workload{"sleep", slices.Repeat([]string{fmt.Sprint(nap)}, slots*waves)}
	seconds := func(took time.Duration) []figure { return []figure{{wallTime, took.Seconds()}} }
	// The other schedulers run a task in each slot first. So does one Grove; the other must start its cells.
	warm, cold := r.groveOn(node), r.groveOn(node)
	warm.prepare = func(ctx context.Context) error {
		_, _, err := r.groveOn(node).run(ctx, r, workload{w.program, w.values[:slots]})
		return err
	}
	cold.tool, cold.prepare = "grove, cold", func(context.Context) error {
		time.Sleep(time.Duration(r.size(11, 0)) * time.Second) // an idle cell lasts 10 s
		return nil
	}
	contenders, err := r.enter(ctx, w, seconds, warm, cold, xargs(slots), taskVine(nodes, slotsEach), dask(nodes, slotsEach))
	return plan{
		title: fmt.Sprintf("%d x sleep %g on %d nodes with %d slots each, in 2 sites with a round trip of %v",
			len(w.values), nap, nodes, slotsEach, rtt),
		contenders: contenders,
		baseline:   "ideal",
		known:      []row{{Tool: "ideal", Metric: wallTime, Values: []float64{nap * float64(waves)}}},
	}, err
}
