package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/cmd/grove/internal/summary"
)

func newCancelCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel JOB...",
		Short: "Stop jobs",
		Long: `Stop jobs. Running tasks are killed with all their processes. The results so
far are kept, and retry runs the rest.`,
		Example:           "  grove cancel last",
		Args:              jobArgs(-1),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runCancel(cmd.Context(), g, args) },
	}
}

func runCancel(ctx context.Context, g *globals, refs []string) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	return eachJob(refs, func(ref string) error {
		status, err := s.Cancel(ctx, ref)
		if err != nil {
			return err
		}
		notef("Job %s: %s", status.ID, show.Counts(status.Progress))
		if status.Succeeded < status.Total {
			notef("%s", summary.RetryLine(status.ID, s.command))
		}
		return nil
	})
}
