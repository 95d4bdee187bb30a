package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/inputs"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

func newSubmitCommand(g *globals) *cobra.Command {
	var o jobOptions
	cmd := &cobra.Command{
		Use:   "submit [flags] -- COMMAND [ARG...] [::: VALUE...]...",
		Short: "Submit a job and print its ID",
		Long: "Submit a job and print its ID, without waiting for it. wait writes its -o files.\n" +
			"It waits up to 2 s for other members to keep a copy, and says so if none does.\n\n" + jobHelp,
		Example: `  grove submit --name sweep --array 1-1000 -- ./simulate --seed {}
  grove wait sweep

  grove submit --name clean -- python3 clean.py raw.csv clean.csv
  grove submit --after clean -o model.bin -- python3 fit.py clean.csv

  grove submit --ranks 8 --net -- ./solver`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Args = args
			return runSubmit(cmd.Context(), g, o)
		},
	}
	o.addFlags(cmd)
	return cmd
}

func runSubmit(ctx context.Context, g *globals, o jobOptions) error {
	if o.dryRun {
		return o.list(ctx, g)
	}
	s, id, _, err := o.submit(ctx, g, (*client.Client).Submit)
	if err != nil {
		return err
	}
	if _, err := fmt.Println(id); err != nil {
		return err
	}
	// The job is accepted whatever the answer, so none is an error.
	if safety, err := s.Safety(ctx, id); err != nil {
		hint(fmt.Sprintf("job %s may not be safe yet: %v", id, err))
	} else if !safety.Safe {
		hint(fmt.Sprintf("job %s is not safe from the loss of this node: %s", id, safety.Reason))
	}
	return nil
}

// prepare checks the job and reads its inputs. It reaches for no node, so that bad input starts none.
func (o *jobOptions) prepare(ctx context.Context, g *globals, depth inputs.Depth) (*job.Spec, *inputs.Inputs, error) {
	if o.json && !o.dryRun {
		return nil, nil, exit.Usagef("--json goes with --dry-run; for a job's state in JSON, use `grove status JOB --json`")
	}
	spec, err := exit.Interruptible(ctx, func() (*job.Spec, error) { return o.Spec(os.Stdin) })
	if err != nil {
		return nil, nil, cmp.Or(ctx.Err(), exit.Usage(err))
	}
	in, err := g.gather(ctx, spec, depth)
	if err != nil {
		return nil, nil, err
	}
	if err := in.RequirePlatform(spec); err != nil {
		return nil, nil, exit.Usage(err)
	}
	if word := job.NewTemplate(spec).UnknownColumn(); word != "" {
		hint(fmt.Sprintf("{%.80s} is not a column of the table, so the program gets it as it is", word))
	}
	hint(in.Notes(spec)...)
	return spec, in, nil
}

// slowAfter is how long a step may take before the user is told what it is.
const slowAfter = 3 * time.Second

func (g *globals) gather(ctx context.Context, spec *job.Spec, depth inputs.Depth) (*inputs.Inputs, error) {
	home, err := g.chooseHome()
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(slowAfter, func() { hint("reading the inputs") }).Stop()
	in, err := exit.Interruptible(ctx, func() (*inputs.Inputs, error) { return inputs.Gather(spec, home.Dir, depth) })
	if err != nil {
		return nil, cmp.Or(ctx.Err(), exit.Usage(err))
	}
	return in, nil
}

func (s session) upload(ctx context.Context, in *inputs.Inputs) error {
	defer time.AfterFunc(slowAfter, func() { hint("giving the node its copy of the inputs") }).Stop()
	return s.Upload(ctx, in.Files, in.Open)
}

func hint(notes ...string) {
	for _, note := range notes {
		notef("grove: %s", show.Harmless(note))
	}
}

type submitter func(*client.Client, context.Context, *job.Spec) (job.ID, error)

func (o *jobOptions) submit(ctx context.Context, g *globals, send submitter) (s session, id job.ID, spec *job.Spec, err error) {
	spec, in, err := o.prepare(ctx, g, inputs.Hashed)
	if err != nil {
		return s, "", nil, err
	}
	if s, err = g.connect(ctx); err != nil {
		return s, "", nil, err
	}
	notes, err := in.RequireShares(spec, func() (inputs.Grid, error) { return s.survey(ctx) })
	if hint(notes...); err == nil && !in.Empty() {
		spec.Inputs, err = in.Files.Inputs(spec.Total()), s.upload(ctx, in)
	}
	if err != nil {
		return s, "", nil, err
	}
	// An interruption now would leave a job whose ID nobody knows.
	id, err = send(s.Client, context.WithoutCancel(ctx), spec)
	if errors.Is(err, client.ErrDisconnected) {
		err = fmt.Errorf("%w while submitting: see whether `%s jobs` lists the job before you submit it again", err, s.command)
	}
	if err == nil && (!spec.Plain() || spec.Ranks > 0) {
		o.warned = s.warn(ctx, id)
	}
	return s, id, spec, err
}

func (s session) survey(ctx context.Context) (inputs.Grid, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return inputs.Grid{}, err
	}
	nodes, err := s.Nodes(ctx)
	return inputs.Grid{Nodes: nodes, Guest: info.Guest}, err
}

// warn says so if no node can run a job. A warning is not worth an error, or a long wait.
func (s session) warn(ctx context.Context, id job.ID) bool {
	ctx, stop := context.WithTimeout(ctx, slowAfter)
	defer stop()
	why, err := s.Why(ctx, string(id))
	if err != nil || why.Warning == "" {
		return false
	}
	hint("warning: " + why.Warning)
	if text := show.Hint(why); text != "" {
		notef("grove: %s", text)
	}
	return true
}

// list is --dry-run. It starts no node, and asks one that runs only for the grid's shares.
func (o *jobOptions) list(ctx context.Context, g *globals) error {
	spec, in, err := o.prepare(ctx, g, inputs.Listed)
	if err != nil {
		return err
	}
	notes, err := in.RequireShares(spec, func() (inputs.Grid, error) {
		s, err := g.dial(ctx)
		if errors.Is(err, client.ErrNoNode) {
			return inputs.Grid{}, nil
		} else if err != nil {
			return inputs.Grid{}, err
		}
		return s.survey(ctx)
	})
	if err != nil {
		return err
	}
	if hint(notes...); in.LeftOut.Dotfiles > 0 {
		hint(fmt.Sprintf("the named folders have %s, which only -i would send", show.Count(in.LeftOut.Dotfiles, "dotfile")))
	}
	plan := show.NewPlan(spec, in.Files)
	if o.json {
		return show.JSON(os.Stdout, plan)
	}
	return plan.Write(os.Stdout)
}
