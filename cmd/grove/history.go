package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/history"
	"github.com/grovegrid/grove/node/api"
)

type historyOptions struct{ swf, all bool }

func newHistoryCommand(g *globals) *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [JOB...]",
		Short: "Print where and when jobs' tasks ran, as CSV or SWF",
		Long: `Print a row for each task of some jobs, or of all yours, as CSV: its values, node,
times and result. A cell that a spreadsheet would not keep as text starts with '.

With --swf it is a log in Standard Workload Format, which a scenario of grove sim
replays with swf = "FILE".`,
		Example: `  grove history last > tasks.csv
  grove history --swf > history.swf`,
		Args: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return jobArgs(0)(cmd, nil)
			}
			if o.all && len(args) > 0 {
				return errors.New("name some jobs or give --all, but not both")
			}
			return nil
		},
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runHistory(cmd.Context(), g, o, args) },
	}
	cmd.Flags().BoolVar(&o.swf, "swf", false, "print Standard Workload Format")
	cmd.Flags().BoolVar(&o.all, "all", false, "take every user's jobs (admins only)")
	return cmd
}

func runHistory(ctx context.Context, g *globals, o historyOptions, refs []string) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	jobs := make([]api.Status, len(refs))
	for k, ref := range refs {
		if jobs[k], err = s.Status(ctx, ref); err != nil {
			return err
		}
	}
	if o.all {
		jobs, err = s.AllJobs(ctx)
	} else if len(refs) == 0 {
		jobs, err = s.Jobs(ctx)
	}
	switch {
	case err != nil:
		return err
	case len(jobs) == 0:
		return exit.Usagef("there are no jobs, so there is no history. Try: %s run -- echo hello ::: a b c", s.command)
	case o.swf:
		return history.SWF(ctx, os.Stdout, s, jobs)
	}
	return history.CSV(ctx, os.Stdout, s, jobs)
}
