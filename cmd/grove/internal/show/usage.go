package show

import (
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/node/api"
)

// Usage writes a table by node, and one by submitter.
func Usage(w io.Writer, u api.Usage) error {
	gpus := slices.ContainsFunc(u.Nodes, func(n api.NodeUsage) bool { return n.GPUSeconds > 0 })
	heads := []string{"SUCCEEDED", "FAILED", "SLOT TIME", "CPU TIME"}
	if gpus {
		heads = append(heads, "GPU TIME")
	}
	t := newTable(w)
	row := func(name string, a api.Amount, more ...string) {
		cells := []string{humanize.Comma(a.Succeeded), humanize.Comma(a.Failed), workTime(a.SlotSeconds), workTime(a.CPUSeconds), workTime(a.GPUSeconds)}
		t.row(slices.Concat([]string{name}, cells[:len(heads)], more)...)
	}
	t.row(slices.Concat([]string{"GIVEN BY"}, heads, []string{"SINCE"})...)
	for _, n := range u.Nodes {
		if n.Self {
			n.Name += " *"
		}
		row(n.Name, n.Amount, n.Since.Local().Format(time.DateOnly))
	}
	if len(u.Submitters) > 0 {
		t.row()
		t.row(append([]string{"GIVEN TO"}, heads...)...)
	}
	for _, s := range u.Submitters {
		row(s.Name, s.Amount)
	}
	return t.flush()
}

// workTime turns to hours, as a grid's sums pass what a time.Duration holds.
func workTime(s float64) string {
	if s < 3600 {
		return seconds(s)
	}
	return humanize.FormatFloat("#,###.#", s/3600) + "h"
}
