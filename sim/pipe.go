package sim

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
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

// fetch copies blobs on a stream of their own: one round trip, then the bytes.
func (h *Host) fetch(f core.Fetch) {
	g, from, boot := h.grid, h.grid.byID[f.From.ID], h.Config.Boot
	reachable := func() bool { return from != nil && from.Node != nil && !from.frozen && from.side == h.side }
	answer := func(after time.Duration, ok bool) {
		if boot == h.Config.Boot {
			h.tell(g.now+after, nil, core.Fetched{Ticket: f.Ticket, OK: ok})
		}
	}
	if !reachable() {
		answer(dialTimeout, false)
		return
	}
	if f.Shared {
		done := answer
		answer = func(after time.Duration, ok bool) {
			if done(after, ok); ok {
				g.At(g.now+after, func() { h.input(f.Job).arrived() })
			}
		}
		if in := from.input(f.Job); !in.here && !from.Node.Active(f.Job) {
			in.await(g, func() { h.fetch(f) }, func() { done(0, false) })
			return
		}
	}
	var size balancer.Bytes
	for _, b := range f.Blobs {
		size += b.Size
	}
	if g.Observer.Copied != nil {
		g.Observer.Copied(from, h, size)
	}
	route, latency := g.model.Route(from.Index, h.Index), g.model.RTT(from.Index, h.Index, g.now)
	if h.linkByID(f.From.ID) == nil {
		latency *= 1 + handshakeTrips
		h.dial(from)
	}
	if route.Bandwidth == 0 {
		answer(latency, true)
		return
	}
	p := g.pipes[route.Pipe]
	if p == nil {
		p = &pipe{grid: g, rate: route.Bandwidth}
		g.pipes[route.Pipe] = p
	}
	p.add(float64(size)/(1-route.Loss), func() { answer(latency, reachable()) })
}

// stallTime is how long a fetch waits for a holder that has nothing to send yet.
const stallTime = 30 * time.Second

// sharedInput is a host's copy of the input that all tasks of a job read.
type sharedInput struct {
	here    bool
	waiting []func()
}

func (h *Host) input(id job.ID) *sharedInput {
	if h.inputs[id] == nil {
		if h.inputs == nil {
			h.inputs = map[job.ID]*sharedInput{}
		}
		h.inputs[id] = &sharedInput{}
	}
	return h.inputs[id]
}

// await calls one of its functions: arrived when the input is here, or else stalled.
func (in *sharedInput) await(g *Grid, arrived, stalled func()) {
	var once sync.Once
	in.waiting = append(in.waiting, func() { once.Do(arrived) })
	g.At(g.now+stallTime, func() { once.Do(stalled) })
}

func (in *sharedInput) arrived() {
	in.here = true
	for _, f := range in.waiting {
		f()
	}
	in.waiting = nil
}
