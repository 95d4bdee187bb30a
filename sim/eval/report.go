package eval

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
)

// A Score is one model's figures.
type Score struct {
	Model    string
	Values   []float64 // by measure; NaN if it does not exist
	measures []Measure
}

// MarshalJSON writes the model's name and a field for each measure, null if it does not exist.
func (s Score) MarshalJSON() ([]byte, error) {
	text := fmt.Appendf(nil, `{"model":%q`, s.Model)
	for i, m := range s.measures {
		text = fmt.Appendf(text, `,%q:%s`, m.Key, decimal(s.Values[i], "null"))
	}
	return append(text, '}'), nil
}

// MarshalJSON writes the kind's name.
func (k Kind) MarshalJSON() ([]byte, error) { return json.Marshal(k.Name) }

// decimal rounds to millionths, which hides the dust that binary fractions leave.
func decimal(x float64, missing string) string {
	if math.IsNaN(x) {
		return missing
	}
	return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)
}

// WriteRows writes, as CSV with a header, what the chosen model did on the first trace.
func (r *Report) WriteRows(w io.Writer) error {
	out, columns := csv.NewWriter(w), r.Files[0].rows[:len(r.Kind.Columns)]
	if err := out.Write(r.Kind.Columns); err != nil {
		return err
	}
	cells := make([]string, len(columns))
	for row := range columns[0] {
		for c, column := range columns {
			cells[c] = decimal(column[row], "")
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// A Table is part of a report, in words. The first cell of each row names it.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

// Tables sums up the report: one trace in full, or the headline of each and all pooled.
func (r *Report) Tables() []Table {
	if len(r.Files) == 1 {
		return []Table{r.table(r.Files[0].Path, r.Files[0].Scores)}
	}
	headline := r.Kind.Measures[0]
	files := Table{Title: "By file: " + headline.Title, Header: []string{"file"}}
	for _, s := range r.Overall {
		files.Header = append(files.Header, s.Model)
	}
	for _, f := range r.Files {
		row := []string{f.Path}
		for _, s := range f.Scores {
			row = append(row, headline.format(s.Values[0]))
		}
		files.Rows = append(files.Rows, row)
	}
	return []Table{files, r.table(fmt.Sprintf("All %d files: %s", len(r.Files), r.Kind.Pooling), r.Overall)}
}

func (r *Report) table(title string, scores []Score) Table {
	t := Table{Title: title, Header: []string{"model"}}
	for _, m := range r.Kind.Measures {
		t.Header = append(t.Header, m.Title)
	}
	for _, s := range scores {
		row := []string{s.Model}
		for i, m := range r.Kind.Measures {
			row = append(row, m.format(s.Values[i]))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (m Measure) format(x float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	return strconv.FormatFloat(x, 'f', m.Digits, 64)
}
