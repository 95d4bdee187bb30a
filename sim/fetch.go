package sim

import (
	"sync"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// stallTime is how long a fetch waits for a holder that has nothing to send yet.
const stallTime = 30 * time.Second

// fetch copies content on a stream of its own: one round trip, then the bytes.
func (h *Host) fetch(f core.Fetch) {
	g, from, boot := h.grid, h.grid.byID[f.From.ID], h.Config.Boot
	size := f.Job.Inputs.Own * balancer.Bytes(f.Tasks.Len())
	for _, b := range f.Blobs {
		size += b.Size
	}
	if f.Part != nil && !h.part(f.Part.Hash).here {
		size += f.Part.Size
	}
	reachable := func() bool { return from != nil && from.Node != nil && !from.frozen && from.side == h.side }
	answer := func(after time.Duration, ok bool) {
		if ok && f.Part != nil {
			g.At(g.now+after, h.part(f.Part.Hash).arrived)
		}
		if boot == h.Config.Boot {
			h.tell(g.now+after, nil, core.Fetched{Ticket: f.Ticket, OK: ok, Bytes: size})
		}
	}
	switch {
	case size == 0:
		answer(0, true)
		return
	case !reachable():
		answer(dialTimeout, false)
		return
	case f.Part != nil && !from.part(f.Part.Hash).here && f.From.ID != f.Job.Origin.ID:
		from.part(f.Part.Hash).await(g, func() {
			if boot == h.Config.Boot {
				h.fetch(f)
			}
		}, func() { answer(0, false) })
		return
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
	g.pipe(route).add(float64(size)/(1-route.Loss), func() { answer(latency, reachable()) })
}

// cachedPart is a host's copy of some input that several tasks read.
type cachedPart struct {
	here    bool
	waiting []func()
}

func (h *Host) part(hash job.Hash) *cachedPart {
	if h.parts[hash] == nil {
		if h.parts == nil {
			h.parts = map[job.Hash]*cachedPart{}
		}
		h.parts[hash] = &cachedPart{}
	}
	return h.parts[hash]
}

// await calls one of its functions: arrived when the part is here, or else stalled.
func (p *cachedPart) await(g *Grid, arrived, stalled func()) {
	var once sync.Once
	p.waiting = append(p.waiting, func() { once.Do(arrived) })
	g.At(g.now+stallTime, func() { once.Do(stalled) })
}

func (p *cachedPart) arrived() {
	p.here = true
	for _, f := range p.waiting {
		f()
	}
	p.waiting = nil
}
