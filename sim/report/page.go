package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/grovegrid/grove/sim/plot"
)

//go:embed page.html
var pageText string

// chartWidth is that of every chart inside its axes. page.html leaves room around it.
const chartWidth = 800

// A frame is the axes of a chart.
type frame struct {
	Height         int
	XTitle         string
	XTicks, YTicks []plot.Tick
	Rows           []plot.Tick // names at the side, in place of YTicks
}

// Outer returns the height with the margins.
func (f frame) Outer() int { return f.Height + 56 }

func rowFrame(names []string, rowHeight int) frame {
	f := frame{Height: len(names) * rowHeight}
	for k, name := range names {
		f.Rows = append(f.Rows, plot.Tick{At: k*rowHeight + rowHeight/2, Label: name})
	}
	return f
}

// A segment is the part of a policy's tasks that migrated at one level.
type segment struct {
	Level, X, Y, Width int
	Title              string
}

func (r *Report) drawMigrations() (frame, []segment) {
	const rowHeight = 28
	x := plot.NewAxis([][]float64{{0, 100}}, false, 0, chartWidth)
	var names []string
	var segments []segment
	for p, s := range r.Series {
		names = append(names, s.Policy())
		left := 0.0
		for level, c := range migrationColumns() {
			percent := 100 * mean(s.values(c.of)) / s.meanTasks()
			segments = append(segments, segment{
				Level: level, X: x.Place(left), Y: p*rowHeight + 4, Width: x.Place(left+percent) - x.Place(left),
				Title: number(percent, 1) + "% " + c.heading,
			})
			left += percent
		}
	}
	f := rowFrame(names, rowHeight)
	f.XTitle, f.XTicks = "% of all tasks", x.Ticks()
	return f, segments
}

// shorten keeps the ends of a name that would not fit beside a chart.
func shorten(name string) string {
	const end = 11
	if runes := []rune(name); len(runes) > 2*end+1 {
		return string(runes[:end]) + "…" + string(runes[len(runes)-end:])
	}
	return name
}

// WritePage writes the tables and charts as a page that needs no other file and has no script.
func (r *Report) WritePage(w io.Writer) error {
	page := struct {
		*Report
		Responses, Migrations frame
		Legend, Curves        []curve
		Segments              []segment
		LoadBy                string
		Loads                 []heatDrawing
	}{Report: r, LoadBy: r.Series[0].load.by}
	page.Responses, page.Legend = r.drawResponses()
	page.Curves = slices.Clone(page.Legend)
	slices.Reverse(page.Curves) // the first policy goes on top
	page.Migrations, page.Segments = r.drawMigrations()
	for _, s := range r.Series {
		page.Loads = append(page.Loads, s.load.draw(s.Policy()))
	}
	t, err := template.New("page").Funcs(template.FuncMap{"shorten": shorten}).Parse(pageText)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}
