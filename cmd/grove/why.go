package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

func newWhyCommand(g *globals) *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{
		Use:   "why JOB",
		Short: "Explain what a job waits for, or why it ran where it did",
		Long: `Explain a job: how long a task is expected to take, what was predicted for each
node that offered its slots, and what the queued tasks wait for.`,
		Example: `  grove why last
  grove why sweep --json`,
		Args:              jobArgs(0),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runWhy(cmd.Context(), g, o, args[0]) },
	}
	o.addFlags(cmd)
	return cmd
}

func runWhy(ctx context.Context, g *globals, o listOptions, ref string) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	why, err := s.Why(ctx, ref)
	switch {
	case err != nil:
		return err
	case o.json:
		return show.JSON(os.Stdout, why)
	}
	return show.Why(os.Stdout, why)
}
