package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

func newWaitCommand(g *globals) *cobra.Command {
	var o outputOptions
	cmd := &cobra.Command{
		Use:   "wait JOB",
		Short: "Wait for a job, and print its output and summary",
		Long: `Wait for a job, print its output and its summary, and exit as run would.
Its -o files are written in the folder that it was submitted from or, on another
node, under the current directory.
Ctrl-C stops the waiting, not the job.`,
		Example: `  grove wait last
  grove wait --keep-order sweep > results.txt`,
		Args:              jobArgs(0),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runWait(cmd.Context(), g, o, args[0]) },
	}
	o.addFlags(cmd)
	o.addOverwriteFlag(cmd)
	return cmd
}

func runWait(ctx context.Context, g *globals, o outputOptions, ref string) error {
	s, status, spec, err := g.openJob(ctx, ref)
	if err != nil {
		return err
	}
	options, err := o.delivering(s, status, spec)
	if err != nil {
		return err
	}
	return follow.Wait(ctx, s.Client, options)
}

// findJob settles once which job ref means: a name or "last" may soon mean another.
func (g *globals) findJob(ctx context.Context, ref string) (s session, status api.Status, err error) {
	if s, err = g.connect(ctx); err == nil {
		status, err = s.Status(ctx, ref)
	}
	return s, status, err
}

// openJob is findJob, with what was submitted.
func (g *globals) openJob(ctx context.Context, ref string) (s session, status api.Status, spec *job.Spec, err error) {
	if s, status, err = g.findJob(ctx, ref); err == nil {
		spec, err = s.Spec(ctx, string(status.ID))
	}
	return s, status, spec, err
}
