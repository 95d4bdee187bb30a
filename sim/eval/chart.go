package eval

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Chart says how to draw a kind's rows.
type Chart struct {
	Columns     []int // to draw; later ones go on top
	Unit        string
	Logarithmic bool
	// Scatter draws the second column against the first, instead of each against the row number.
	Scatter bool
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
	XTicks, YTicks []tick
	Lines          []stroke
	Dots, Diagonal string // paths
}

type stroke struct{ Name, Path string }

type tick struct {
	At    int
	Label string
}

func (k Kind) draw(rows [][]float64) drawing {
	c := k.Chart
	var columns [][]float64
	for _, column := range c.Columns {
		columns = append(columns, rows[column])
	}
	y := newAxis(columns, c.Logarithmic, chartHeight, 0)
	if c.Scatter {
		x := newAxis(columns, c.Logarithmic, 0, chartWidth)
		return drawing{
			XTitle: k.Columns[c.Columns[0]] + " " + c.Unit, XTicks: x.ticks(),
			YTitle: k.Columns[c.Columns[1]] + " " + c.Unit, YTicks: y.ticks(),
			Dots: dots(columns[0], columns[1], x, y), Diagonal: fmt.Sprintf("M0 %dL%d 0", chartHeight, chartWidth),
		}
	}
	x := newAxis([][]float64{{0, float64(len(rows[0]))}}, false, 0, chartWidth)
	d := drawing{XTitle: "sample", XTicks: x.ticks(), YTitle: c.Unit, YTicks: y.ticks()}
	for i, column := range c.Columns {
		d.Lines = append(d.Lines, stroke{k.Columns[column], line(columns[i], x, y)})
	}
	return d
}

// line draws the first, least, greatest and last value at each step across, so that no spike is lost.
func line(values []float64, x, y axis) string {
	var path strings.Builder
	command := 'M'
	for i := 0; i < len(values); {
		if math.IsNaN(values[i]) {
			i++
			continue
		}
		across, first := x.place(float64(i)), y.place(values[i])
		top, bottom, last := first, first, first
		for i++; i < len(values) && x.place(float64(i)) == across && !math.IsNaN(values[i]); i++ {
			last = y.place(values[i])
			top, bottom = min(top, last), max(bottom, last)
		}
		fmt.Fprintf(&path, "%c%d %dV%dV%dV%d", command, across, first, top, bottom, last)
		command = 'L'
	}
	return path.String()
}

// dots draws an even sample of the rows.
func dots(xs, ys []float64, x, y axis) string {
	var path strings.Builder
	for i := 0; i < len(xs); i += len(xs)/mostDots + 1 {
		fmt.Fprintf(&path, "M%d %dh0", x.place(xs[i]), y.place(ys[i]))
	}
	return path.String()
}

// An axis maps values, or their logarithms, from low to high onto from to to.
type axis struct {
	logarithmic bool
	low, high   float64
	from, to    int
}

func newAxis(columns [][]float64, logarithmic bool, from, to int) axis {
	a := axis{logarithmic, math.Inf(1), math.Inf(-1), from, to}
	for _, column := range columns {
		for _, value := range column {
			if s := a.scaled(value); !math.IsNaN(s) && !math.IsInf(s, 0) {
				a.low, a.high = min(a.low, s), max(a.high, s)
			}
		}
	}
	if a.low > a.high {
		a.low, a.high = 0, 0
	}
	if a.high-a.low < 1e-3 {
		a.low, a.high = a.low-0.5, a.high+0.5
	}
	return a
}

func (a axis) scaled(value float64) float64 {
	if a.logarithmic {
		return math.Log10(value)
	}
	return value
}

func (a axis) place(value float64) int {
	share := min(max((a.scaled(value)-a.low)/(a.high-a.low), 0), 1)
	return a.from + int(math.Round(share*float64(a.to-a.from)))
}

// ticks marks round values: evenly spaced ones, or powers of ten and their doubles and halves.
func (a axis) ticks() []tick {
	var ticks []tick
	mark := func(value float64) {
		if s := a.scaled(value); s >= a.low && s <= a.high {
			ticks = append(ticks, tick{a.place(value), strconv.FormatFloat(value, 'g', 7, 64)})
		}
	}
	low, high := a.low, a.high
	if a.logarithmic && high-low >= 1 {
		for power := int(math.Floor(low)); float64(power) <= high; power++ {
			if mark(math.Pow10(power)); high-low < 3 {
				mark(2 * math.Pow10(power))
				mark(5 * math.Pow10(power))
			}
		}
		return ticks
	}
	if a.logarithmic {
		low, high = math.Pow(10, low), math.Pow(10, high)
	}
	step := math.Pow10(int(math.Floor(math.Log10(high - low))))
	if steps := (high - low) / step; steps < 2 {
		step /= 5
	} else if steps < 5 {
		step /= 2
	}
	for n := math.Floor(low / step); n*step <= high; n++ {
		mark(n * step)
	}
	return ticks
}
