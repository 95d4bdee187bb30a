package sim

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// What go-libp2p was measured or configured to do.
const (
	handshakeTrips = 3 // TCP, TLS, and Grove's own
	dialTimeout    = 3 * time.Second
	keepAlive      = 39 * time.Second // until a silent link is given up
	resendTime     = 200 * time.Millisecond
)

// link is the stream between two hosts. It keeps each direction in order.
type link struct {
	a, b    *Host
	ids     [2]overlay.ID    // of a and b, kept here to spare a look at the hosts
	arrival [2]time.Duration // of the last message from a, and from b
	closes  time.Duration    // what arrives later than this is lost
	dialled bool             // the dial is going to fail, so it carries nothing
}

func (l *link) lost(now time.Duration) bool { return now > l.closes }

func (l *link) other(h *Host) *Host {
	if l.a == h {
		return l.b
	}
	return l.a
}

func (l *link) otherID(h *Host) overlay.ID {
	if l.a == h {
		return l.ids[1]
	}
	return l.ids[0]
}

// fewLinks is how many links are quicker to search than to look up.
const fewLinks = 16

func (h *Host) linkByID(to overlay.ID) *link {
	if l := h.recent; l != nil && l.closes == overlay.Never && l.otherID(h) == to {
		return l
	}
	if h.linkTo != nil {
		return h.linkTo[to]
	}
	for _, l := range h.links {
		if l.otherID(h) == to {
			return l
		}
	}
	return nil
}

func (h *Host) attach(l *link) {
	if h.links = append(h.links, l); h.linkTo != nil {
		h.linkTo[l.otherID(h)] = l
	} else if len(h.links) > fewLinks {
		h.linkTo = map[overlay.ID]*link{}
		for _, l := range h.links {
			h.linkTo[l.otherID(h)] = l
		}
	}
}

// dial opens a link, or one that will fail.
func (h *Host) dial(to *Host) *link {
	g := h.grid
	rtt := g.model.RTT(h.Index, to.Index, g.now)
	l := &link{a: h, b: to, ids: [2]overlay.ID{h.Config.Self.ID, to.Config.Self.ID}, closes: overlay.Never}
	h.attach(l)
	if to.Node == nil || to.frozen || !h.converses(to) {
		wait := dialTimeout
		if to.Node == nil && h.converses(to) {
			wait = rtt
		}
		l.dialled = true
		h.after(wait, func() { g.sever(l, 0) })
		return l
	}
	to.attach(l)
	open := g.now + handshakeTrips*rtt
	l.arrival = [2]time.Duration{open + rtt/2, open + rtt/2}
	h.tell(open, l, core.Linked{Peer: to.Config.Self, RTT: rtt})
	to.tell(open, l, core.Linked{Peer: h.Config.Self, RTT: rtt})
	return l
}

// sever breaks a link. Both ends learn of it after the given time.
func (g *Grid) sever(l *link, after time.Duration) {
	if l.closes != overlay.Never {
		return
	}
	l.closes = g.now + after
	for _, h := range [...]*Host{l.a, l.b} {
		if i := slices.Index(h.links, l); i >= 0 {
			h.links = slices.Delete(h.links, i, i+1)
			if h.linkTo[l.otherID(h)] == l {
				delete(h.linkTo, l.otherID(h))
			}
			h.tell(l.closes, nil, core.Unlinked{Peer: l.other(h).Config.Self.ID})
		}
	}
}

// Cut parts some hosts from all others, silently. With no hosts, it heals every cut.
func (g *Grid) Cut(hosts ...*Host) {
	side := 0
	for _, h := range g.Hosts {
		side = max(side, h.side+1)
	}
	for _, h := range hosts {
		h.side = side
		g.watch(h)
	}
	if len(hosts) > 0 {
		return
	}
	for _, h := range g.Hosts {
		for _, l := range slices.Clone(h.links) {
			if !l.a.converses(l.b) {
				g.sever(l, 0) // it has lost messages, so it cannot go on
			}
		}
	}
	for _, h := range g.Hosts {
		h.side, h.oneWay = 0, 0
	}
}

// Way is the direction in which a host is cut off.
type Way uint8

// The ways.
const (
	Mute Way = iota + 1 // nothing that it sends arrives
	Deaf                // nothing reaches it
)

