package main

import (
	"context"

	"github.com/spf13/cobra"
)

type rmOptions struct{ force bool }

func newRmCommand(g *globals) *cobra.Command {
	var o rmOptions
	cmd := &cobra.Command{
		Use:   "rm JOB...",
		Short: "Delete jobs and their results",
		Long: `Delete jobs and their results. A job that has not ended, or whose results were
never collected, needs --force. Output is collected by run, wait or logs; created
files by -o or get.`,
		Example: `  grove rm last
  grove rm --force sweep`,
		Args:              jobArgs(-1),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runRm(cmd.Context(), g, o, args) },
	}
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, "delete even unfinished jobs and results that were never collected")
	return cmd
}

func runRm(ctx context.Context, g *globals, o rmOptions, refs []string) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	return eachJob(refs, func(ref string) error {
		status, err := s.Remove(ctx, ref, o.force)
		if err == nil {
			notef("Removed job %s", status.ID)
		}
		return err
	})
}
