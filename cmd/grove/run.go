package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// outputOptions holds the flags of the commands that print a job's output.
type outputOptions struct {
	keepOrder bool
	tag       bool
}

func (o *outputOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.keepOrder, "keep-order", "k", false, "print output in the order of the values, not as tasks end")
	o.addTagFlag(cmd)
}

func (o *outputOptions) addTagFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.tag, "tag", false, "start each line of output with the task's values and a tab")
}

// following returns the options that follow a whole job to its end.
func (o outputOptions) following(s session, id job.ID, spec *job.Spec) follow.Options {
	watch := api.Watch{Order: api.ByArrival, Follow: true}
	if o.keepOrder {
		watch.Order = api.ByIndex
	}
	return follow.Options{Home: s.home, Command: s.command, Job: id, Spec: spec, Watch: watch, Tag: o.tag}
}

type runOptions struct {
	job    jobOptions
	output outputOptions
}

func newRunCommand(g *globals) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...] [::: VALUE...]...",
		Short: "Run a job and print its output",
		Long: `Run a job, print each task's output as it ends, and finish with a summary.
Ctrl-C cancels the job; closing the terminal leaves it running.

` + valuesHelp,
		Example: `  grove run -- sha256sum ::: "$PWD"/*.iso
  grove run --array 1-1000 -- ./simulate --seed {}
  grove run --tag -- ./train --rate {1} --depth {2} ::: 0.1 0.01 ::: 4 8
  grove run --lines files.txt --shell -- 'zcat {} | wc -l'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.job.Args = args
			return runRun(cmd.Context(), g, o)
		},
	}
	o.job.addFlags(cmd)
	o.output.addFlags(cmd)
	return cmd
}

func runRun(ctx context.Context, g *globals, o runOptions) error {
	s, id, spec, err := o.job.submit(ctx, g)
	if err != nil {
		return err
	}
	options := o.output.following(s, id, spec)
	options.Owns = true
	return follow.Wait(ctx, s.Client, options)
}
