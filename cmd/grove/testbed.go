package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/console"
	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/testbed"
)

type testbedOptions struct {
	seed    int
	json    bool
	command []string
}

func newTestbedCommand() *cobra.Command {
	o := testbedOptions{seed: 1}
	cmd := &cobra.Command{
		Use:   "testbed SCENARIO [-- CMD...]",
		Short: "Run a scenario as real nodes on this machine",
		Long: `Run a scenario's nodes as real processes on loopback, with its delays, bandwidths
and losses between them. It needs no root, and leaves nothing behind.

With CMD, run that with GROVE_HOME set to the first node, and exit with its status.
Else play the scenario's workload and faults, and print how they went. If it has
no workload, stay up until Ctrl-C.

Owners' load and input sizes are not played.`,
		Example: `  grove testbed configs/lab.toml --json
  grove testbed configs/lab.toml -- grove run --array 1-100 -- sh -c 'echo $GROVE_NODE'
  grove testbed configs/demo.toml`,
		Args: func(cmd *cobra.Command, args []string) error {
			own := args
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				if own, o.command = args[:dash], args[dash:]; len(o.command) == 0 {
					return errors.New("name a command after --")
				}
			}
			switch {
			case len(own) == 0:
				return errors.New("name a scenario, such as configs/lab.toml")
			case len(own) > 1:
				return fmt.Errorf("unexpected argument %q; a command goes after --", own[1])
			case o.json && o.command != nil:
				return errors.New("--json is for a workload's figures, and with a command no workload is played: leave out one of them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runTestbed(cmd.Context(), args[0], o) },
	}
	cmd.Flags().Var(countFlag(&o.seed, 0, math.MaxInt), "seed", "draws the scenario's nodes, links and workload")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the workload's figures as JSON")
	return cmd
}

func runTestbed(ctx context.Context, path string, o testbedOptions) error {
	s, err := scenario.Load(path)
	if err != nil {
		return exit.Usage(err)
	}
	world, err := s.Build(uint64(o.seed))
	if err != nil {
		return exit.Usage(err)
	}
	use, err := chooseUse(world, o)
	if err != nil {
		return exit.Usage(err)
	}
	start := time.Now()
	return withTestbed(ctx, world, func(bed *testbed.Bed) error {
		notef("Testbed %s is up: %s in %s.", show.Harmless(world.Name), show.Count(len(bed.Nodes), "node"), show.Duration(time.Since(start)))
		unplayed := testbed.Unplayed(world)
		if len(world.Faults) > 0 && (o.command != nil || len(world.Jobs) == 0) {
			unplayed = append(unplayed, "faults and churn (they go with the scenario's workload)")
		}
		if len(unplayed) > 0 {
			notef("Not played: %s.", strings.Join(unplayed, "; "))
		}
		if !bed.Confined {
			notef("This system cannot confine tasks, so each node runs only its own jobs: see docs/confinement.md.")
		}
		return use(ctx, bed)
	})
}

// chooseUse returns what to do with the testbed, having checked all that it can before a node starts.
func chooseUse(world *scenario.World, o testbedOptions) (func(context.Context, *testbed.Bed) error, error) {
	if err := testbed.Check(world); err != nil {
		return nil, err
	}
	switch {
	case o.command != nil:
		if _, err := exec.LookPath(o.command[0]); err != nil && o.command[0] != "grove" {
			return nil, fmt.Errorf("cannot run %s: %w", o.command[0], errors.Unwrap(err))
		}
		return func(ctx context.Context, bed *testbed.Bed) error {
			status, err := bed.Run(ctx, o.command)
			if err == nil && status != 0 {
				return exit.Code(status)
			}
			return err
		}, nil
	case len(world.Jobs) > 0:
		load, err := testbed.NewWorkload(world)
		return func(ctx context.Context, bed *testbed.Bed) error { return playWorkload(ctx, bed, load, o.json) }, err
	case o.json:
		return nil, errors.New("--json is for a workload's figures, and the scenario has no workload: add one, or leave out --json")
	}
	return stayUp, nil
}

// withTestbed runs a world for as long as use does.
func withTestbed(ctx context.Context, world *scenario.World, use func(*testbed.Bed) error) error {
	bed, err := testbed.Start(ctx, world, testbed.Options{LogLevel: os.Getenv(config.Key("log-level").Variable())})
	if err != nil {
		return err
	}
	err = use(bed)
	if left := bed.Close(); left != nil {
		if err == nil {
			return left
		}
		printError(left)
	}
	return err
}

func stayUp(ctx context.Context, bed *testbed.Bed) error {
	notef("It has no workload, so it stays up until Ctrl-C. In another terminal:\n")
	_, err := fmt.Printf("export %s=%s\n", config.HomeVariable, show.Words([]string{bed.Nodes[0].Home.Dir}))
	if err != nil {
		return err
	}
	notef("grove nodes\ngrove run --array 1-100 -- sh -c 'sleep 0.5; echo $GROVE_NODE'\n")
	notef("Node N of the scenario has the home %s/N, and logs to N.log beside it.", bed.Dir)
	<-ctx.Done()
	return nil
}

func playWorkload(ctx context.Context, bed *testbed.Bed, load testbed.Workload, json bool) error {
	jobs := bed.World.Jobs
	notef("Playing %s and %s; the last job arrives after %s.",
		show.Count(len(jobs), "job"), show.Count(len(bed.World.Faults), "fault"), show.Duration(jobs[len(jobs)-1].At))
	screen, bar := console.New(os.Stdout, os.Stderr), new(console.Bar)
	report, err := bed.Play(ctx, load, func(p api.Progress) {
		bar.Observe(time.Now(), p)
		screen.Draw(bar)
		_ = screen.Flush() // only the bar would be lost
	})
	screen.Erase()
	_ = screen.Flush()
	switch {
	case err != nil:
	case json:
		err = show.JSON(os.Stdout, report)
	default:
		err = printReport(report)
	}
	if err == nil && report.Failed+report.Unfinished > 0 {
		notef("%s failed, and %s never ended because their origin stayed down.", show.Count(report.Failed, "task"), show.Number(report.Unfinished))
		return exit.TaskFailed
	}
	return err
}

func printReport(r testbed.Report) error {
	_, err := fmt.Printf(`nodes          %d
tasks          %s
makespan       %.2f s
mean wait      %.3f s
mean run       %.3f s
mean response  %.3f s
p99 response   %.3f s
migrations     %s within a cluster, %s within a site, %s between sites
`, r.Nodes, show.Number(r.Tasks), r.Makespan, r.MeanWait, r.MeanRun, r.MeanResponse, r.P99Response,
		show.Number(r.Migrations.Cluster), show.Number(r.Migrations.Site), show.Number(r.Migrations.Grid))
	return err
}
