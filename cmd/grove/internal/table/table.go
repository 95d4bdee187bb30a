// Package table reads the values of --table from CSV or TSV, as spreadsheets save
// them. It may import sim/sheet and node/job.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/sheet"
)

// Read returns the table in the file at path, or on stdin if path is "-".
// An error is the user's to correct.
func Read(path string, stdin io.Reader) (job.Axis, error) {
	name, in := "standard input", stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return job.Axis{}, fmt.Errorf("--table: %w", err)
		}
		defer func() { _ = f.Close() }()
		name, in = path, f
	}
	text, err := sheet.Text(in, job.MaxValueBytes)
	if errors.Is(err, sheet.ErrTooLong) {
		err = fmt.Errorf("over %d MiB of values, the limit for one job: split it", job.MaxValueBytes>>20)
	}
	var axis job.Axis
	if err == nil {
		axis, err = parse(text)
	}
	if err != nil {
		return job.Axis{}, fmt.Errorf("--table: %s: %w", name, err)
	}
	return axis, nil
}

func parse(text string) (job.Axis, error) {
	if err := checkText(text); err != nil {
		return job.Axis{}, err
	}
	rows := sheet.NewRows(text)
	axis, err := readTable(rows, text)
	if err = cmp.Or(rows.Err, err); err != nil {
		return job.Axis{}, fmt.Errorf("line %d: %w", rows.Line, err)
	}
	return withoutEmptyColumns(axis), nil
}

func checkText(text string) error {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return nil
	}
	if strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0") {
		return errors.New(`this is a workbook, not text: save its sheet as "CSV UTF-8"`)
	}
	line := 1
	for row := range strings.Lines(text) {
		if !utf8.ValidString(row) || strings.Contains(row, "\x00") {
			break
		}
		line++
	}
	return fmt.Errorf(`line %d: this is not UTF-8 text: save the file as "CSV UTF-8"`, line)
}

// readTable leaves rows at the line of any mistake.
func readTable(rows *sheet.Rows, text string) (job.Axis, error) {
	header, err := readHeader(rows, countTitles(text))
	if err != nil {
		return job.Axis{}, err
	}
	width, headerLine := len(header), rows.Line
	list := make([]string, 0, min(strings.Count(text, "\n")*width, strings.Count(text, "\n")+strings.Count(text, string(rows.Separator))))
	lastLine := headerLine
	sparse := false // some row has had just one cell filled
	for rows.Next() {
		cells := rows.Cells
		lone := filled(cells) == 1 && filled(header) > 1
		switch {
		case len(cells) > width:
			return job.Axis{}, fmt.Errorf("%d cells, but the header on line %d has %d: name every column, and put quotes around a cell that holds %q",
				len(cells), headerLine, width, rows.Separator)
		case rows.Fields < width:
			return job.Axis{}, fmt.Errorf("the row ends after %d of the %d columns on line %d: add a %q for each empty cell, or remove the row",
				rows.Fields, width, headerLine, rows.Separator)
		case lone && rows.Gap && !sparse && len(list) > 0:
			return job.Axis{}, fmt.Errorf("%.40q stands alone after an empty row, like a note: remove it, or the empty row if it is a task", cells[len(cells)-1])
		case slices.ContainsFunc(cells, func(cell string) bool { return len(cell) >= job.MaxWordBytes }):
			return job.Axis{}, fmt.Errorf("a cell is over the limit of %d bytes", job.MaxWordBytes-1)
		case len(list) == 0 && width > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return !unitPattern().MatchString(cell) }):
			return job.Axis{}, errors.New("this row looks like the columns' units: remove it, or move it down if it is a task")
		case width > 1 && slices.Equal(cells, header): // files that were joined
			continue
		}
		sparse, lastLine = sparse || lone, rows.Line
		list = append(append(list, cells...), make([]string, width-len(cells))...)
	}
	if len(list) == 0 {
		return job.Axis{}, errors.New("no rows follow the header: give the columns' names first, and then a row for each task")
	}
	if last := list[len(list)-width:]; rows.Err == nil && len(list) > 2*width && isTotal(last) && !isTotal(list[len(list)-2*width:][:width]) {
		rows.Line = lastLine
		return job.Axis{}, errors.New("the last row looks like a total: remove it, or move it up if it is a task")
	}
	return job.Axis{Columns: header, List: list}, nil
}

var (
	unitPattern  = lazy.Regexp(`^(|-+|\([\pL%°/]+\)|\[[\pL%°/]+\])$`)
	totalPattern = lazy.Regexp(`^(?i)((grand )?totals?|sum):?$`)
)

// isTotal reports whether a row is the word for a total, and numbers.
func isTotal(row []string) bool {
	words := slices.DeleteFunc(slices.Clone(row), numberPattern().MatchString)
	return len(words) == 1 && totalPattern().MatchString(words[0]) && filled(row) > 1 && (slices.Contains(row, "") || !strings.EqualFold(words[0], "sum"))
}

// withoutEmptyColumns drops the columns that have neither a name nor a value.
func withoutEmptyColumns(a job.Axis) job.Axis {
	if !slices.Contains(a.Columns, "") {
		return a
	}
	width := len(a.Columns)
	used := make([]bool, width)
	for at, cell := range a.List {
		used[at%width] = used[at%width] || cell != "" || a.Columns[at%width] != ""
	}
	keep := func(cells []string) []string {
		kept := cells[:0]
		for at, cell := range cells {
			if used[at%width] {
				kept = append(kept, cell)
			}
		}
		return kept
	}
	return job.Axis{Columns: keep(a.Columns), List: keep(a.List)}
}
