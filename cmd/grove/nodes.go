package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

func newNodesCommand(g *globals) *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "Show the grid's sites, clusters and nodes",
		Long: `Show the grid's sites, clusters and nodes. A star marks this node.

OFFERS is what a job can ask for: the system, memory, GPUs, the network, labels
and shared paths.`,
		Example: `  grove nodes
  grove nodes --json | jq 'map(.slots) | add'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runNodes(cmd.Context(), g, o) },
	}
	o.addFlags(cmd)
	return cmd
}

func runNodes(ctx context.Context, g *globals, o listOptions) error {
	s, err := g.dial(ctx)
	if err != nil {
		return err
	}
	nodes, err := s.Nodes(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return show.JSON(os.Stdout, nodes)
	}
	return show.Nodes(os.Stdout, nodes)
}
