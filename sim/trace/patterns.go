package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Patterns is a table of numbers that are not negative, with at least one row
// and two columns.
type Patterns struct {
	Rows    [][]float64
	Classes []string // of each row; nil if the table has none
}

const maxAttribute = 1e15

// Headings of columns that are not attributes, even if they hold numbers. The
// empty one is how R and pandas head their row numbers.
var (
	classHeadings = []string{"class", "label", "species", "target"}
	rowHeadings   = []string{"", "id", "index", "row"}
)

// ReadPatterns reads a table of numbers, with or without a header. Its class
// column, if any, is the one headed class, label, species or target, or else the
// last that holds text. Cells may also be parted by spaces.
func ReadPatterns(path string) (*Patterns, error) { return read(path, parsePatterns) }

func parsePatterns(text string) (*Patterns, error) {
	s := newSheet(spacesToTabs(text))
	var header []string
	for {
		if !s.next() {
			s.fail("no row has two or more numbers: give a row for each pattern, and a column for each attribute")
			return nil, s.err
		}
		if len(slices.DeleteFunc(slices.Clone(s.cells), isText)) >= 2 {
			break
		}
		header = s.cells
	}
	if len(header) < len(s.cells) {
		header = nil // it was a title
	}
	s.width = max(len(header), len(s.cells))
	attributes, class, named := patternColumns(header, s.cells)
	if len(attributes) < 2 {
		s.fail("fewer than two columns are attributes: a pattern is classed by the ratios between them")
	}
	p := &Patterns{}
	for ok := s.err == nil; ok; ok = s.next() {
		row := make([]float64, len(attributes))
		for i, c := range attributes {
			row[i] = s.number(c, maxAttribute)
		}
		p.Rows = append(p.Rows, row)
		if class.at < 0 {
			continue
		}
		name := s.text(class)
		if p.Classes = append(p.Classes, name); !named && !isText(name) {
			s.fail("%.40s is the number %.40s here, but %.40q in the first row: correct that, or head the column \"class\"", class.name, name, p.Classes[0])
		}
	}
	return p, s.err
}

// patternColumns sorts out the columns. The class is at -1 if there is none.
func patternColumns(header, first []string) (attributes []column, class column, named bool) {
	class.at = -1
	for at := range max(len(header), len(first)) {
		c := column{fmt.Sprint("column ", at+1), at}
		if header != nil {
			if c.name = header[at]; slices.Contains(rowHeadings, plain(c.name)) {
				continue
			}
		}
		heads := slices.Contains(classHeadings, plain(c.name))
		if heads || !named && at < len(first) && first[at] != "" && isText(first[at]) {
			class, named = c, heads
		}
		attributes = append(attributes, c)
	}
	return slices.DeleteFunc(attributes, func(c column) bool { return c.at == class.at }), class, named
}

func isText(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err != nil
}

// spacesToTabs changes a table whose last line shows no other separator.
func spacesToTabs(text string) string {
	trimmed := strings.TrimSpace(text)
	if strings.ContainsAny(trimmed[strings.LastIndexByte(trimmed, '\n')+1:], ",;\t") || strings.Count(text, ",")+strings.Count(text, ";") > strings.Count(text, "\n")/2 {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.Join(strings.Fields(line), "\t") + "\n")
	}
	return out.String()
}
