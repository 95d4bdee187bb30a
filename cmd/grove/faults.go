package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/sim/fault"
)

type faultsOptions struct {
	from, seeds      int
	trace, keepGoing bool
}

func newFaultsCommand() *cobra.Command {
	o := faultsOptions{seeds: 1000}
	cmd := &cobra.Command{
		Use:   "faults",
		Short: "Check the grid's promises under random faults, in virtual time",
		Long: `Check the grid's promises under random faults, in virtual time and on all cores,
with the code that a live node runs. Each seed picks a grid, its jobs and what goes
wrong, and gives the same run every time.`,
		Example: `  grove faults --seeds 100000
  grove faults --from 4711 --seeds 1 --trace`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runFaults(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&o.seeds, 1, math.MaxInt), "seeds", "how many seeds to try")
	flags.Var(countFlag(&o.from, 0, math.MaxInt), "from", "the first seed")
	flags.BoolVar(&o.keepGoing, "keep-going", false, "go on after a broken promise")
	flags.BoolVar(&o.trace, "trace", false, "print every fault, message and write of one seed")
	return cmd
}

func runFaults(ctx context.Context, o faultsOptions) error {
	if o.trace {
		return traceFaults(o)
	}
	tuneCollector(0)
	start, noted := time.Now(), time.Now()
	var tried, failed int
	var printing error
	fault.Search(ctx, uint64(o.from), uint64(o.seeds), func(broken *fault.Broken) bool {
		if tried++; broken != nil {
			failed++
			_, printing = fmt.Println(broken)
		}
		if time.Since(noted) >= 10*time.Second {
			noted = time.Now()
			notef("Tried %d of %d.", tried, o.seeds)
		}
		return printing == nil && (broken == nil || o.keepGoing)
	})
	if failed > 0 {
		return cmp.Or(printing, fmt.Errorf("%d of %s broke a promise", failed, show.Count(tried, "seed")))
	}
	_, err := fmt.Printf("%s broke no promise, in %s.\n", show.Count(tried, "seed"), show.Duration(time.Since(start)))
	return cmp.Or(ctx.Err(), err)
}

func traceFaults(o faultsOptions) error {
	if o.seeds != 1 {
		return exit.Usage(errors.New("--trace follows one seed: add --seeds 1"))
	}
	out := bufio.NewWriter(os.Stdout)
	broken := fault.Try(uint64(o.from), out)
	if err := out.Flush(); broken == nil || err != nil {
		return err
	}
	return broken
}
