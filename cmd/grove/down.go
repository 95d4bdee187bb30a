package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/node/client"
)

func newDownCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop this machine's node",
		Long: `Stop this machine's node, and return once it has gone. The jobs that were
submitted on it are kept, and go on when it next runs.`,
		Example: "  grove down",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDown(cmd.Context(), g) },
	}
}

func runDown(ctx context.Context, g *globals) error {
	s, err := g.dial(ctx)
	if err == nil {
		if !s.home.UsesSystem() {
			_ = os.WriteFile(s.home.StopMark(), nil, 0o600) // a full disk must not keep the node up
		}
		err = s.Down(ctx)
	}
	if errors.Is(err, client.ErrNoNode) {
		notef("No node is running in %s", s.home.Dir)
		return nil
	}
	return err
}
