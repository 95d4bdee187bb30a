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
	reachable := func() bool { return from != nil && from.Node != nil && !from.frozen && h.converses(from) }
	if f.Part != nil {
		h.part(f.Part.Hash).coming++
	}
	answer := func(after time.Duration, ok bool) {
		if f.Part != nil {
			g.At(g.now+after, func() { h.part(f.Part.Hash).ended(ok) })
		}
		if boot == h.Config.Boot {
			h.tell(g.now+after, nil, core.Fetched{Ticket: f.Ticket, OK: ok, Bytes: size})
		}
	}
	send := func() { h.copy(from, size, func(after time.Duration) { answer(after, reachable()) }) }
	switch {
	case size == 0:
		answer(0, true)
	case !reachable() || h.Disk.full:
		answer(dialTimeout, false)
	case f.Part != nil && !from.part(f.Part.Hash).here && f.From.ID != f.Job.Origin.ID && !from.Disk.stocks(f.Job.ID):
		from.part(f.Part.Hash).await(g, send, func() { answer(0, false) })
	default:
		send()
	}
}

// copy calls done when the bytes have left the other host, with how long they are still under way.
func (h *Host) copy(from *Host, size balancer.Bytes, done func(time.Duration)) {
	g := h.grid
	if g.Observer.Copied != nil {
		g.Observer.Copied(from, h, size)
	}
	route, latency := g.model.Route(from.Index, h.Index), g.model.RTT(from.Index, h.Index, g.now)
	if h.Node != nil && h.linkByID(from.Config.Self.ID) == nil {
		latency *= 1 + handshakeTrips
		h.dial(from)
	}
	if route.Bandwidth == 0 {
		done(latency)
		return
	}
	g.pipe(route).add(float64(size)/(1-route.Loss), func() { done(latency) })
}

// cachedPart is a host's copy of some input that several tasks read.
type cachedPart struct {
	here    bool
	coming  int // fetches under way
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

// await calls one of its functions: arrived when the part is here, or stalled if
// the host is not getting it, or has had to wait for ten times as long.
func (p *cachedPart) await(g *Grid, arrived, stalled func()) {
	var once sync.Once
	p.waiting = append(p.waiting, func() { once.Do(arrived) })
	g.At(g.now+stallTime, func() {
		if p.coming == 0 {
			once.Do(stalled)
		} else {
			g.At(g.now+10*stallTime, func() { once.Do(stalled) })
		}
	})
}

func (p *cachedPart) ended(ok bool) {
	if p.coming--; ok {
		p.here = true
		for _, f := range p.waiting {
			f()
		}
		p.waiting = nil
	}
}
