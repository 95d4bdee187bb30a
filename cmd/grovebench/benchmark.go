package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// A benchmark is one question, put to several tools.
type benchmark struct {
	name, about string
	// plan starts what the runs share, and leaves its stopping to rig.later.
	plan func(context.Context, *rig) (plan, error)
}

const defaultRuns = 5

type plan struct {
	title      string
	contenders []contender
	// Other rows with the metric of the baseline's row are compared with it.
	baseline string
	// bestOf, if set, names the tools whose highest figures make the baseline's rows.
	bestOf []string
	// runs, if set, replaces defaultRuns for a benchmark that takes long.
	runs int
	// known holds figures that need no run, such as an ideal.
	known []row
}

// A contender is one tool's way of doing a benchmark.
type contender struct {
	tool string
	// once does one run, and fails unless the run did all its work.
	once func(context.Context) ([]figure, error)
}

type figure struct {
	metric metric
	value  float64
}

// A metric's name includes its unit.
type metric string

const (
	wallTime metric = "time (s)"
	taskRate metric = "tasks/s"
)

func (b benchmark) run(ctx context.Context, r *rig) (_ result, err error) {
	defer func() { err = errors.Join(err, r.tidy()) }()
	p, err := b.plan(ctx, r)
	if err != nil {
		return result{}, err
	}
	out := result{Name: b.name, Title: p.title, Runs: cmp.Or(r.runs, p.runs, defaultRuns), Baseline: p.baseline, Rows: p.known}
	for round := range out.Runs {
		r.notef("%s: round %d of %d", b.name, round+1, out.Runs)
		// Each round starts with another tool, so that none always follows the same one.
		for turn := range p.contenders {
			c := p.contenders[(round+turn)%len(p.contenders)]
			figures, err := c.once(ctx)
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", c.tool, err)
			}
			for _, f := range figures {
				out.add(c.tool, f)
			}
		}
	}
	out.summarize(p.bestOf)
	return out, nil
}
