package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var idleBenchmark = benchmark{"idle", "what the nodes of a grid with no job use", planIdle}

const (
	idleMemory metric = "RSS (MB)"
	idleCPU    metric = "CPU (% of a core)"
	idleBytes  metric = "written (B/s)" // to any descriptor, without the headers of packets
)

func planIdle(ctx context.Context, r *rig) (plan, error) {
	bed, _, err := r.startGrid(ctx, r.twoSites(1, r.siteRTT))
	if err != nil {
		return plan{}, err
	}
	window := r.window
	if r.quick {
		window = 10 * time.Millisecond
	}
	time.Sleep(window) // for the grid to settle
	watching := func(tool string, pick func([]float64) float64) contender {
		return contender{tool, func(context.Context) ([]figure, error) { return watchIdle(bed, window, pick) }}
	}
	return plan{
		title:      fmt.Sprintf("%d nodes with no job, for %v", len(bed.Nodes), window),
		contenders: []contender{watching("grove, mean", mean), watching("grove, busiest", slices.Max)},
		runs:       1,
	}, nil
}

func watchIdle(bed *testbed.Bed, window time.Duration, pick func([]float64) float64) (_ []figure, err error) {
	memory, cpu, written := make([]float64, len(bed.Nodes)), make([]float64, len(bed.Nodes)), make([]float64, len(bed.Nodes))
	look := func(sign float64) {
		for i, node := range bed.Nodes {
			pid := node.Process().Pid
			resident, memoryErr := memoryOf(pid, "VmRSS")
			bytes, bytesErr := bytesWritten(pid)
			err = errors.Join(err, memoryErr, bytesErr)
			memory[i] = float64(resident) / 1e6
			cpu[i] += sign * 100 * familyCPU(pid).Seconds() / window.Seconds()
			written[i] += sign * float64(bytes) / window.Seconds()
		}
	}
	look(-1)
	time.Sleep(window)
	look(+1)
	return []figure{{idleMemory, pick(memory)}, {idleCPU, pick(cpu)}, {idleBytes, pick(written)}}, err
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}
