package eval

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed plot.html
var plotPage string

// WritePlot writes a page that needs no other file: the tables, and for each trace
// a chart of what the chosen model did.
func (r *Report) WritePlot(w io.Writer) error {
	type section struct {
		Table   Table
		Drawing drawing
	}
	page := struct {
		Kind, Model string
		Summary     []Table
		Sections    []section
	}{Kind: r.Kind.Name, Model: r.Model}
	if len(r.Files) > 1 {
		page.Summary = r.Tables()
	}
	for _, f := range r.Files {
		page.Sections = append(page.Sections, section{r.table(f.Path, f.Scores), r.Kind.draw(f.rows)})
	}
	t, err := template.New("plot").Parse(plotPage)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}
