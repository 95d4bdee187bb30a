package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var nodesBenchmark = benchmark{"nodes", "commands on a grid of 10 nodes, and of 100", planNodes}

const (
	rootMemory metric = "the root's RSS (MB)"
	rootLinks  metric = "the root's connections"
	mostLinks  metric = "most connections of another node"
)

// Links keep a scenario's defaults.
const wideGridText = `
[nodes]
slots = 1

[[site]]
name = "east"
cluster = [{ count = %d, nodes = %d }]

[[site]]
name = "west"
cluster = [{ count = %[1]d, nodes = %d }]
`

func planNodes(_ context.Context, r *rig) (plan, error) {
	p := plan{title: "two sites, with a slot on each node", runs: 1}
	for _, grid := range []struct{ clusters, nodes int }{{1, 5}, {2, 25}}[:r.size(2, 1)] {
		nodes := r.size(grid.nodes, 1)
		p.contenders = append(p.contenders, contender{fmt.Sprintf("grove, %d nodes", 2*grid.clusters*nodes), func(ctx context.Context) ([]figure, error) {
			return commandGrid(ctx, r, fmt.Sprintf(wideGridText, grid.clusters, nodes))
		}})
	}
	return p, nil
}

// commandGrid gives its commands to the first node, which is the root.
func commandGrid(ctx context.Context, r *rig, grid string) (figures []figure, err error) {
	start := time.Now()
	bed, err := r.startBed(ctx, grid, testbed.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	figures = []figure{{"start and form (s)", time.Since(start).Seconds()}}
	note := func(name string, took time.Duration, cause error) {
		figures, err = append(figures, figure{metric(name + " (ms)"), milliseconds(took)}), errors.Join(err, cause)
	}
	grove := func(name string, args ...string) string {
		stdout, took, err := r.groveIn(ctx, bed, r.dir, args...)
		note(name, took, err)
		return stdout
	}
	time.Sleep(time.Duration(r.size(2, 0)) * time.Second) // for the news of the last to join
	if listed := strings.Count(grove("nodes", "nodes"), "\n") - 1; listed < len(bed.Nodes) {
		err = errors.Join(err, fmt.Errorf("%d nodes are listed, of %d", listed, len(bed.Nodes)))
	}
	grove("run true", "run", "--", "true")
	sleep := fmt.Sprint(r.size(1, 0))
	grove("run, 2 × sleep "+sleep+" for each node", "run", "--array", fmt.Sprint("1-", 2*len(bed.Nodes)), "--", "sleep", sleep)
	grove("status", "status", "last")
	grove("submit, for no node", "submit", "--require", "arch=none", "--", "true")
	grove("why", "why", "last")
	grove("cancel", "cancel", "last")
	token := strings.TrimSpace(grove("invite", "invite"))
	if err != nil {
		return nil, err
	}

	start = time.Now()
	joiner, err := r.up(ctx, "--join", token, "--slots", "1", "--dedicated")
	if err != nil {
		return nil, err
	}
	for listed := 0; listed <= len(bed.Nodes); {
		rows, err := joiner.Nodes(ctx)
		if listed = len(rows); err != nil || time.Since(start) > time.Minute {
			return nil, errors.Join(err, fmt.Errorf("a newcomer lists %d nodes", listed))
		}
	}
	note("join, until it lists all", time.Since(start), nil)
	_, took, cause := timed(r.command(ctx, r.groveAt(joiner.home, "down")...))
	note("down", took, cause)

	links := make([]float64, len(bed.Nodes))
	for k, node := range bed.Nodes {
		count, cause := connections(node.Process().Pid)
		links[k], err = float64(count), errors.Join(err, cause)
	}
	resident, cause := memoryOf(bed.Nodes[0].Process().Pid, "VmRSS")
	figures = append(figures, figure{rootMemory, float64(resident) / 1e6}, figure{rootLinks, links[0]}, figure{mostLinks, slices.Max(links[1:])})
	grove("down, of the root", "down")
	return figures, errors.Join(err, cause)
}
