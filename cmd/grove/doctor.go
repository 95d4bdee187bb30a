package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/doctor"
	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

func newDoctorCommand(g *globals) *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check what this machine enforces, and how its node is reached",
		Long: `Check how this machine confines tasks, its home, disk, GPUs and clock, and how
other nodes reach its node, if one is running. What falls short has a remedy.

The exit code is 3 if a problem stops Grove from working, and otherwise 0.`,
		Example: `  grove doctor
  grove doctor --json | jq '.findings[] | select(.status != "ok")'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDoctor(cmd.Context(), g, o) },
	}
	o.addFlags(cmd)
	return cmd
}

func runDoctor(ctx context.Context, g *globals, o listOptions) (err error) {
	report := doctor.Examine(ctx, g.home)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case o.json:
		err = show.JSON(os.Stdout, report)
	default:
		err = show.Findings(os.Stdout, report.Findings)
	}
	if err == nil && !report.Works {
		return exit.Unable
	}
	return err
}
