package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

type usageOptions struct {
	listOptions
	here bool
}

func newUsageCommand(g *globals) *cobra.Command {
	var o usageOptions
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show what each node has given, and each submitter has had",
		Long: `Show what each node has given, and each submitter has had. A star marks this node.

You see all that your own nodes gave, and what you have had of the others. An admin
sees everything. The counts outlast restarts and grove rm.`,
		Example: `  grove usage
  grove usage --here
  grove usage --json | jq '.submitters[] | {name, hours: (.slot_s / 3600)}'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUsage(cmd.Context(), g, o) },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.here, "here", false, "count only what this node gave")
	return cmd
}

func runUsage(ctx context.Context, g *globals, o usageOptions) error {
	s, err := g.dial(ctx) // a look at the count must not lend the machine again
	if err != nil {
		return err
	}
	report, err := s.Usage(ctx, o.here)
	if err != nil {
		return err
	}
	if len(report.Missing) > 0 {
		hint("left out, as they do not answer: " + show.Clip(strings.Join(report.Missing, ", "), 400))
	}
	if o.json {
		return show.JSON(os.Stdout, report)
	}
	return show.Usage(os.Stdout, report)
}
