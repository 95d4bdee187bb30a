package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/sim/eval"
)

type evalOptions struct {
	model, rows, plot string
	json              bool
}

func newEvalCommand() *cobra.Command {
	o := new(evalOptions)
	cmd := &cobra.Command{
		Use:   "eval KIND FILE...",
		Short: "Score a learner on recorded traces, beside its baselines",
		Long:  "Score a learner on recorded traces, beside its baselines. It is the same code that a\nnode runs, and needs no node. Traces may be gzipped.",
		Example: `  grove eval delay pings.csv --plot delay.html
  grove eval idleness cpu/*.csv --json
  grove eval runtime jobs.swf.gz --model ibl --rows ibl.csv
  grove eval backfill logs/*.swf.gz`,
		Args: unknownEvalKind,
		Run:  func(*cobra.Command, []string) {}, // without it, Args would not be asked
	}
	flags := cmd.PersistentFlags()
	flags.Var(textFlag(&o.model, "NAME"), "model", "the model to list first, and to write rows and plots of (default: the first of the kind's models)")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	flags.Var(textFlag(&o.rows, "OUT.csv"), "rows", "write what the model did on one trace, row by row")
	flags.Var(textFlag(&o.plot, "FILE.html"), "plot", "write the scores, and a chart of each trace, as one page")
	cmd.AddCommand(
		newEvalKindCommand(o, eval.Delay, "Forecast a link's round trips", "CSV with the columns seconds and rtt_ms"),
		newEvalKindCommand(o, eval.Idleness, "Smooth and report a machine's idleness", "CSV with the columns seconds and cpu_percent"),
		newEvalKindCommand(o, eval.Runtime, "Predict jobs' run times", "a job log in Standard Workload Format"),
		newEvalKindCommand(o, eval.Backfill, "Choose which waiting jobs start", "a job log in Standard Workload Format, with MaxProcs in its header"),
		newEvalProfileCommand(o),
	)
	return cmd
}

// unknownEvalKind gets the arguments only if they name no kind.
func unknownEvalKind(cmd *cobra.Command, args []string) error {
	var kinds []string
	for _, kind := range cmd.Commands() {
		kinds = append(kinds, kind.Name())
	}
	if len(args) == 0 {
		return fmt.Errorf("name a kind of learner: one of %s", strings.Join(kinds, ", "))
	}
	return fmt.Errorf("there is no kind of learner %q: use one of %s", args[0], strings.Join(kinds, ", "))
}

// newEvalKindCommand asks for the kind again once flags are parsed, so that a kind can have flags of its own.
func newEvalKindCommand(o *evalOptions, kind func() eval.Kind, short, input string) *cobra.Command {
	k := kind()
	return &cobra.Command{
		Use:   k.Name + " FILE...",
		Short: short,
		Long: fmt.Sprintf("%s.\n\nEach FILE is %s.\nModels: %s.\nColumns of --rows: %s.",
			short, input, strings.Join(k.Models, ", "), strings.Join(k.Columns, ", ")),
		Example: fmt.Sprintf("  grove eval %s traces/* --json\n  grove eval %[1]s traces/first --model %s --rows rows.csv", k.Name, k.Models[0]),
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return fmt.Errorf("name a file: %s", input)
			}
			return o.check(paths)
		},
		RunE: func(cmd *cobra.Command, paths []string) error { return runEval(cmd.Context(), kind(), paths, *o) },
	}
}

func (o *evalOptions) check(paths []string) error {
	if o.rows != "" && len(paths) > 1 {
		return fmt.Errorf("--rows takes one trace, but %d are named: run it once for each", len(paths))
	}
	if o.rows != "" && filepath.Clean(o.rows) == filepath.Clean(o.plot) {
		return errors.New("--rows and --plot name the same file: give each its own")
	}
	for _, output := range []string{o.rows, o.plot} {
		existing, err := os.Stat(output)
		if err != nil {
			continue
		}
		for _, path := range paths {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, existing) {
				return fmt.Errorf("writing %s would destroy the trace: name another file", output)
			}
		}
	}
	return nil
}

func runEval(ctx context.Context, kind eval.Kind, paths []string, o evalOptions) error {
	report, err := exit.Interruptible(ctx, func() (*eval.Report, error) {
		return kind.Evaluate(cmp.Or(o.model, kind.Models[0]), paths)
	})
	if err != nil {
		return cmp.Or(ctx.Err(), exit.Usage(err))
	}
	if err := errors.Join(writeEvalFile(o.rows, report.WriteRows), writeEvalFile(o.plot, report.WritePlot)); err != nil {
		return err
	}
	if o.json {
		return show.JSON(os.Stdout, report)
	}
	return show.Scores(os.Stdout, report.Tables())
}

func writeEvalFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := os.WriteFile(path, content.Bytes(), 0o666); err != nil {
		return exit.Usagef("cannot write the output: %w", err)
	}
	return nil
}
