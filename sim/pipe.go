package sim

import (
	"slices"
	"sort"
	"time"
)

// pipe is a bottleneck whose bandwidth its transfers share equally.
type pipe struct {
	grid *Grid
	rate float64 // bytes a second
	// served is how many bytes a transfer that was always there would have had by asOf.
	served    float64
	asOf      time.Duration
	transfers []transfer // soonest done first
	plan      uint64     // outdates earlier checks
}

type transfer struct {
	until float64 // of served
	done  func()
}

func (p *pipe) advance() {
	if len(p.transfers) > 0 {
		p.served += (p.grid.now - p.asOf).Seconds() * p.rate / float64(len(p.transfers))
	}
	p.asOf = p.grid.now
}

func (p *pipe) add(size float64, done func()) {
	p.advance()
	t := transfer{p.served + size, done}
	i := sort.Search(len(p.transfers), func(i int) bool { return p.transfers[i].until > t.until })
	p.transfers = slices.Insert(p.transfers, i, t)
	p.schedule()
}

func (p *pipe) schedule() {
	p.plan++
	if len(p.transfers) == 0 {
		return
	}
	plan := p.plan
	seconds := max(p.transfers[0].until-p.served, 0) * float64(len(p.transfers)) / p.rate
	p.grid.At(p.grid.now+time.Duration(seconds*float64(time.Second)), func() {
		if plan != p.plan {
			return
		}
		p.advance()
		done := p.transfers[0].done
		p.transfers = p.transfers[1:]
		p.schedule()
		done()
	})
}

func (g *Grid) pipe(route Route) *pipe {
	if g.pipes[route.Pipe] == nil {
		g.pipes[route.Pipe] = &pipe{grid: g, rate: route.Bandwidth}
	}
	return g.pipes[route.Pipe]
}
