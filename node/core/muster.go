package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxMusters is how many of an origin's jobs book hosts at once.
	maxMusters = 8
	// firmTime is how long hosts that were all ready have to confirm it.
	firmTime = 2 * time.Second
)

// muster gathers the hosts for a job's next gang, and starts it. It books them,
// waits until all are ready, has all make that firm, and only then leases the ranks.
type muster struct {
	tasks job.Set // empty if no gang waits
	since int64
	// hosts is empty until the gang is placed. Ranks of one host need not be consecutive.
	hosts  []*gangHost
	ticket uint64
	firm   bool
	sent   time.Duration // when the hosts were last booked
	wait   time.Duration // that they were told then

	short  bool // the grid has no room for the gang
	review backoff
}

type gangHost struct {
	recipient
	tasks job.Set
	state Booking
	ready time.Duration // when it expects to be
	heard time.Duration
}

// enlist keeps a job among those whose gangs wait, by priority.
func (n *Node) enlist(c *coordinator, waiting bool) {
	i := slices.Index(n.mustering, c)
	if waiting == (i >= 0) {
		return
	}
	if waiting {
		i = len(n.mustering)
		for i > 0 && n.mustering[i-1].h.priority() < c.h.priority() {
			i--
		}
		n.mustering = slices.Insert(n.mustering, i, c)
	} else {
		n.mustering = slices.Delete(n.mustering, i, i+1)
	}
	n.remuster()
}

// remuster has the jobs look again whose turn to book may have come or gone.
func (n *Node) remuster() {
	active := 0
	for _, c := range n.mustering {
		if c.h.touch(); !c.muster.short {
			if active++; active > maxMusters {
				return
			}
		}
	}
}

// mayBook reports whether the job is among the first that wait, with none of higher priority.
func (c *coordinator) mayBook() bool {
	ahead := 0
	for _, o := range c.h.n.mustering {
		if o == c {
			return true
		}
		if !o.muster.short {
			if ahead++; ahead == maxMusters || o.h.priority() > c.h.priority() {
				break
			}
		}
	}
	return false
}

func (c *coordinator) settleMuster() time.Duration {
	n, m := c.h.n, &c.muster
	if m.tasks.Empty() || !m.tasks.Without(c.h.queued).Empty() || c.crew(m.tasks[0].First) != nil {
		c.dismiss()
		*m = muster{tasks: c.nextGang(), since: n.cfg.Epoch + n.now.Milliseconds(), short: m.short, ticket: m.ticket}
	}
	if n.enlist(c, !m.tasks.Empty()); m.tasks.Empty() || !c.mayBook() {
		c.dismiss()
		m.review = backoff{}
		return overlay.Never
	}
	if slices.ContainsFunc(m.hosts, func(g *gangHost) bool { return g.state == BookingRefused || n.now >= g.heard+leaseTime }) {
		c.dismiss()
		m.review.hurry(n.now)
	}
	if len(m.hosts) > 0 && c.advance() {
		return c.settleMuster()
	}
	if m.review.start(n.now) {
		ticket := m.ticket
		n.census(func(nodes []NodeState) {
			if m.review.finish(n.now); !c.h.dropped && !m.tasks.Empty() && m.ticket == ticket && !m.firm && c.mayBook() {
				c.review(nodes)
			}
			c.h.touch()
		})
	}
	switch {
	case m.firm:
		return m.sent + firmTime
	case len(m.hosts) > 0:
		return min(m.review.next(), m.sent+heartbeat)
	}
	return m.review.next()
}

// advance takes the next step with the booked hosts, and reports whether the gang started.
func (c *coordinator) advance() bool {
	n, m := c.h.n, &c.muster
	least, ready := BookingFirm, n.now
	for _, g := range m.hosts {
		least, ready = min(least, g.state), max(ready, g.ready)
	}
	switch {
	case least == BookingFirm:
		c.launch()
		return true
	case m.firm && (least == BookingWaits || n.now >= m.sent+firmTime):
		c.book(m.hosts)
	case !m.firm && least == BookingReady:
		m.firm = true
		c.remind(0, false)
	case !m.firm && (n.now >= m.sent+heartbeat || ready > max(m.sent+2*m.wait, n.now)+RunBudget):
		c.remind(ready-n.now, false)
	}
	return false
}

// book begins a new round of booking.
func (c *coordinator) book(hosts []*gangHost) {
	n, m := c.h.n, &c.muster
	m.ticket, m.firm = n.nextSerial(), false
	for _, old := range m.hosts {
		if !slices.ContainsFunc(hosts, func(g *gangHost) bool { return g.ID == old.ID }) {
			n.send(old.Contact, &Book{Job: c.h.job.id, Ticket: m.ticket})
		}
	}
	for _, g := range hosts {
		g.state = BookingWaits
	}
	m.hosts = hosts
	c.remind(0, true)
}

func (c *coordinator) dismiss() {
	if len(c.muster.hosts) > 0 {
		c.book(nil)
	}
}

func (c *coordinator) remind(wait time.Duration, first bool) {
	n, j, m := c.h.n, c.h.job, &c.muster
	m.sent, m.wait = n.now, wait
	slowest := balancer.Speed(0)
	for _, g := range m.hosts {
		slowest = min(cmp.Or(slowest, g.speed), g.speed)
	}
	for _, g := range m.hosts {
		b := &Book{Job: j.id, Revision: j.manifest.Revision, Origin: j.origin, Term: j.term, Ticket: m.ticket, Since: m.since, Tasks: g.tasks, Wait: wait, Firm: m.firm}
		if b.Work, b.Upper = j.forecast(slowest); first {
			b.Manifest = j.manifest
		}
		n.send(g.Contact, b)
	}
}

func (n *Node) takeBooked(from overlay.ID, m *Booked) {
	h := n.coordinated(m.Job)
	if h == nil || m.Ticket != h.job.ledger.muster.ticket {
		return
	}
	for _, g := range h.job.ledger.muster.hosts {
		if g.ID == from && (g.state != BookingFirm || m.State == BookingRefused) {
			g.state, g.ready, g.heard = m.State, n.now+min(m.Wait, balancer.Forever), n.now
			h.touch()
		}
	}
}

func (c *coordinator) lostHost(peer overlay.ID) {
	c.h.n.takeBooked(peer, &Booked{Job: c.h.job.id, Ticket: c.muster.ticket, State: BookingRefused})
}

func (c *coordinator) launch() {
	h, m := c.h, &c.muster
	gang := &Gang{Key: h.n.rand.Uint64(), Ranks: make([]uint32, m.tasks.Len())}
	for k, g := range m.hosts {
		gang.Hosts = append(gang.Hosts, g.Contact)
		for i := range g.tasks.All() {
			gang.Ranks[h.job.manifest.Rank(i)] = uint32(k)
		}
	}
	if h.slots == 0 {
		h.job.progress = h.n.now
	}
	c.launched.Add(m.tasks)
	for _, g := range m.hosts {
		if g.ID == h.n.cfg.Self.ID {
			h.n.worker.launch(h, g.tasks, gang)
			continue
		}
		h.queued.Remove(g.tasks)
		g.starts, g.gang = g.tasks.Len(), gang
		h.lease(g.tasks, g.recipient)
	}
	m.tasks, m.hosts = nil, nil
}
