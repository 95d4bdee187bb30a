package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/grovegrid/grove/cmd/grove/internal/console"
	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/baseline"
	"github.com/grovegrid/grove/sim/eval"
	"github.com/grovegrid/grove/sim/report"
	"github.com/grovegrid/grove/sim/scenario"
)

type simOptions struct {
	policies           []string
	seed, seeds, nodes int
	json               bool
	report             string
}

func newSimCommand() *cobra.Command {
	o := simOptions{seed: 1, seeds: 1}
	cmd := &cobra.Command{
		Use:   "sim SCENARIO",
		Short: "Play a scenario in virtual time, and compare policies",
		Long: `Play a scenario in virtual time, with the code that a live node runs. One seed
gives the same output every time, and the same workload under every policy.

Policies: ` + strings.Join(baseline.Names(), ", ") + `.
Follow one with +delay=METHOD, +idleness=METHOD, +runtime=METHOD or +stay=METHOD to swap a learner.`,
		Example: `  grove sim configs/lab.toml
  grove sim configs/world.toml --policy grove,steal,ideal --seeds 10 --report world.html
  grove sim configs/yagoubi.toml --policy grove,grove+runtime=none
  grove sim configs/huge.toml --nodes 1024 --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a scenario, such as configs/lab.toml")
			}
			return noArgs(cmd, args[1:])
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runSim(cmd.Context(), args[0], o) },
	}
	flags := cmd.Flags()
	flags.Var(flagValue{operand: "A,B", initial: sim.Grove.Name, set: func(text string) error {
		o.policies = append(o.policies, strings.Split(text, ",")...)
		return nil
	}}, "policy", "the policies to compare with the first of them, or all")
	flags.Var(countFlag(&o.seed, 0, math.MaxInt), "seed", "draws the scenario's nodes, links and workload")
	flags.Var(countFlag(&o.seeds, 1, report.MaxSeeds), "seeds", "play this many seeds, from --seed on, and give confidence intervals")
	flags.Var(countFlag(&o.nodes, 1, scenario.MaxNodes), "nodes", "keep only the first N nodes, at the same load per node")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	flags.Var(textFlag(&o.report, "FILE.html"), "report", "also write the tables and charts as one page")
	return cmd
}

func runSim(ctx context.Context, path string, o simOptions) error {
	e, err := exit.Interruptible(ctx, func() (*report.Experiment, error) { return o.experiment(path) })
	if err != nil {
		return cmp.Or(ctx.Err(), exit.Usage(err))
	}
	start, memory := time.Now(), tuneCollector(e.Memory)
	notef("Playing %s on %s.", show.Count(e.Runs, "run"), show.Count(e.Nodes, "node"))
	stop := showSimProgress(e)
	r, err := exit.Interruptible(ctx, func() (*report.Report, error) { return e.Play(ctx, memory) })
	if stop(); err != nil {
		return err
	}
	notef("Played %s in %s.", show.Count(e.Tasks, "task"), show.Duration(time.Since(start)))
	// Runs can be long, so each output is written even if the other cannot be.
	return cmp.Or(writeEvalFile(o.report, r.WritePage), printSim(r, o.json))
}

// experiment finds every mistake that can be found before the runs.
func (o simOptions) experiment(path string) (*report.Experiment, error) {
	policies, err := namedPolicies(o.policies)
	if err != nil {
		return nil, err
	}
	s, err := scenario.Load(path)
	if err == nil && o.nodes > 0 {
		s, err = s.Shrink(o.nodes)
	}
	if err == nil && o.report != "" {
		err = checkReportPath(o.report, path)
	}
	if err != nil {
		return nil, err
	}
	return report.NewExperiment(s, policies, uint64(o.seed), o.seeds)
}

// namedPolicies keeps the first mention of each, so that "ideal,all" compares all with ideal.
func namedPolicies(names []string) (policies []report.Variant, _ error) {
	if len(names) == 0 {
		return []report.Variant{{Policy: sim.Grove}}, nil
	}
	for _, name := range names {
		name, swaps, swapped := strings.Cut(strings.TrimSpace(name), "+")
		meant := []string{name}
		if meant[0] == "all" {
			meant = baseline.Names()
		}
		for _, name := range meant {
			base, err := baseline.Named(name)
			policy := report.Variant{Policy: base}
			if err == nil && swapped {
				policy.Name += "+" + swaps
				policy.Learners, err = namedLearners(swaps)
			}
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(policies, func(p report.Variant) bool { return p.Name == policy.Name }) {
				policies = append(policies, policy)
			}
		}
	}
	return policies, nil
}

// namedLearners reads a list such as "delay=ha+runtime=none".
func namedLearners(swaps string) (l core.Learners, _ error) {
	methods := map[string]*string{"delay": &l.Delay, "idleness": &l.Idleness, "runtime": &l.Runtime, "stay": &l.Stay}
	for swap := range strings.SplitSeq(swaps, "+") {
		learner, method, _ := strings.Cut(swap, "=")
		if methods[learner] == nil || method == "" || *methods[learner] != "" {
			return l, fmt.Errorf("cannot read %q after a policy: write +delay=METHOD, +idleness=METHOD, +runtime=METHOD or +stay=METHOD, each at most once", "+"+swap)
		}
		*methods[learner] = method
	}
	return l, l.Check()
}

func checkReportPath(path, scenarioPath string) error {
	existing, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
	} else if err == nil && existing.IsDir() {
		err = fmt.Errorf("%s is a directory", path)
	} else if input, _ := os.Stat(scenarioPath); os.SameFile(input, existing) {
		err = fmt.Errorf("%s is the scenario itself", path)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w; name another file", err)
	}
	return nil
}

// tuneCollector spends memory to save time, unless GOGC or GOMEMLIMIT say otherwise,
// and returns how much the runs may use together.
func tuneCollector(oneRun int64) int64 {
	const usual = 3584 << 20 // keeps the whole process within 4 GiB
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(max(usual, oneRun))
	}
	return debug.SetMemoryLimit(-1)
}

// showSimProgress draws a bar on a terminal, and elsewhere writes a line now and then.
func showSimProgress(e *report.Experiment) (stop func()) {
	screen, bar := console.New(os.Stdout, os.Stderr), new(console.Bar)
	every, draw := 100*time.Millisecond, func() { screen.Draw(bar) }
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		every, draw = 10*time.Second, func() { screen.Notef("%s", bar.Line(100)) }
	}
	bar.Observe(time.Now(), api.Progress{Total: e.Tasks})
	quit, ticks := make(chan struct{}), time.Tick(every)
	go func() {
		for {
			select {
			case <-quit:
				return
			case now := <-ticks:
				done, playing := e.Progress()
				bar.Observe(now, api.Progress{Total: e.Tasks, Succeeded: done, Running: playing})
				draw()
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		screen.Erase()
	}
}

func printSim(r *report.Report, json bool) error {
	if json {
		return show.JSON(os.Stdout, r.Series)
	}
	if _, err := fmt.Printf("scenario: %s; %s\n\n", show.Harmless(r.Scenario), r.Summary()); err != nil {
		return err
	}
	var tables []eval.Table
	for _, t := range r.Tables() {
		tables = append(tables, eval.Table(t))
	}
	return show.Scores(os.Stdout, tables)
}
