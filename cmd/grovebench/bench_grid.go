package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/testbed"
)

var gridBenchmark = benchmark{"grid", "short tasks on 16 nodes in 2 sites, against the ideal", planGrid}

// Links inside a site keep a scenario's defaults.
const twoSites = `
[nodes]
slots = %d

[[site]]
name = "east"
cluster = [{ count = 2, nodes = %d }]

[[site]]
name = "west"
cluster = [{ count = 2, nodes = %[2]d }]

[links.grid]
rtt = "%gms"
`

// startTwoSites starts 16 nodes, or 4 with --quick. They stay until the rig is tidied.
func (r *rig) startTwoSites(ctx context.Context, slotsEach int, options testbed.Options) (*testbed.Bed, error) {
	s, err := scenario.Parse("the two sites", fmt.Appendf(nil, twoSites, slotsEach, r.size(4, 1), milliseconds(r.siteRTT)), "")
	if err != nil {
		return nil, err
	}
	world, err := s.Build(1)
	if err != nil {
		return nil, err
	}
	options.Binary = r.grove
	bed, err := testbed.Start(ctx, world, options)
	if err == nil {
		r.later(bed.Close)
	}
	return bed, err
}

func planGrid(ctx context.Context, r *rig) (plan, error) {
	const slotsEach, nap = 4, 0.1
	bed, err := r.startTwoSites(ctx, slotsEach, testbed.Options{})
	if err != nil {
		return plan{}, err
	}
	node, err := r.dial(ctx, bed.Nodes[0].Home.Dir)
	if err != nil {
		return plan{}, err
	}
	r.later(func() error { node.Close(); return nil })

	slots, waves := slotsEach*len(bed.Nodes), r.size(40, 2)
	w := workload{"sleep", slices.Repeat([]string{fmt.Sprint(nap)}, slots*waves)}
	seconds := func(took time.Duration) []figure { return []figure{{wallTime, took.Seconds()}} }
	contenders, err := r.enter(ctx, w, seconds, r.groveOn(node), xargs(slots))
	return plan{
		title: fmt.Sprintf("%d x sleep %g on %d nodes with %d slots each, in 2 sites with a round trip of %v",
			len(w.values), nap, len(bed.Nodes), slotsEach, r.siteRTT),
		contenders: contenders,
		baseline:   "ideal",
		known:      []row{{Tool: "ideal", Metric: wallTime, Values: []float64{nap * float64(waves)}}},
	}, err
}
