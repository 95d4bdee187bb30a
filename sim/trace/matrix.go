package trace

import (
	"slices"
	"strings"
	"time"
)

// MaxPlaces is the most rows and columns that a matrix may have.
const MaxPlaces = 4096

// A Matrix holds the round trips between named places.
type Matrix struct {
	Names []string
	RTT   [][]time.Duration // from, to
}

// Index returns the position of a place, whatever its letter case, or -1.
func (m *Matrix) Index(name string) int {
	return slices.IndexFunc(m.Names, func(n string) bool { return strings.EqualFold(n, name) })
}

// ReadMatrix reads a square CSV table of milliseconds, whose header and first column
// name the same places, in any order. A place's round trip to itself may be left empty.
func ReadMatrix(path string) (*Matrix, error) { return read(path, parseMatrix) }

func parseMatrix(text string) (*Matrix, error) {
	s, m := newSheet(text), &Matrix{}
	// The header is the row that names the place of the row below it.
	headerLine, widest := 1, 0
	missing := errorAt(1, "no header found: the first row and the first column must name the same places")
	for s.width == 0 && s.next() {
		if s.cells[0] != "" && m.Index(s.cells[0]) >= 0 {
			s.width = len(m.Names) + 1
			continue
		}
		if len(m.Names) > widest {
			widest, missing = len(m.Names), errorAt(s.line, "the header on line %d does not name %.40q", headerLine, s.cells[0])
		}
		m.Names, headerLine = s.cells[1:], s.line
	}
	switch {
	case s.err != nil:
		return nil, s.err
	case s.width == 0:
		return nil, missing
	case len(m.Names) > MaxPlaces:
		return nil, errorAt(headerLine, "%d places: the limit is %d", len(m.Names), MaxPlaces)
	case len(s.cells) > s.width:
		s.fail("%d cells, but the header has %d", len(s.cells), s.width)
	}
	for i, name := range m.Names {
		if name == "" || m.Index(name) != i {
			return nil, errorAt(headerLine, "column %d is headed %.40q: give each place a name of its own", i+2, name)
		}
	}
	m.RTT = make([][]time.Duration, len(m.Names))
	for more := true; more; more = s.next() {
		m.readRow(s)
	}
	if i := slices.IndexFunc(m.RTT, func(row []time.Duration) bool { return row == nil }); i >= 0 {
		s.line = headerLine
		s.fail("the header names %.40q, which has no row", m.Names[i])
	}
	return m, s.err
}

func (m *Matrix) readRow(s *sheet) {
	from := m.Index(s.cells[0])
	if from < 0 {
		s.fail("the header does not name %.40q", s.cells[0])
		return
	}
	if m.RTT[from] != nil {
		s.fail("%.40q has a row already", s.cells[0])
	}
	m.RTT[from] = make([]time.Duration, len(m.Names))
	for to, name := range m.Names {
		if to != from || to+1 < len(s.cells) && s.cells[to+1] != "" {
			m.RTT[from][to] = seconds(s.number(column{name, to + 1}, MaxDelay) / 1000)
		}
	}
}
