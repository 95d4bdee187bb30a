package sheet

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/grovegrid/grove/balancer/lazy"
)

// Rows walks the rows of a table that are not empty.
type Rows struct {
	Separator rune
	// Cells are the current row's, up to the last that is not empty. Spaces around a cell
	// are dropped, unless they are within its quotes. The next row reuses the slice.
	Cells  []string
	Fields int  // counts the empty cells at the end too
	Line   int  // where the row starts
	Gap    bool // an empty row comes before it
	Err    error

	text     string
	csv      *csv.Reader
	nextLine int
}

// declaration is how a file tells Excel its separator.
var declaration = lazy.Regexp(`^(?i)"?sep=([[:punct:]\t])"?[,;\t ]*\n`)

// NewRows takes the result of Text, with commas, semicolons or tabs between cells.
func NewRows(text string) *Rows {
	if m := declaration().FindStringSubmatch(text); m != nil && m[1] != `"` {
		return newRows(text[len(m[0])-1:], rune(m[1][0])) // an empty line keeps the others' numbers
	}
	return newRows(text, separator(text))
}

func newRows(text string, separator rune) *Rows {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.LazyQuotes = true                    // for 5" disks; trim finds the mistakes that this lets by
	r.TrimLeadingSpace = separator != '\t' // it would take empty cells for space
	return &Rows{Separator: separator, Line: 1, text: text, csv: r, nextLine: 1}
}

// separator returns the sign that splits the longest run of lines near the top: titles
// and cells may hold any sign, but only one runs through the header and all below it.
// Lines count, not rows, because a wrong sign makes several rows of a wrapped cell.
// Commas lose a tie, because they also mark decimals.
func separator(text string) rune {
	const sampleBytes, sampleLines = 1 << 20, 1000
	best, bestScore := ',', 0
	for _, sign := range "\t;," {
		rows := newRows(text[:min(len(text), sampleBytes)], sign)
		run, longest, filled := 0, 0, 0
		for seen := 0; seen < sampleLines && rows.Next(); {
			lines := min(1+strings.Count(strings.Join(rows.Cells, ""), "\n"), sampleLines-seen)
			if seen, run = seen+lines, run+lines; rows.Fields < 2 {
				run = 0
			}
			longest, filled = max(longest, run), max(filled, min(len(rows.Cells)-1, 1))
		}
		if score := 2*longest + filled; score > bestScore {
			best, bestScore = sign, score
		}
	}
	return best
}

// Next moves to the next row. It returns false at the end, or with Err set at a mistake on Line.
func (r *Rows) Next() bool {
	for r.Gap = false; r.Err == nil; r.Gap = true {
		start := r.csv.InputOffset()
		cells, err := r.csv.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.Err = err
			}
			break
		}
		raw := r.text[start:r.csv.InputOffset()]
		row := strings.TrimLeft(raw, "\n")
		r.Line, r.Gap = r.nextLine+len(raw)-len(row), r.Gap || len(row) < len(raw)
		r.nextLine += strings.Count(raw, "\n")
		if r.Err = r.trim(cells, row); r.Err != nil {
			break
		}
		for r.Cells, r.Fields = cells, len(cells); len(r.Cells) > 0; r.Cells = r.Cells[:len(r.Cells)-1] {
			if r.Cells[len(r.Cells)-1] != "" {
				return true
			}
		}
	}
	return false
}

var errQuote = errors.New(`a cell starts with a quote but does not end with one: close it, and write each quote inside it twice, as in "say ""hi"""`)

// trim follows the cells through the row's text, to tell which of them were quoted.
func (r *Rows) trim(cells []string, row string) error {
	for k, cell := range cells {
		if r.csv.TrimLeadingSpace {
			row = strings.TrimLeftFunc(row, unicode.IsSpace)
		}
		size := len(cell)
		if !strings.HasPrefix(row, `"`) {
			cells[k] = strings.TrimSpace(cell)
		} else if size += 2 + strings.Count(cell, `"`); size > len(row) || row[size-1] != '"' || row[1:size-1] != strings.ReplaceAll(cell, `"`, `""`) {
			return errQuote
		}
		row = row[min(size+1, len(row)):]
	}
	return nil
}
