package scenario

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/trace"
)

// A linkKind describes the links of one level, or the link between one pair of sites.
type linkKind struct {
	rtt, bandwidth, loss distribution
	drift                float64
	driftPeriod          time.Duration
	series               []replay
	matrix               bool // the round trip is the matrix's
}

type linkPlan struct {
	levels [overlay.LevelGrid + 1]*linkKind
	pairs  map[[2]int]*linkKind // by sites, the earlier first
	matrix *trace.Matrix
	rows   []int // of the matrix, by site
}

func usualLink(rtt time.Duration, gigabits float64) linkKind {
	return linkKind{rtt: constant(float64(rtt)), bandwidth: constant(gigabits * 125e6), loss: constant(0), driftPeriod: time.Minute}
}

// with returns k changed by a section, which may also hold the extra keys.
func (k linkKind) with(t *value, extra ...string) *linkKind {
	t.allow(append(extra, "rtt", "drift", "drift_period", "series", "bandwidth", "loss")...)
	switch {
	case t.has("series"):
		t.forbid("beside series", "rtt", "matrix", "drift", "drift_period")
		k.series, k.matrix = readReplays(t, trace.ReadDelays), false
	case t.has("matrix"):
		t.forbid("beside matrix", "rtt")
		k.matrix = true
	case t.has("rtt"):
		k.series, k.matrix = nil, false
	case k.series != nil:
		t.forbid("on a link that follows a series", "drift", "drift_period")
	}
	k.rtt = t.distribution("rtt", k.rtt, roundTrips)
	k.bandwidth = t.distribution("bandwidth", k.bandwidth, rates)
	k.loss = t.distribution("loss", k.loss, losses)
	k.drift = t.amount("drift", k.drift, shares)
	k.driftPeriod = time.Duration(t.amount("drift_period", float64(k.driftPeriod), spells))
	return &k
}

func readMatrix(grid *value) *trace.Matrix {
	matrix, _ := readTrace(grid, "matrix", grid.text("matrix", ""), trace.ReadMatrix)
	return matrix
}

func readLinks(t *value, matrix *trace.Matrix, l *layout) linkPlan {
	t.allow("cluster", "site", "grid", "pair")
	p := linkPlan{pairs: map[[2]int]*linkKind{}, matrix: matrix}
	p.levels[overlay.LevelCluster] = usualLink(200*time.Microsecond, 10).with(t.table("cluster"))
	p.levels[overlay.LevelSite] = usualLink(time.Millisecond, 10).with(t.table("site"))
	p.levels[overlay.LevelGrid] = usualLink(50*time.Millisecond, 1).with(t.table("grid"), "matrix")
	if matrix != nil {
		for _, s := range l.sites {
			if p.rows = append(p.rows, matrix.Index(s.name)); matrix.Index(s.name) < 0 {
				s.table.fail("name", "the site %q is not among the matrix's %d places, such as %q", s.name, len(matrix.Names), matrix.Names[0])
			}
		}
	}
	for _, pair := range t.tables("pair") {
		kind := p.levels[overlay.LevelGrid].with(pair, "between")
		pair.require("between", `["east", "west"]`)
		var ends []int
		for _, name := range pair.texts("between") {
			i := slices.IndexFunc(l.sites, func(s site) bool { return s.name == name })
			if ends = append(ends, i); i < 0 {
				pair.fail("between", "no site is named %.64q", name)
			}
		}
		if slices.Sort(ends); len(ends) != 2 || ends[0] == ends[1] {
			pair.fail("between", "name two different sites")
			break
		}
		if p.pairs[[2]int(ends)] != nil {
			pair.fail("between", "these sites have a [[links.pair]] already")
		}
		p.pairs[[2]int(ends)] = kind
	}
	return p
}

// draw makes the i-th link of its kind.
func (k *linkKind) draw(i int, d dice) link {
	l := link{rtt: k.rtt.duration(d.at(0)), bandwidth: k.bandwidth.draw(d.at(1)), loss: k.loss.draw(d.at(2)), dice: d.at(3)}
	if k.series != nil {
		l.series = new(deal(k.series, i, d.at(4)))
	} else if k.drift > 0 {
		l.drifting = k
	}
	return l
}

func (p *linkPlan) build(l *layout, d dice) network {
	n := network{seats: make([]seat, 0, l.nodes), sites: len(l.sites)}
	n.links = make([]link, n.sites*n.sites)
	drawn := map[*linkKind]int{}
	draw := func(k *linkKind, d dice) link {
		drawn[k]++
		return k.draw(drawn[k]-1, d)
	}
	for a, s := range l.sites {
		for b := a + 1; b < n.sites; b++ {
			kind := p.pairs[[2]int{a, b}]
			if kind == nil {
				kind = p.levels[overlay.LevelGrid]
			}
			between := draw(kind, d.named("grid").at(a).at(b))
			if kind.matrix {
				between.rtt = (p.matrix.RTT[p.rows[a]][p.rows[b]] + p.matrix.RTT[p.rows[b]][p.rows[a]]) / 2
			}
			n.links[a*n.sites+b], n.links[b*n.sites+a] = between, between
		}
		base, width := len(n.links), len(s.clusters)
		n.links = append(n.links, make([]link, width*width)...)
		for i, c := range s.clusters {
			for j := i; j < width; j++ {
				kind := p.levels[overlay.LevelSite]
				if i == j {
					kind = p.levels[overlay.LevelCluster]
				}
				between := draw(kind, d.named("site").at(a).at(i).at(j))
				n.links[base+i*width+j], n.links[base+j*width+i] = between, between
			}
			for range c.count {
				n.seats = append(n.seats, seat{site: int32(a), cluster: int32(i), row: int32(base + i*width)})
			}
		}
	}
	return n
}
