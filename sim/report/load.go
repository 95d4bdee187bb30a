package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/plot"
)

const (
	mostBands = 48
	shades    = 10 // besides idle
)

// A heatMap has the share of busy slots by place and time.
type heatMap struct {
	by    string // what a band stands for
	bands []band
	step  time.Duration
}

type band struct {
	name string
	busy []float64
}

// newHeatMap has a band for each cluster, or else for each site, or else for several sites.
func newHeatMap(clusters []sim.ClusterLoad, step time.Duration) heatMap {
	if len(clusters) <= mostBands {
		m := heatMap{by: "cluster", step: step}
		for _, c := range clusters {
			m.bands = append(m.bands, band{c.Site + "/" + c.Cluster, c.Busy})
		}
		return m
	}
	var sites [][]sim.ClusterLoad
	for k, c := range clusters {
		if k == 0 || c.Site != clusters[k-1].Site {
			sites = append(sites, nil)
		}
		sites[len(sites)-1] = append(sites[len(sites)-1], c)
	}
	m := heatMap{by: "site", step: step}
	if len(sites) == 1 { // one band would show nothing of the balance
		m.by = "run of clusters"
		for group := range slices.Chunk(clusters, perBand(len(clusters))) {
			m.bands = append(m.bands, merge(group, func(c sim.ClusterLoad) string { return c.Cluster }))
		}
		return m
	}
	for group := range slices.Chunk(sites, perBand(len(sites))) {
		m.bands = append(m.bands, merge(slices.Concat(group...), func(c sim.ClusterLoad) string { return c.Site }))
	}
	return m
}

func perBand(places int) int { return (places + mostBands - 1) / mostBands }

// merge weighs clusters by their slots.
func merge(clusters []sim.ClusterLoad, name func(sim.ClusterLoad) string) band {
	b, slots := band{name(clusters[0]), make([]float64, len(clusters[0].Busy))}, 0
	if last := name(clusters[len(clusters)-1]); last != b.name {
		b.name += " – " + last
	}
	for _, c := range clusters {
		slots += c.Slots
		for k, busy := range c.Busy {
			b.busy[k] += busy * float64(c.Slots)
		}
	}
	for k := range b.busy {
		b.busy[k] /= float64(max(slots, 1))
	}
	return b
}

// A heatDrawing has one path for all the cells of a shade, in units of spans and bands.
type heatDrawing struct {
	Policy       string
	Frame        frame
	Spans, Bands int
	Shades       []shade
}

type shade struct {
	Opacity float64
	Path    string
}

func (m heatMap) draw(policy string) heatDrawing {
	d := heatDrawing{Policy: policy, Spans: len(m.bands[0].busy), Bands: len(m.bands)}
	paths := make([][]byte, shades+1)
	var names []string
	for row, b := range m.bands {
		names = append(names, b.name)
		for from, to := 0, 0; from < len(b.busy); from = to {
			level := shadeOf(b.busy[from])
			for to < len(b.busy) && shadeOf(b.busy[to]) == level {
				to++
			}
			paths[level] = fmt.Appendf(paths[level], "M%d %dH%dv1H%dz", from, row, to, from)
		}
	}
	for level := 1; level <= shades; level++ {
		d.Shades = append(d.Shades, shade{float64(level) / shades, string(paths[level])})
	}
	length := (time.Duration(d.Spans) * m.step).Seconds()
	unit, seconds := timeUnit(length)
	d.Frame = rowFrame(names, min(max(300/len(names), 14), 28))
	d.Frame.XTitle = "time, in " + unit
	d.Frame.XTicks = plot.NewAxis([][]float64{{0, length / seconds}}, false, 0, chartWidth).Ticks()
	return d
}

// shadeOf rounds up, or the one task that holds up a run would not show.
func shadeOf(busy float64) int { return min(int(math.Ceil(busy*shades-1e-9)), shades) }

func timeUnit(length float64) (name string, seconds float64) {
	const minute, hour, day = 60, 3600, 86400
	switch {
	case length > 5*day:
		return "days", day
	case length > 5*hour:
		return "hours", hour
	case length > 10*minute:
		return "minutes", minute
	}
	return "seconds", 1
}
