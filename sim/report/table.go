package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/sim"
)

// A Table has a row for each policy, which its first cell names.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

type column struct {
	heading string
	of      measure
	count   bool // whole, but for being a mean
}

func meanResponse(m sim.Measures) float64 { return m.MeanResponse }

func migrationColumns() []column {
	return []column{
		{"to its cluster", func(m sim.Measures) float64 { return float64(m.Migrations.Cluster) }, true},
		{"to its site", func(m sim.Measures) float64 { return float64(m.Migrations.Site) }, true},
		{"to another site", func(m sim.Measures) float64 { return float64(m.Migrations.Grid) }, true},
	}
}

// Summary says what was played, and how to read the figures.
func (r *Report) Summary() string {
	first := r.Series[0]
	nodes, tasks := humanize.Comma(int64(first.Runs[0].Nodes)), humanize.Comma(int64(math.Round(first.meanTasks())))
	if seeds := uint64(len(first.Runs)); seeds > 1 {
		return fmt.Sprintf("nodes: %s; tasks: %s a run; seeds: %d to %d (means ± 95%% confidence)", nodes, tasks, r.FirstSeed, r.FirstSeed+seeds-1)
	}
	return fmt.Sprintf("nodes: %s; tasks: %s; seed: %d", nodes, tasks, r.FirstSeed)
}

// Tables compares the policies.
func (r *Report) Tables() []Table {
	response := r.table("Response, in seconds", []column{
		{"mean", meanResponse, false},
		{"p99", func(m sim.Measures) float64 { return m.P99Response }, false},
		{"mean wait", func(m sim.Measures) float64 { return m.MeanWait }, false},
		{"mean run", func(m sim.Measures) float64 { return m.MeanRun }, false},
	})
	if first := r.Series[0]; len(r.Series) > 1 {
		response.Header = append(response.Header, "mean over "+first.Policy()+"'s")
		response.Rows[0] = append(response.Rows[0], "1")
		for p, s := range r.Series[1:] {
			ratio, half := pairedRatio(s.values(meanResponse), first.values(meanResponse))
			response.Rows[p+1] = append(response.Rows[p+1], r.cell(ratio, half, min(decimals(ratio, 4), max(decimals(ratio, 2), 3))))
		}
	}
	return []Table{
		response,
		r.table("The whole run", []column{
			{"makespan, s", func(m sim.Measures) float64 { return m.Makespan }, false},
			{"utilization, %", func(m sim.Measures) float64 { return 100 * m.Utilization }, false},
			{"bounded slowdown", func(m sim.Measures) float64 { return m.BoundedSlowdown }, false},
			{"reruns", func(m sim.Measures) float64 { return float64(m.Reruns) }, true},
			{"failed", func(m sim.Measures) float64 { return float64(m.Failed) }, true},
			{"wasted work, s", func(m sim.Measures) float64 { return m.WastedWork }, true},
			{"wrong answers", func(m sim.Measures) float64 { return float64(m.WrongAccepted) }, true},
		}),
		r.table("Traffic", []column{
			{"messages", func(m sim.Measures) float64 { return float64(m.ControlMessages) }, true},
			{"median node's", func(m sim.Measures) float64 { return float64(m.MedianNodeMessages) }, true},
			{"busiest manager's", func(m sim.Measures) float64 { return float64(m.BusiestManagerMessages) }, true},
			{"MB between sites", func(m sim.Measures) float64 { return float64(m.WANBytes) / 1e6 }, false},
		}),
		r.table("Tasks that left their origin", migrationColumns()),
	}
}

func (r *Report) table(title string, columns []column) Table {
	t := Table{Title: title, Header: []string{"policy"}}
	for _, c := range columns {
		t.Header = append(t.Header, c.heading)
	}
	for _, s := range r.Series {
		row := []string{s.Policy()}
		for _, c := range columns {
			values := s.values(c.of)
			places := decimals(mean(values), 3)
			if c.count {
				places = min(places, len(strconv.Itoa(len(values)-1)), len(values)-1) // one in all the runs still shows
			}
			row = append(row, r.cell(mean(values), halfWidth(values), places))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (r *Report) cell(value, half float64, places int) string {
	if len(r.Series[0].Runs) == 1 || value == 0 {
		return number(value, places)
	}
	return number(value, places) + " ± " + number(half, places)
}

// decimals returns how many places show that many significant digits of a value.
func decimals(value float64, digits int) int {
	if value <= 0 {
		return 0
	}
	return min(max(digits-1-int(math.Floor(math.Log10(value))), 0), 6)
}

func number(value float64, places int) string {
	if places == 0 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'f', places, 64)
}
