package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/cmd/grove/internal/inputs"
	"github.com/grovegrid/grove/cmd/grove/internal/request"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

type retryOptions struct {
	refresh, same bool
	output        outputOptions
}

func newRetryCommand(g *globals) *cobra.Command {
	var o retryOptions
	cmd := &cobra.Command{
		Use:   "retry JOB",
		Short: "Run again the tasks that did not succeed",
		Long: `Run again the tasks that failed or were cancelled, and wait as run does.
Only the new output is printed; logs gives the whole job's.
If their inputs were edited since, say which to use: --refresh or --same.`,
		Example: `  grove retry last
  grove retry --refresh sweep    # after mending the script`,
		Args:              jobArgs(0),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runRetry(cmd.Context(), g, o, args[0]) },
	}
	cmd.Flags().BoolVar(&o.refresh, "refresh", false, "send the inputs as they are now")
	cmd.Flags().BoolVar(&o.same, "same", false, "use the inputs that the job has, whatever was edited since")
	o.output.addFlags(cmd)
	o.output.addOverwriteFlag(cmd)
	return cmd
}

func runRetry(ctx context.Context, g *globals, o retryOptions, ref string) error {
	if o.refresh && o.same {
		return exit.Usagef("--refresh and --same are opposites: give one of them")
	}
	s, before, spec, err := g.openJob(ctx, ref)
	if err != nil {
		return err
	}
	if err := retriableHere(before); err != nil {
		return err
	}
	options, err := o.output.delivering(s, before, spec)
	if err != nil {
		return err
	}
	// Finding the tasks to run again takes a pass over the results, so it is done only if needed.
	again := sync.OnceValues(func() (job.Set, error) { return s.unsuccessful(ctx, before) })
	if len(spec.Delivery.Outputs) > 0 {
		tasks, err := again()
		if err != nil {
			return err
		}
		options.Delivered = options.Delivered.Without(tasks)
	}
	began := time.Now()
	retried, err := o.retry(ctx, g, s, before, spec, again)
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

func retriableHere(s api.Status) error {
	if s.Remote {
		return exit.Usagef("job %s was submitted on node %s, and can be retried only there, by the account that submitted it", s.ID, show.Harmless(show.Holder(s.Origin)))
	}
	return nil
}

func (o retryOptions) retry(ctx context.Context, g *globals, s session, before api.Status, spec *job.Spec, again func() (job.Set, error)) (none api.Retried, err error) {
	id := string(before.ID)
	if o.same || before.Failed+before.Cancelled == 0 {
		return s.Retry(context.WithoutCancel(ctx), id)
	}
	in, err := g.gather(ctx, spec, inputs.Hashed)
	switch {
	case errors.Is(err, context.Canceled):
		return none, err
	case err != nil:
		return none, fmt.Errorf("%w\nTo use the inputs that the job has: %s retry --same %s", err, s.command, id)
	case o.refresh:
		return s.refresh(ctx, id, *spec, in)
	}
	submitted, err := s.Catalog(ctx, id)
	if err != nil {
		return none, err
	}
	edits := in.Edits(spec, submitted)
	if len(edits) > 0 {
		tasks, err := again()
		if err != nil {
			return none, err
		}
		edits = slices.DeleteFunc(edits, func(e inputs.Edit) bool { return !e.Tasks.Empty() && e.Tasks.And(tasks).Empty() })
	}
	if len(edits) == 0 {
		return s.Retry(context.WithoutCancel(ctx), id)
	}
	what := edits[0].Path + " was " + edits[0].How
	if len(edits) > 1 {
		what += " (and " + show.Count(len(edits)-1, "more input") + " changed)"
	}
	return none, exit.Usagef("%s since job %s was submitted. Say which inputs to use:\n  %s retry --refresh %[2]s    as they are now\n  %[3]s retry --same %[2]s       as they were",
		show.Harmless(what), id, s.command)
}

// refresh retries a job with new inputs, and with what those need of a node.
func (s session) refresh(ctx context.Context, id string, spec job.Spec, in *inputs.Inputs) (none api.Retried, err error) {
	// A path stays tied to its share, even if the nodes that have it are away just now.
	absent := api.Node{Shares: spec.Needs.Paths}
	spec.Args = slices.Clone(spec.Args)
	if err := cmp.Or(request.Renew(&spec), in.RequirePlatform(&spec)); err != nil {
		return none, exit.Usage(err)
	}
	notes, err := in.RequireShares(&spec, func() (inputs.Grid, error) {
		grid, err := s.survey(ctx)
		grid.Nodes = append(grid.Nodes, absent)
		return grid, err
	})
	if hint(append(in.Notes(&spec), notes...)...); err == nil {
		err = s.upload(ctx, in)
	}
	if err != nil {
		return none, err
	}
	return s.Refresh(context.WithoutCancel(ctx), id, in.Files, spec.Needs)
}

// unsuccessful returns the tasks that a retry would run.
func (s session) unsuccessful(ctx context.Context, status api.Status) (job.Set, error) {
	var succeeded, failed job.Set
	if status.Failed+status.Cancelled == 0 {
		return nil, nil
	}
	err := s.Watch(ctx, string(status.ID), api.Watch{Order: api.ByIndex}, func(u client.Update) error {
		for _, r := range u.Results {
			if r.Outcome == job.Succeeded {
				succeeded.Insert(r.Index)
			} else {
				failed.Insert(r.Index)
			}
		}
		return nil
	})
	if status.Cancelled == 0 {
		return failed, err
	}
	return job.Span(1, job.Index(status.Total)).Without(succeeded), err
}
