package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/testbed"
)

// startBed runs a scenario, whose nodes have empty caches. They stay until the bed is closed or the rig is tidied.
func (r *rig) startBed(ctx context.Context, text string, options testbed.Options) (*testbed.Bed, error) {
	s, err := scenario.Parse("the benchmark's grid", []byte(text), "")
	if err != nil {
		return nil, err
	}
	world, err := s.Build(1)
	if err != nil {
		return nil, err
	}
	options.Binary = r.grove
	bed, err := testbed.Start(ctx, world, options)
	if err != nil {
		return nil, err
	}
	r.later(bed.Close)
	if !bed.Confined {
		return nil, errors.New("this system cannot confine tasks, so no node runs another's")
	}
	return bed, nil
}

// startGrid also dials the scenario's first node.
func (r *rig) startGrid(ctx context.Context, text string) (*testbed.Bed, *origin, error) {
	bed, err := r.startBed(ctx, text, testbed.Options{})
	if err != nil {
		return nil, nil, err
	}
	node, err := r.dial(ctx, bed.Nodes[0].Home.Dir)
	if err != nil {
		return nil, nil, err
	}
	r.later(func() error { node.Close(); return nil })
	return bed, node, nil
}

// Links inside a site keep a scenario's defaults.
const twoSitesText = `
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

// twoSites has 16 nodes, or 4 with --quick.
func (r *rig) twoSites(slotsEach int, rtt time.Duration) string {
	return fmt.Sprintf(twoSitesText, slotsEach, r.size(4, 1), milliseconds(rtt))
}
