// Command grovebench measures Grove beside other tools, on this machine.
//
// A benchmark is a bench_*.go file and a line in benchmarks. A tool to compare
// with is a peer_*.go file and a line in the benchmarks that it enters.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

var benchmarks = []benchmark{throughputBenchmark, overheadBenchmark, workersBenchmark, gridBenchmark, farBenchmark, millionBenchmark,
	keepersBenchmark, latencyBenchmark, idleBenchmark, admissionBenchmark, largeInputBenchmark, smallFilesBenchmark, manyFilesBenchmark, ownerBenchmark,
	nodesBenchmark, outputBenchmark, muchOutputBenchmark, smallOutputBenchmark, manyOutputBenchmark, taskFilesBenchmark, manyTaskFilesBenchmark,
	jobsBenchmark, keptJobsBenchmark, resultsBenchmark, diskBenchmark}

type options struct {
	grove    string
	runs     int
	json     bool
	quick    bool
	window   time.Duration
	toEnd    bool
	siteRTT  time.Duration
	siteMbit int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var o options
	var list strings.Builder
	for _, b := range benchmarks {
		fmt.Fprintf(&list, "\n  %-13s%s", b.name, b.about)
	}
	cmd := &cobra.Command{
		Use: "grovebench [BENCHMARK...]",
		Long: `Measure Grove beside other tools. The tools take turns, in the same small environment,
and a run that does not complete its tasks is an error. The benchmarks, by default all:
` + list.String(),
		Example: `  go run ./cmd/grovebench
  go run ./cmd/grovebench --runs 9 --json throughput latency`,
		SilenceUsage:      true,
		Args:              cobra.ArbitraryArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, names []string) error {
			if cmd.Flags().Changed("runs") && o.runs < 1 {
				return errors.New("--runs must be more than 0")
			}
			return run(cmd.Context(), o, names, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.AddCommand(newSoakCommand(&o))
	shared := cmd.PersistentFlags()
	shared.StringVar(&o.grove, "grove", "", "the grove `program` to measure (default: build the one in this checkout)")
	shared.BoolVar(&o.quick, "quick", false, "use far fewer tasks, only to see that everything works")
	shared.DurationVar(&o.siteRTT, "site-rtt", 30*time.Millisecond, "the round trip between the two sites of the grid")
	flags := cmd.Flags()
	flags.IntVar(&o.runs, "runs", 0, "how many times to measure each tool (default 5, and fewer for the long benchmarks)")
	flags.BoolVar(&o.json, "json", false, "print JSON, with every run's figure")
	flags.DurationVar(&o.window, "window", 10*time.Second, "how long the job of a million tasks runs, and idle nodes are watched")
	flags.BoolVar(&o.toEnd, "to-end", false, "run the job of a million tasks to its end")
	flags.IntVar(&o.siteMbit, "site-mbit", 1000, "the bandwidth between the two sites of large-input, in Mbit/s")
	cmd.MarkFlagsMutuallyExclusive("window", "to-end")
	return cmd
}

func choose(names []string) ([]benchmark, error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	var chosen []benchmark
	for _, name := range names {
		at := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no benchmark %q: --help lists them", name)
		}
		chosen = append(chosen, benchmarks[at])
	}
	return chosen, nil
}

// run reports the benchmarks that worked even if others did not.
func run(ctx context.Context, o options, names []string, stdout, stderr io.Writer) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if o.window <= 0 {
		return errors.New("--window must be more than 0")
	}
	r, err := newRig(ctx, o, stderr)
	if err != nil {
		return err
	}
	out := newReport()
	var failures []error
	for _, b := range chosen {
		result, err := b.run(ctx, r)
		if err == nil {
			out.Benchmarks = append(out.Benchmarks, result)
			continue
		}
		if ctx.Err() != nil {
			failures = append(failures, fmt.Errorf("interrupted during %s", b.name))
			break
		}
		failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
	}
	write := out.writeTable
	if o.json {
		write = out.writeJSON
	}
	return errors.Join(append(failures, write(stdout), os.RemoveAll(r.dir))...)
}
