package eval

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/grovegrid/grove/sim/plot"
)

// A Chart says how to draw a kind's rows.
type Chart struct {
	Columns     []int // to draw; later ones go on top
	Unit        string
	Logarithmic bool
	// Derived names columns that follow the kind's own in its rows, and are only drawn.
	Derived []string
	// Diagonal says what lies on the diagonal, if the second column is to be drawn against
	// the first, instead of each against the row number.
	Diagonal string
}

// The size of a drawing inside its axes, in the units that plot.html leaves room around.
const (
	chartWidth  = 880
	chartHeight = 300
	mostDots    = 4000
)

// A drawing is a chart's geometry. Its size does not grow with the trace.
type drawing struct {
	XTitle, YTitle string
	XTicks, YTicks []plot.Tick
	Lines          []stroke
	Dots, Diagonal string // paths
	OnDiagonal     string
}

type stroke struct{ Name, Path string }

func (k Kind) draw(rows [][]float64) drawing {
	c, names := k.Chart, slices.Concat(k.Columns, k.Chart.Derived)
	var columns [][]float64
	for _, column := range c.Columns {
		columns = append(columns, rows[column])
	}
	y := plot.NewAxis(columns, c.Logarithmic, chartHeight, 0)
	if c.Diagonal != "" {
		x := plot.NewAxis(columns, c.Logarithmic, 0, chartWidth)
		return drawing{
			XTitle: names[c.Columns[0]] + " " + c.Unit, XTicks: x.Ticks(),
			YTitle: names[c.Columns[1]] + " " + c.Unit, YTicks: y.Ticks(),
			Dots: dots(columns[0], columns[1], x, y), Diagonal: fmt.Sprintf("M0 %dL%d 0", chartHeight, chartWidth), OnDiagonal: c.Diagonal,
		}
	}
	x := plot.NewAxis([][]float64{{0, float64(len(rows[0]))}}, false, 0, chartWidth)
	d := drawing{XTitle: "sample", XTicks: x.Ticks(), YTitle: c.Unit, YTicks: y.Ticks()}
	for i, column := range c.Columns {
		d.Lines = append(d.Lines, stroke{names[column], line(columns[i], x, y)})
	}
	return d
}

// line draws the first, least, greatest and last value at each step across, so that no spike is lost.
func line(values []float64, x, y plot.Axis) string {
	var path strings.Builder
	command := 'M'
	for i := 0; i < len(values); {
		if math.IsNaN(values[i]) {
			i++
			continue
		}
		across, first := x.Place(float64(i)), y.Place(values[i])
		top, bottom, last := first, first, first
		for i++; i < len(values) && x.Place(float64(i)) == across && !math.IsNaN(values[i]); i++ {
			last = y.Place(values[i])
			top, bottom = min(top, last), max(bottom, last)
		}
		fmt.Fprintf(&path, "%c%d %dV%dV%dV%d", command, across, first, top, bottom, last)
		command = 'L'
	}
	return path.String()
}

// dots draws an even sample of the rows.
func dots(xs, ys []float64, x, y plot.Axis) string {
	var path strings.Builder
	for i := 0; i < len(xs); i += len(xs)/mostDots + 1 {
		fmt.Fprintf(&path, "M%d %dh0", x.Place(xs[i]), y.Place(ys[i]))
	}
	return path.String()
}
