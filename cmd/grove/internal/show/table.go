package show

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"text/tabwriter"
)

// JSON writes v, indented.
func JSON[T any](w io.Writer, v T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// A table aligns a page of rows at a time, so that its memory is bounded.
type table struct {
	out     *bufio.Writer // keeps the first error for flush to return
	columns *tabwriter.Writer
	rows    int
}

const pageRows = 4096

func newTable(w io.Writer) *table {
	out := bufio.NewWriter(w)
	return &table{out: out, columns: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t *table) row(cells ...string) {
	for k, cell := range cells {
		cells[k] = Harmless(cell)
	}
	_, _ = io.WriteString(t.columns, strings.TrimRight(strings.Join(cells, "\t"), "\t")+"\n")
	t.rows++
}

// turnPage flushes if a page is full.
func (t *table) turnPage() error {
	if t.rows < pageRows {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	t.rows = 0
	_ = t.columns.Flush()
	return t.out.Flush()
}
