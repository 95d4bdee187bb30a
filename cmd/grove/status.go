package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
)

type statusOptions struct {
	listOptions
	tasks bool
}

func newStatusCommand(g *globals) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status JOB",
		Short: "Show how far a job has come",
		Long:  "Show how far a job has come. JOB is an ID, the start of one, a name, or last.",
		Example: `  grove status last
  grove status sweep --tasks --json`,
		Args:              jobArgs(0),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runStatus(cmd.Context(), g, o, args[0]) },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.tasks, "tasks", false, "list each task's node, attempts, times and usage")
	return cmd
}

func runStatus(ctx context.Context, g *globals, o statusOptions, ref string) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	status, err := s.Status(ctx, ref)
	tasks := func(fn func(api.Task) error) error { return s.Tasks(ctx, string(status.ID), fn) }
	switch {
	case err != nil:
		return err
	case o.tasks && o.json:
		return show.TasksJSON(os.Stdout, status, tasks)
	case o.tasks:
		return show.Tasks(os.Stdout, tasks)
	case o.json:
		return show.JSON(os.Stdout, status)
	}
	return show.Status(os.Stdout, status)
}