// CutOneWay cuts a host off in one direction, until Cut heals it.
func (h *Host) CutOneWay(way Way) {
	if h.oneWay == 0 {
		h.oneWay = way
		h.grid.watch(h)
	}
}

// watch breaks those links of h that are still silent when the keep-alive runs out.
func (g *Grid) watch(h *Host) {
	g.At(g.now+keepAlive, func() {
		for _, l := range slices.Clone(h.links) {
			if h.frozen || !l.a.converses(l.b) {
				g.sever(l, 0)
			}
		}
	})
}

// arrive returns when something that from sends now reaches the other end.
func (l *link) arrive(from *Host, leaves time.Duration) time.Duration {
	g, to, direction := from.grid, l.other(from), 0
	if from == l.b {
		direction = 1
	}
	rtt := g.model.RTT(from.Index, to.Index, g.now)
	at := leaves + rtt/2
	if loss := g.model.Route(from.Index, to.Index).Loss; loss > 0 && g.rand.Float64() < loss {
		at += rtt + resendTime
	}
	l.arrival[direction] = max(l.arrival[direction], at)
	return l.arrival[direction]
}

func (l *link) carries(from *Host) bool { return !l.dialled && from.reaches(l.other(from)) }

func (h *Host) reaches(to *Host) bool {
	return h.side == to.side && h.oneWay != Mute && to.oneWay != Deaf
}

func (h *Host) converses(with *Host) bool { return h.reaches(with) && with.reaches(h) }

// send puts messages on their links. Two in a row for one node arrive together,
// as they do in one write to a real stream.
func (h *Host) send(sends []core.Send) {
	g := h.grid
	for i := 0; i < len(sends); i++ {
		id := sends[i].To.ID
		l := h.linkByID(id)
		if l == nil {
			to := g.byID[id]
			if to == nil {
				h.tell(g.now, nil, core.Unlinked{Peer: id})
				continue
			}
			l = h.dial(to)
		}
		to := l.other(h)
		next := happening{host: to, boot: to.boot, link: l, event: h.post(l, sends[i].Message)}
		if i+1 < len(sends) && sends[i+1].To.ID == id && g.Mischief == (Mischief{}) {
			i++
			next.also = h.post(l, sends[i].Message)
		}
		if l.carries(h) {
			g.deliver(l.arrive(h, g.now), next)
		}
	}
}

func (h *Host) post(l *link, m overlay.Message) core.Event {
	h.Messages++
	if l.carries(h) {
		l.other(h).Messages++
	}
	if sent := h.grid.Observer.Sent; sent != nil {
		sent(h, l.other(h), m)
	}
	return core.Received{From: h.Config.Self.ID, Role: h.Config.Role, Message: m}
}

func (g *Grid) deliver(at time.Duration, next happening) {
	if m := g.Mischief; m != (Mischief{}) {
		if g.rand.Float64() < m.Lose {
			return
		}
		if g.rand.Float64() < m.Repeat {
			g.agenda.push(at+time.Duration(g.rand.Int64N(int64(m.HoldFor)+1)), next)
		}
		if g.rand.Float64() < m.Hold {
			at += time.Duration(g.rand.Int64N(int64(m.HoldFor) + 1))
		}
	}
	g.agenda.push(at, next)
}

// gossip floods news over the open links between a topic's subscribers, so a
// subscriber that is linked to none of the others hears nothing.
func (h *Host) gossip(news *overlay.News) {
	g := h.grid
	g.flood++
	h.flooded = g.flood
	type hop struct {
		host *Host
		at   time.Duration
	}
	var event core.Event = core.Heard{From: h.Config.Self.ID, Role: h.Config.Role, News: news}
	reached := append(make([]hop, 0, 64), hop{h, g.now})
	for i := 0; i < len(reached); i++ {
		from := reached[i]
		for _, l := range from.host.links {
			to := l.other(from.host)
			if to.flooded == g.flood || !l.carries(from.host) || !slices.Contains(to.topics, news.Group) {
				continue
			}
			to.flooded = g.flood
			from.host.Messages++
			to.Messages++
			at := l.arrive(from.host, from.at)
			g.deliver(at, happening{host: to, boot: to.boot, link: l, event: event})
			if !to.frozen {
				reached = append(reached, hop{to, at})
			}
		}
	}
	if g.Observer.Gossiped != nil {
		g.Observer.Gossiped(h, news, len(reached)-1)
	}
}
