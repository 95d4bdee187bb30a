package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
)

func newLeaveCommand(g *globals) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Take this machine out of its grid for good",
		Long: `Take this machine out of its grid for good. Other people's tasks get a few seconds
to finish, and then run elsewhere. The node tells the grid, forgets its key and
its membership, and stops. The jobs submitted here and their results are kept;
copies of other nodes' jobs, and cached inputs, are deleted.

It refuses if this is the grid's only admin, if one of your jobs has not ended, if
results for another node cannot be delivered, or if it has the last copy of a job
that was not collected. To stop for a while, use down.`,
		Example: "  grove leave",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runLeave(cmd.Context(), g, force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "leave even if that loses the only admin, undelivered results or the last copy of a job")
	return cmd
}

func runLeave(ctx context.Context, g *globals, force bool) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	defer time.AfterFunc(slowAfter, func() { hint("waiting a few seconds for the grid, and for other people's tasks") }).Stop()
	left, err := s.Leave(ctx, force)
	if err != nil {
		return err
	}
	notef("Left the grid. The jobs submitted here and their results are kept. To join again, you need a new invitation.")
	if !left.Told {
		notef("No other node could be told, so the grid may list this one as down until an admin revokes it.")
	}
	return nil
}
