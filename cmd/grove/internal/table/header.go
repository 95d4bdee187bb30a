package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/sheet"
)

// countTitles returns how many rows stand above the header. A title is narrower than
// the table, and is either one cell or set apart by an empty row. Any other short row
// may be a header that lacks a name, so it is taken for the header. So is the first of
// two such rows, which may be a table's start, unless they are like "Date:,5 May".
func countTitles(text string) int {
	const sampleRows = 200
	type shape struct {
		width, filled int
		gap, labelled bool
	}
	var top []shape
	for rows := sheet.NewRows(text); len(top) < sampleRows && rows.Next(); {
		top = append(top, shape{len(rows.Cells), filled(rows.Cells), rows.Gap, strings.HasSuffix(rows.Cells[0], ":")})
	}
	if len(top) == 0 {
		return 0
	}
	// The lower half is past the titles, and its middle width is not that of a stray row.
	lower := slices.SortedFunc(slices.Values(top[len(top)/2:]), func(a, b shape) int { return a.width - b.width })
	titles, tabular := 0, 0
	for k, row := range top {
		if row.gap {
			titles = k
		}
		if row.filled > 1 && !row.labelled {
			tabular++
		}
		if row.width >= lower[len(lower)/2].width || tabular > 1 {
			break
		}
		if row.filled == 1 && titles == k {
			titles++
		}
	}
	return titles
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

var (
	numberPattern   = lazy.Regexp(`^([-+]?[\d.,]*\d([eE][-+]?\d+)?)?$`)
	fractionPattern = lazy.Regexp(`^[-+]?\d*([.,]\d+|\d([.,]\d+)?[eE]-\d+)$`)
)

// readHeader returns the columns' names. One may be empty, as R and pandas leave that of the row numbers.
func readHeader(rows *sheet.Rows, titles int) ([]string, error) {
	for range titles + 1 {
		if !rows.Next() {
			return nil, errors.New("the table is empty: give the columns' names first, and then a row for each task")
		}
	}
	if len(rows.Cells) > job.MaxColumns {
		return nil, fmt.Errorf("%d columns are too many: the limit is %d", len(rows.Cells), job.MaxColumns)
	}
	if slices.ContainsFunc(rows.Cells, fractionPattern().MatchString) || !slices.ContainsFunc(rows.Cells, func(c string) bool { return !numberPattern().MatchString(c) }) {
		return nil, fmt.Errorf("%.60q holds numbers where the columns' names should be: start the table with a name for each column, "+
			"and put quotes around a cell that holds %q", strings.Join(rows.Cells, string(rows.Separator)), rows.Separator)
	}
	var names []string
	for k, cell := range rows.Cells {
		name := strings.Join(strings.Fields(cell), " ") // a heading may be wrapped within its cell
		if earlier := slices.Index(names, name); earlier >= 0 && name != "" {
			return nil, fmt.Errorf("columns %d and %d are both named %.40q: rename one", earlier+1, k+1, name)
		}
		if len(name) > job.MaxColumnBytes {
			return nil, fmt.Errorf("the name of column %d has %d bytes: the limit is %d", k+1, len(name), job.MaxColumnBytes)
		}
		names = append(names, name)
	}
	return names, nil
}
