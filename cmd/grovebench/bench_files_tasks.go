package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/grovegrid/grove/sim/testbed"
)

var (
	taskFilesBenchmark     = benchmark{"own-files", "10,000 tasks on another node, with a small file each, against xargs", taskFiles(10_000)}
	manyTaskFilesBenchmark = benchmark{"many-own", "the same with 100,000", taskFiles(100_000)}
)

func taskFiles(full int) func(context.Context, *rig) (plan, error) {
	return func(_ context.Context, r *rig) (plan, error) {
		dir, paths, err := r.scatter(r.size(full, 10))
		if err != nil {
			return plan{}, err
		}
		counting := func(ctx context.Context, argv ...string) ([]figure, error) {
			cmd := r.command(ctx, argv...)
			cmd.Dir = dir
			stdout, took, err := timed(cmd)
			if counted := strings.Count(stdout, " data/"); err == nil && counted != len(paths) {
				err = fmt.Errorf("%d files were read, of %d", counted, len(paths))
			}
			return []figure{{taskRate, float64(len(paths)) / took.Seconds()}}, err
		}
		withGrove := func(ctx context.Context) (_ []figure, err error) {
			bed, err := r.startBed(ctx, strings.Replace(originAndWorker, "slots = 1", "slots = 2", 1), testbed.Options{})
			if err != nil {
				return nil, err
			}
			defer func() { err = errors.Join(err, bed.Close()) }()
			figures, err := counting(ctx, r.groveAt(bed.Nodes[0].Home.Dir, "run", "--lines", "list", "--", "wc", "-c")...)
			peak, cause := largestPeak(bed)
			return append(figures, peak), errors.Join(err, cause)
		}
		return plan{
			title: fmt.Sprintf("%d × wc -c on 2 slots, each of its own file of up to 8 KiB", len(paths)),
			contenders: []contender{{"grove", withGrove}, {"xargs", func(ctx context.Context) ([]figure, error) {
				return counting(ctx, "xargs", "-a", "list", "-P2", "-n1", "wc", "-c")
			}}},
			baseline: "xargs",
			runs:     1,
		}, os.WriteFile(filepath.Join(dir, "list"), []byte(strings.Join(paths, "\n")+"\n"), 0o644)
	}
}
