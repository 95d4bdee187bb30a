package trace

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	table "github.com/grovegrid/grove/sim/sheet"
)

// A sheet walks the rows of a CSV file. After the first mistake it yields no more.
type sheet struct {
	rows    *table.Rows
	cells   []string // of the current row: trimmed, and without empty ones at the end
	line    int
	width   int    // of the header
	decimal string // the mark that numbers have used so far
	err     error
}

func newSheet(text string) *sheet { return &sheet{rows: table.NewRows(text), line: 1} }

func (s *sheet) fail(format string, args ...any) {
	if s.err == nil {
		s.err = errorAt(s.line, format, args...)
	}
}

// next moves to the next row that is neither empty nor a comment. A comment needs a
// space after its "#", which a spreadsheet's "#N/A" lacks.
func (s *sheet) next() bool {
	for s.err == nil && s.rows.Next() {
		s.line, s.cells = s.rows.Line, slices.Clone(s.rows.Cells)
		for i := range s.cells {
			s.cells[i] = strings.TrimSpace(s.cells[i])
		}
		if strings.HasPrefix(s.cells[0]+" ", "# ") {
			continue
		}
		if s.width > 0 && len(s.cells) > s.width {
			s.fail("%d cells, but the header has %d", len(s.cells), s.width)
		}
		return s.err == nil
	}
	if s.rows.Err != nil {
		s.line = s.rows.Line
		s.fail("%w", s.rows.Err)
	}
	return false
}

// A column is a heading and the position at which header found it.
type column struct {
	name string
	at   int
}

// header skips to the first row that names all the columns, in any order.
func (s *sheet) header(names ...string) []column {
	columns := make([]column, len(names))
	for s.next() {
		for i, name := range names {
			columns[i] = column{name, slices.IndexFunc(s.cells, func(cell string) bool { return plain(cell) == plain(name) })}
		}
		if !slices.ContainsFunc(columns, func(c column) bool { return c.at < 0 }) {
			s.width = len(s.cells)
			return columns
		}
	}
	s.line = 1
	s.fail("no header found: a row must name the columns %s", strings.Join(names, ", "))
	return columns
}

// plain makes "RTT (ms)" and "rtt_ms" the same heading.
func plain(heading string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(heading, "%", "percent"))
}

func (s *sheet) text(c column) string {
	if c.at >= len(s.cells) || s.cells[c.at] == "" {
		s.fail("%.40s is empty: fill it in, or remove the row", c.name)
		return ""
	}
	return s.cells[c.at]
}

// number reads a cell that holds a number from 0 to most. Two decimal marks in one
// file mean that one of them groups thousands, and nothing says which.
func (s *sheet) number(c column, most float64) float64 {
	cell := s.text(c)
	digits := cell
	if s.rows.Separator != ',' {
		digits = strings.Replace(cell, ",", ".", 1)
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(n >= 0 && n <= most) {
		s.fail("%.40s is %.40q: write a number from 0 to %.0f, with no unit or thousands separator", c.name, cell, most)
		return 0
	}
	if i := strings.IndexAny(cell, ".,"); i >= 0 {
		if s.decimal != "" && s.decimal != cell[i:i+1] {
			s.fail("%.40s is %.40q, but earlier numbers mark decimals with %q: use one mark, and none between thousands", c.name, cell, s.decimal)
		}
		s.decimal = cell[i : i+1]
	}
	return n
}
