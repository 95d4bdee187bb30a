package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var idleBenchmark = benchmark{"idle", "what the nodes of a grid with no job use", planIdle}

const (
	idleMemory  metric = "RSS (MB)"
	idlePrivate metric = "RSS less the program's file (MB)"
	idleCPU     metric = "CPU (% of a core)"
	idleBytes   metric = "written (B/s)" // to any descriptor, without the headers of packets
	idleLinks   metric = "connections"
	linkBytes   metric = "written for each further connection (B/s)"
)

const oneClusterText = `
[[site]]
name = "here"
cluster = [{ nodes = %d, slots = 1 }]
`

// planIdle watches four grids at once. The first node of a grid of one cluster is its manager.
func planIdle(ctx context.Context, r *rig) (plan, error) {
	var beds []*testbed.Bed
	for _, grid := range []struct {
		text  string
		owned bool
	}{
		{text: r.twoSites(1, r.siteRTT)},
		{text: fmt.Sprintf(oneClusterText, r.size(4, 1)), owned: true},
		{text: fmt.Sprintf(oneClusterText, r.size(4, 1))},
		{text: fmt.Sprintf(oneClusterText, r.size(16, 2))},
	} {
		bed, err := r.startBed(ctx, grid.text, testbed.Options{Owned: grid.owned})
		if err != nil {
			return plan{}, err
		}
		beds = append(beds, bed)
	}
	window := r.window
	if r.quick {
		window = 10 * time.Millisecond
	}
	time.Sleep(window) // for the grids to settle
	used, err := watchIdle(beds, window)
	if err != nil {
		return plan{}, err
	}
	across := func(tool string, nodes []idleUse, pick func([]float64) float64) contender {
		var figures []figure
		for _, m := range []metric{idleMemory, idlePrivate, idleCPU, idleBytes, idleLinks} {
			var values []float64
			for _, use := range nodes {
				values = append(values, use[m])
			}
			figures = append(figures, figure{m, pick(values)})
		}
		return having(tool, figures...)
	}
	few, many := used[2][0], used[3][0]
	return plan{
		title: fmt.Sprintf("%d nodes with no job, %d that watch their owner, and the managers of %d and of %d, for %v",
			len(used[0]), len(used[1]), len(used[2]), len(used[3]), window),
		contenders: []contender{
			across("grove, mean", used[0], mean), across("grove, busiest", used[0], slices.Max), across("grove, with an owner", used[1], mean),
			having("grove, manager", figure{linkBytes, (many[idleBytes] - few[idleBytes]) / (many[idleLinks] - few[idleLinks])}),
		},
		runs: 1,
	}, nil
}

// having is a contender whose figures are taken already.
func having(tool string, figures ...figure) contender {
	return contender{tool, func(context.Context) ([]figure, error) { return figures, nil }}
}

type idleUse map[metric]float64

// watchIdle returns what each node of each bed uses.
func watchIdle(beds []*testbed.Bed, window time.Duration) (used [][]idleUse, err error) {
	for _, bed := range beds {
		nodes := make([]idleUse, len(bed.Nodes))
		for k := range nodes {
			nodes[k] = idleUse{}
		}
		used = append(used, nodes)
	}
	look := func(sign float64) {
		for b, bed := range beds {
			for k, node := range bed.Nodes {
				pid, use := node.Process().Pid, used[b][k]
				resident, residentErr := memoryOf(pid, "VmRSS")
				private, privateErr := memoryOf(pid, "RssAnon")
				bytes, bytesErr := bytesWritten(pid)
				links, linksErr := connections(pid)
				err = errors.Join(err, residentErr, privateErr, bytesErr, linksErr)
				use[idleMemory], use[idlePrivate], use[idleLinks] = float64(resident)/1e6, float64(private)/1e6, float64(links)
				use[idleCPU] += sign * 100 * familyCPU(pid).Seconds() / window.Seconds()
				use[idleBytes] += sign * float64(bytes) / window.Seconds()
			}
		}
	}
	look(-1)
	time.Sleep(window)
	look(+1)
	return used, err
}

// connections counts a process's established TCP connections over IPv4.
func connections(pid int) (count int, _ error) {
	const state, inode, established = 3, 9, "01" // see proc_net_tcp in the kernel's documentation
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", pid))
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	open := map[string]bool{}
	for _, path := range descriptors {
		target, _ := os.Readlink(path) // it may have been closed
		open[target] = true
	}
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); f[state] == established && open["socket:["+f[inode]+"]"] {
			count++
		}
	}
	return count, err
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}
