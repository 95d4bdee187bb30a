package main

import (
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

type report struct {
	System     string   `json:"system"`
	Cores      int      `json:"cores"`
	Benchmarks []result `json:"benchmarks"`
}

type result struct {
	Name     string `json:"name"`
	Title    string `json:"title"`
	Runs     int    `json:"runs"`
	Baseline string `json:"baseline,omitempty"`
	Rows     []row  `json:"rows"`
}

type row struct {
	Tool   string    `json:"tool"`
	Metric metric    `json:"metric"`
	Median float64   `json:"median"`
	Min    float64   `json:"min"`
	Max    float64   `json:"max"`
	Ratio  float64   `json:"ratio,omitempty"` // of Median to the baseline's
	Values []float64 `json:"values"`          // in the order of the runs
}

func newReport() *report {
	return &report{System: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.NumCPU(), Benchmarks: []result{}}
}

// find returns nil if there is no such row.
func (r *result) find(tool string, m metric) *row {
	for k, row := range r.Rows {
		if row.Tool == tool && row.Metric == m {
			return &r.Rows[k]
		}
	}
	return nil
}

func (r *result) add(tool string, f figure) {
	if r.find(tool, f.metric) == nil {
		r.Rows = append(r.Rows, row{Tool: tool, Metric: f.metric})
	}
	row := r.find(tool, f.metric)
	row.Values = append(row.Values, f.value)
}

// summarize takes the baseline of each metric from the best of some tools, if any are named.
func (r *result) summarize(bestOf []string) {
	for k := range r.Rows {
		row := &r.Rows[k]
		sorted := slices.Sorted(slices.Values(row.Values))
		n := len(sorted)
		row.Min, row.Median, row.Max = sorted[0], (sorted[(n-1)/2]+sorted[n/2])/2, sorted[n-1]
	}
	for _, row := range slices.Clone(r.Rows) {
		if !slices.Contains(bestOf, row.Tool) {
			continue
		}
		row.Tool = r.Baseline
		if best := r.find(row.Tool, row.Metric); best == nil {
			r.Rows = append(r.Rows, row)
		} else if row.Median > best.Median {
			*best = row
		}
	}
	for k, row := range r.Rows {
		if base := r.find(r.Baseline, row.Metric); base != nil {
			r.Rows[k].Ratio = row.Median / base.Median
		}
	}
}

func (r *report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *report) writeTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s; cores: %d\n", r.System, r.Cores)
	for _, b := range r.Benchmarks {
		fmt.Fprintf(&text, "\n%s: %s; runs of each tool: %d\n  TOOL\tMETRIC\tMEDIAN\tMIN\tMAX", b.Name, b.Title, b.Runs)
		if b.Baseline != "" {
			fmt.Fprintf(&text, "\tRATIO TO %s", b.Baseline)
		}
		for _, row := range b.Rows {
			fmt.Fprintf(&text, "\n  %s\t%s\t%s\t%s\t%s", row.Tool, row.Metric, rounded(row.Median), rounded(row.Min), rounded(row.Max))
			if row.Ratio != 0 {
				fmt.Fprintf(&text, "\t%.2f", row.Ratio)
			}
		}
		text.WriteByte('\n')
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// rounded keeps at least three digits, and never uses an exponent.
func rounded(value float64) string {
	decimals := 2
	for limit := 10.0; decimals > 0 && value >= limit; limit *= 10 {
		decimals--
	}
	return fmt.Sprintf("%.*f", decimals, value)
}
