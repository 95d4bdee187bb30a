package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/cmd/grove/internal/outputs"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

// outputOptions holds the flags of the commands that print a job's output.
type outputOptions struct {
	keepOrder bool
	tag       bool
	overwrite bool
}

func (o *outputOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.keepOrder, "keep-order", "k", false, "print output in the order of the values, not as tasks end")
	o.addTagFlag(cmd)
}

func (o *outputOptions) addTagFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.tag, "tag", false, "start each line of output with the task's values and a tab")
}

const overwriteHelp = "let a created file replace a different one that is there"

func (o *outputOptions) addOverwriteFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.overwrite, "overwrite", false, overwriteHelp)
}

// following returns the options that follow a whole job to its end.
func (o outputOptions) following(s session, id job.ID, spec *job.Spec) follow.Options {
	watch := api.Watch{Order: api.ByArrival, Follow: true}
	if o.keepOrder {
		watch.Order = api.ByIndex
	}
	return follow.Options{Home: s.home, Command: s.command, Job: id, Spec: spec, Watch: watch, Tag: o.tag}
}

// delivering is following, and also writes the -o files where the job was submitted or, if
// that was on another node, under the current directory.
func (o outputOptions) delivering(s session, status api.Status, spec *job.Spec) (options follow.Options, err error) {
	target := outputs.Options{Dir: spec.Delivery.Dir, Home: s.home.Dir, Overwrite: o.overwrite || spec.Delivery.Overwrite}
	if status.Remote {
		if target.Dir, err = os.Getwd(); err != nil {
			return options, err
		}
		target.Overwrite = o.overwrite // the submitter's was about another folder
	}
	options = o.following(s, status.ID, spec)
	if status.Collected && !o.overwrite {
		options.Delivered = job.Span(1, job.Index(status.Total))
	}
	options.Files, err = outputs.New(spec, target)
	return options, err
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

` + jobHelp,
		Example: `  grove run -o {}.gz -- gzip -k {} ::: *.txt
  grove run --array 1-1000 -- ./simulate --seed {}
  grove run --tag -- ./train --rate {1} --depth {2} ::: 0.1 0.01 ::: 4 8
  grove run --table runs.csv -o 'model-*.bin' -- python3 train.py --lr {lr}
  grove run --cpus 8 --memory 16G --gpus 1 -i data -- ./fit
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
	if o.job.dryRun {
		return o.job.list(ctx, g)
	}
	s, id, spec, err := o.job.submit(ctx, g, (*client.Client).SubmitAttached)
	if err != nil {
		return err
	}
	options, err := o.output.delivering(s, api.Status{ID: id}, spec)
	if err != nil {
		return err
	}
	options.Owns, options.Warned = true, o.job.warned
	return follow.Wait(ctx, s.Client, options)
}
