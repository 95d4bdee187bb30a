package show

import (
	"io"
	"slices"

	"github.com/grovegrid/grove/sim/eval"
)

// Scores writes each table under its title.
func Scores(w io.Writer, tables []eval.Table) error {
	t := newTable(w)
	for i, table := range tables {
		if i > 0 {
			t.row()
		}
		t.row(table.Title)
		t.row(slices.Clone(table.Header)...)
		for _, row := range table.Rows {
			t.row(slices.Clone(row)...)
		}
	}
	return t.flush()
}
