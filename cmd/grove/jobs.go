package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
)

// listOptions holds the flag that every listing takes.
type listOptions struct{ json bool }

func (o *listOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
}

type jobsOptions struct {
	listOptions
	all bool
}

func newJobsCommand(g *globals) *cobra.Command {
	var o jobsOptions
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List your jobs, on whichever of your nodes they were submitted",
		Example: `  grove jobs
  grove jobs --json | jq -r '.[] | select(.state == "failed").id'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runJobs(cmd.Context(), g, o) },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "list every user's jobs (for admins, and for root on a system node)")
	return cmd
}

func runJobs(ctx context.Context, g *globals, o jobsOptions) error {
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	list := s.Jobs
	if o.all {
		list = s.AllJobs
	}
	jobs, err := list(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return show.JSON(os.Stdout, append([]api.Status{}, jobs...)) // never null
	case len(jobs) == 0:
		notef("No jobs. Try: %s run -- echo hello ::: a b c", s.command)
		return nil
	}
	return show.Jobs(os.Stdout, jobs, o.all)
}
