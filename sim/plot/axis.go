// Package plot lays out the axes of the charts that reports draw as SVG. It imports
// only the standard library.
package plot

import (
	"math"
	"strconv"
)

// An Axis maps values, or their logarithms, onto a drawing's coordinates.
type Axis struct {
	logarithmic bool
	low, high   float64
	from, to    int
}

// A Tick is a round value on an axis.
type Tick struct {
	At    int
	Label string
}

// NewAxis returns the axis that puts the least value of the columns at from, and the
// greatest at to. It ignores values that it could not place.
func NewAxis(columns [][]float64, logarithmic bool, from, to int) Axis {
	a := Axis{logarithmic, math.Inf(1), math.Inf(-1), from, to}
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

func (a Axis) scaled(value float64) float64 {
	if a.logarithmic {
		return math.Log10(value)
	}
	return value
}

// Place returns a value's coordinate, or that of the nearer end if it is off the axis.
func (a Axis) Place(value float64) int {
	share := min(max((a.scaled(value)-a.low)/(a.high-a.low), 0), 1)
	return a.from + int(math.Round(share*float64(a.to-a.from)))
}

// Ticks marks round values: evenly spaced ones, or powers of ten and their doubles and halves.
func (a Axis) Ticks() []Tick {
	var ticks []Tick
	mark := func(value float64) {
		if s := a.scaled(value); s >= a.low && s <= a.high {
			ticks = append(ticks, Tick{a.Place(value), strconv.FormatFloat(value, 'g', 7, 64)})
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
