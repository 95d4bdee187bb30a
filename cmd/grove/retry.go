package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/follow"
)

func newRetryCommand(g *globals) *cobra.Command {
	var o outputOptions
	cmd := &cobra.Command{
		Use:   "retry JOB",
		Short: "Run again the tasks that did not succeed",
		Long: `Run again the tasks that failed or were cancelled, and wait as run does.
Only the new output is printed; logs gives the whole job's.`,
		Example:           "  grove retry last",
		Args:              jobArgs(0),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runRetry(cmd.Context(), g, o, args[0]) },
	}
	o.addFlags(cmd)
	return cmd
}

func runRetry(ctx context.Context, g *globals, o outputOptions, ref string) error {
	s, before, spec, err := g.openJob(ctx, ref)
	if err != nil {
		return err
	}
	options := o.following(s, before.ID, spec)
	began := time.Now()
	retried, err := s.Retry(context.WithoutCancel(ctx), string(before.ID))
	if err != nil {
		return err
	}
	options.Watch.From = retried.From
	if before.Collected {
		options.Collected = before.Succeeded
	}
	if retried.Tasks > 0 {
		options.Owns, options.Since = true, began
	} else {
		notef("grove: no task of job %s failed or was cancelled, so there is nothing to retry", before.ID)
	}
	return follow.Wait(ctx, s.Client, options)
}
