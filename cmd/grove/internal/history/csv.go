package history

import (
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

var fixedColumns = []string{
	"job", "name", "user", "index", "state", "node", "cluster", "site", "attempts",
	"submitted", "started", "finished", "run_s", "cpu_s", "exit", "signal", "reason",
}

// CSV writes a header, and a row for each task. Values come last, in columns that the jobs share by name.
func CSV(ctx context.Context, w io.Writer, from Source, jobs []api.Status) error {
	jobs = inOrder(jobs)
	header, places := slices.Clone(fixedColumns), map[string]int{}
	specs := make([]*job.Spec, len(jobs)) // those with lists of values may be large, and are fetched again
	for k, j := range jobs {
		spec, err := from.Spec(ctx, string(j.ID))
		if err != nil {
			return err
		}
		if k == len(jobs)-1 || !slices.ContainsFunc(spec.Axes, func(a job.Axis) bool { return len(a.List) > 1 }) {
			specs[k] = &job.Spec{Axes: spec.Axes, Ranks: spec.Ranks}
		}
		for _, name := range valueColumns(spec) {
			if _, known := places[name]; !known {
				places[name], header = len(header), append(header, text(name))
			}
		}
	}
	out := csv.NewWriter(w)
	defer out.Flush()
	if err := out.Write(header); err != nil {
		return err
	}
	for k, j := range jobs {
		spec, err := specs[k], error(nil)
		if spec == nil {
			if spec, err = from.Spec(ctx, string(j.ID)); err != nil {
				return err
			}
		}
		submitted := stamp(j.Submitted)
		template, names, row := job.NewTemplate(spec), valueColumns(spec), make([]string, len(header))
		own := copy(row, []string{text(string(j.ID)), text(j.Name), text(j.User)})
		err = from.Tasks(ctx, string(j.ID), func(t api.Task) error {
			copy(row[own:], taskCells(submitted, t))
			for k, value := range template.Values(t.Index) {
				row[places[names[k]]] = text(value)
			}
			return out.Write(row)
		})
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func taskCells(submitted string, t api.Task) []string {
	var run, cpu, exit, signal string
	if hasResult(t) {
		run, cpu = seconds(t.RunSeconds), seconds(t.CPUSeconds)
	}
	if t.Exit != nil {
		exit = strconv.Itoa(*t.Exit)
	}
	if t.Signal != 0 {
		signal = strconv.Itoa(t.Signal)
	}
	return []string{
		strconv.Itoa(int(t.Index)), text(string(t.State)), text(t.Node), text(t.Cluster), text(t.Site), strconv.Itoa(t.Attempts),
		submitted, stamp(t.Started), stamp(t.Finished), run, cpu, exit, signal, text(t.Reason),
	}
}

// valueColumns gives each of a task's values a name of its own: its table's, or else value_N.
func valueColumns(spec *job.Spec) (names []string) {
	for _, axis := range spec.Axes {
		columns := axis.Columns
		if len(columns) == 0 {
			columns = []string{""}
		}
		for _, name := range columns {
			if name == "" {
				name = "value_" + strconv.Itoa(len(names)+1)
			}
			for slices.Contains(fixedColumns, name) || slices.Contains(names, name) {
				name = "value_" + name
			}
			names = append(names, name)
		}
	}
	return names
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

const formulaStart = `[\s\pZ"]*[-=+@＝＋－＠]`

var (
	// number is one that a spreadsheet holds exactly enough.
	number = lazy.Regexp(`^-?(0|[1-9]\d{0,14})(\.\d+)?$`)
	// misread is a formula, our own mark, or digits that would turn into a date, a time or another number.
	misread = lazy.Regexp(`^(` + formulaStart + `|'|[\d\s.,:/%+-]*\d[\d\s.,:/%+-]*$|\d+[eE]\d+$)`)
	// laterFormula would start a cell where the separator is the semicolon, as it is in much of Europe.
	laterFormula = lazy.Regexp(`;(` + formulaStart + `)`)
)

// text returns a cell that a spreadsheet neither runs nor reinterprets. Names and reasons come from other people's nodes.
func text(s string) string {
	if first, _ := utf8.DecodeRuneInString(s); unicode.IsLetter(first) && !strings.Contains(s, ";") {
		return show.Harmless(s)
	}
	if s == "" || number().MatchString(s) {
		return s
	}
	if s = laterFormula().ReplaceAllString(show.Harmless(s), ";'$1"); misread().MatchString(s) {
		return "'" + s
	}
	return s
}
