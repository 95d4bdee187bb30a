package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/request"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

const valuesHelp = `A job has one task for each value, or for each combination if there are several
groups. Values come after :::, or from --array or --lines. They replace:

  {}    the value             {1} {2}  the value from the first, second group
  {.}   without extension     {/}      without directory
  {//}  its directory         {/.}     without directory or extension
  {#}   the task's index

Without a placeholder, values from ::: and --lines are added to the command's end.
No shell is involved unless you ask for --shell. Each task starts in an empty
directory, so name files by their absolute paths.`

// jobOptions holds the flags that run and submit share.
type jobOptions struct{ request.Request }

func (o *jobOptions) addFlags(cmd *cobra.Command) {
	source := func(operand string, parse func(string) request.Source) flagValue {
		return flagValue{operand: operand, set: func(text string) error {
			o.Sources = append(o.Sources, parse(text))
			return nil
		}}
	}
	cmd.DisableFlagsInUseLine = true
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.Var(source("A-B[:STEP]", request.Array), "array", "use the numbers from A to B as values")
	flags.Var(source("FILE", request.Lines), "lines", "use each line of FILE as a value; - is standard input")
	flags.BoolVar(&o.Shell, "shell", false, "run the command as a line of /bin/sh, with every value quoted")
	flags.StringArrayVar(&o.Env, "env", nil, "set `NAME=VALUE` for the tasks; NAME alone passes your own value")
	flags.Var(textFlag(&o.Name, "NAME"), "name", "name the job, for use in place of its ID")
	flags.Var(countFlag(&o.Retries, 0, job.MaxRetries), "retries", "run a task that fails up to N more times")
	flags.Var(durationFlag(&o.TimeLimit), "time-limit", "fail a task that runs longer than this, such as 90s or 2h")
	flags.BoolVar(&o.Volunteers, "volunteers", false, "let volunteers' nodes see and run the job")
}

// submit checks the job before it reaches for a node, so that bad input starts none.
func (o *jobOptions) submit(ctx context.Context, g *globals) (s session, id job.ID, spec *job.Spec, err error) {
	spec, err = exit.Interruptible(ctx, func() (*job.Spec, error) { return o.Spec(os.Stdin) })
	if err != nil {
		return s, "", nil, cmp.Or(ctx.Err(), exit.Usage(err))
	}
	if path, ok := request.RelativePath(spec); ok {
		notef("grove: %s is here, but tasks start in an empty directory and files do not travel with them: if it is meant as a file, give its absolute path",
			show.Harmless(show.Words([]string{path})))
	}
	if s, err = g.connect(ctx); err != nil {
		return s, "", nil, err
	}
	// An interruption now would leave a job whose ID nobody knows.
	id, err = s.Submit(context.WithoutCancel(ctx), spec)
	if errors.Is(err, client.ErrDisconnected) {
		err = fmt.Errorf("%w while submitting: see whether `%s jobs` lists the job before you submit it again", err, s.command)
	}
	return s, id, spec, err
}

func newSubmitCommand(g *globals) *cobra.Command {
	var o jobOptions
	cmd := &cobra.Command{
		Use:   "submit [flags] -- COMMAND [ARG...] [::: VALUE...]...",
		Short: "Submit a job and print its ID",
		Long:  "Submit a job and print its ID, without waiting for it.\n\n" + valuesHelp,
		Example: `  grove submit --name sweep --array 1-1000 -- ./simulate --seed {}
  grove wait sweep`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Args = args
			return runSubmit(cmd.Context(), g, o)
		},
	}
	o.addFlags(cmd)
	return cmd
}

func runSubmit(ctx context.Context, g *globals, o jobOptions) error {
	_, id, _, err := o.submit(ctx, g)
	if err != nil {
		return err
	}
	_, err = fmt.Println(id)
	return err
}
