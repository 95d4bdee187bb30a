package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/job"
)

type logsOptions struct {
	follow bool
	output outputOptions
}

func newLogsCommand(g *globals) *cobra.Command {
	o := logsOptions{output: outputOptions{keepOrder: true}}
	cmd := &cobra.Command{
		Use:   "logs JOB [INDEX]",
		Short: "Print the output of a job's tasks",
		Long: `Print the stdout and stderr of a job's finished tasks, byte for byte, in index
order. With INDEX, which counts from 1, print only that task's.`,
		Example: `  grove logs last
  grove logs sweep 17
  grove logs -f sweep`,
		Args:              jobArgs(1),
		ValidArgsFunction: g.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return runLogs(cmd.Context(), g, o, args) },
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "wait for the tasks that have not finished")
	o.output.addTagFlag(cmd)
	return cmd
}

func runLogs(ctx context.Context, g *globals, o logsOptions, args []string) error {
	var index int
	if len(args) > 1 {
		var err error
		if index, err = strconv.Atoi(args[1]); err != nil || index < 1 {
			return exit.Usagef("%q is not a task's index: use a whole number, counting from 1", args[1])
		}
	}
	s, status, err := g.findJob(ctx, args[0])
	spec := new(job.Spec) // only tags need the values, which may be millions
	if err == nil && o.output.tag {
		spec, err = s.Spec(ctx, string(status.ID))
	}
	if err != nil {
		return err
	}
	if index > status.Total {
		return exit.Usagef("job %s has no task %d: it has %s, which `grove status %[1]s --tasks` lists", status.ID, index, show.Count(status.Total, "task"))
	}
	options := o.output.following(s, status.ID, spec)
	options.Watch.Follow = o.follow
	wanted := status.Total
	if index > 0 {
		options.Watch.From.Index, options.Watch.Through, wanted = job.Index(index-1), job.Index(index), 1
	}
	printed, err := exit.Interruptible(ctx, func() (int, error) { return follow.Logs(ctx, s.Client, options) })
	if err == nil && printed < wanted && !o.follow && !status.State.Ended() {
		notef("grove: no result yet for %s; -f waits for the rest", show.Count(wanted-printed, "task"))
	}
	return err
}
