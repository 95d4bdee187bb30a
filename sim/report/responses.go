package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/grovegrid/grove/sim/plot"
)

// Bins are about 1% wide, from a microsecond to 300 years.
const (
	binsPerDecade = 200
	leastPower    = -6
	bins          = 16 * binsPerDecade
)

// A histogram counts response times in bins of equal width on a logarithmic axis.
type histogram struct {
	counts []int64
	total  int64
}

func (h *histogram) add(seconds []float32) {
	if h.counts == nil {
		h.counts = make([]int64, bins)
	}
	for _, s := range seconds {
		h.counts[int(min(max((math.Log10(float64(s))-leastPower)*binsPerDecade, 0), bins-1))]++
	}
	h.total += int64(len(seconds))
}

// cumulative returns the edges of the bins in use, and the percentage of tasks below each.
func (h histogram) cumulative() (seconds, percent []float64) {
	var below int64
	for bin := slices.IndexFunc(h.counts, func(n int64) bool { return n > 0 }); ; bin++ {
		seconds = append(seconds, math.Pow(10, leastPower+float64(bin)/binsPerDecade))
		percent = append(percent, 100*float64(below)/float64(h.total))
		if below == h.total {
			return seconds, percent
		}
		below += h.counts[bin]
	}
}

// A curve is one policy's distribution.
type curve struct {
	Policy, Path string
	// Colour and Dash pick classes of page.html. Together they tell 24 policies apart.
	Colour, Dash int
}

const (
	colours, dashes = 8, 3
	curvesHeight    = 320
)

func (r *Report) drawResponses() (frame, []curve) {
	seconds, percent := make([][]float64, len(r.Series)), make([][]float64, len(r.Series))
	for p, s := range r.Series {
		seconds[p], percent[p] = s.responses.cumulative()
	}
	x, y := plot.NewAxis(seconds, true, 0, chartWidth), plot.NewAxis(percent, false, curvesHeight, 0)
	var curves []curve
	for p, s := range r.Series {
		var path strings.Builder
		fmt.Fprintf(&path, "M%d %d", x.Place(seconds[p][0]), curvesHeight)
		for k, drawn := 1, 0; k < len(seconds[p]); k++ {
			// Closer points would turn a slope into stairs.
			if across := x.Place(seconds[p][k]); across >= drawn+3 || k == len(seconds[p])-1 {
				fmt.Fprintf(&path, "L%d %d", across, y.Place(percent[p][k]))
				drawn = across
			}
		}
		curves = append(curves, curve{s.Policy(), path.String(), p % colours, p / colours % dashes})
	}
	f := frame{Height: curvesHeight, XTitle: "response time, in seconds", XTicks: x.Ticks(), YTicks: y.Ticks()}
	for k := range f.YTicks {
		f.YTicks[k].Label += "%"
	}
	return f, curves
}
