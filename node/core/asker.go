package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

const (
	// askTime is how long a supplier has to answer, the dial included.
	askTime    = 4 * time.Second
	maxSources = 16
)

// asker keeps a node's slots fed from the suppliers that managers have led it to.
type asker struct {
	n       *Node
	market  *market
	sources []*source
	// stirred says that something has changed since the last ask.
	stirred bool
	share   int // what the last supplier said of its submitter
	// led says that a group's slots wait for this node's next demand, and owed
	// how many of them are busy. invited says that the node's own slots are the
	// best that its managers have for its own tasks.
	led, invited bool
	owed         int
	ownLead      Lead
	offer        [1]balancer.Offer
}

// source is a supplier that has tasks, or had them when last heard of.
type source struct {
	Demand
	// group, if set, is the group on whose behalf this node asks.
	group overlay.Group
	// led is how many idle slots a manager has set aside for it.
	led int
	// sated says that it has tasks, but none that fit until one ends here, or in the group.
	sated bool

	ticket uint64 // of the ask that it has yet to answer; 0 if none
	asked  time.Duration
	idle   int // the slots that the ask called free
	enough int // as its last reply said
	stock  int // what a subletter had left after the last reply
}

func (a *asker) follow(lead Lead) {
	n := a.n
	if lead.Demand.Supplier.ID == n.cfg.Self.ID {
		a.invited, a.ownLead = true, lead
		return
	}
	i := slices.IndexFunc(a.sources, func(s *source) bool { return s.Supplier.ID == lead.Demand.Supplier.ID })
	if i < 0 {
		if len(a.sources) == maxSources {
			a.market.bounce(0, lead.Demand, Bounce{Slots: lead.Slots, Refused: true})
			return
		}
		i, a.sources = len(a.sources), append(a.sources, &source{})
	}
	s := a.sources[i]
	s.Demand, s.sated, a.stirred = lead.Demand, false, true
	if n.cfg.Path.Level(lead.For) > n.cfg.Path.Level(s.group) {
		s.group = lead.For
	}
	if !lead.Busy {
		s.led += lead.Slots
	} else if s.group != "" {
		// The group's slots turn to this node only once it has tasks to show.
		s.led += max(int(float64(lead.Slots)*groupBuffer), 1)
		a.owed = lead.Slots
	}
	a.led = a.led || s.group != ""
}

func (a *asker) drop(supplier overlay.ID) {
	if i := slices.IndexFunc(a.sources, func(s *source) bool { return s.Supplier.ID == supplier }); i >= 0 {
		a.sources, a.stirred = slices.Delete(a.sources, i, i+1), true
	}
}

// waiting reports whether idle slots are on offer to a supplier.
func (a *asker) waiting() bool {
	return slices.ContainsFunc(a.sources, func(s *source) bool { return s.ticket != 0 && s.idle > 0 })
}

// restocking reports whether the node sublets for a supplier that has more.
func (a *asker) restocking() bool {
	return slices.ContainsFunc(a.sources, func(s *source) bool { return s.group != "" })
}

// behind returns how many tasks wait at the suppliers that the node sublets for.
func (a *asker) behind() (tasks int) {
	for _, s := range a.sources {
		if s.group != "" {
			tasks += s.Tasks
		}
	}
	return tasks
}

// scope returns the widest group that this node asks for.
func (a *asker) scope() overlay.Group {
	path, l := a.n.cfg.Path, overlay.Level(0)
	for _, s := range a.sources {
		l = max(l, path.Level(s.group))
	}
	return path[l]
}

func (a *asker) supply() balancer.Supply {
	n := a.n
	if !n.cfg.Confined {
		return balancer.Supply{} // origins invite it to the jobs that it can run
	}
	supply := balancer.Supply{Slots: n.worker.usable, Nodes: min(n.worker.usable, 1)}
	volunteer := n.cfg.Role < overlay.RoleMember
	if volunteer {
		supply.Volunteered = supply.Slots
	}
	if idle, _ := n.worker.promise.gap(n.worker.idle()); idle > 0 && !a.waiting() {
		a.offer[0] = balancer.Offer{Class: n.worker.speed(n.worker.usable).Class(), Slots: idle, Volunteer: volunteer}
		supply.Free = a.offer[:]
	}
	return supply
}

// claim weighs a submitter's right to one more slot: the fewer it has and the
// nearer its tasks are, the lower and so the better.
func claim(share int, distance overlay.Level) int { return (share + 1) * (2 + int(distance)) }

// shareOf returns the slots that a source's submitter has, through all its nodes that this one knows.
func (a *asker) shareOf(s *source) int {
	share := s.Share
	for _, o := range a.sources {
		if o != s && o.Fair && s.Fair && o.Submitter == s.Submitter {
			share += o.Share
		}
	}
	return share
}

// ask sends the asks that are called for, and returns when one runs out of time.
func (a *asker) ask() time.Duration {
	n, due := a.n, overlay.Never
	if a.stirred = a.stirred || n.freed; len(a.sources) == 0 {
		return due
	}
	a.sources = slices.DeleteFunc(a.sources, func(s *source) bool {
		late := s.ticket != 0 && n.now >= s.asked+askTime || s.sated && s.group != "" && n.now >= s.asked+longRenewal
		a.stirred = a.stirred || late
		return late || n.worker.leaving || (s.group == "" && n.worker.usable == 0)
	})
	var best *source
	asking, bestClaim := false, 0
	for _, s := range a.sources {
		if s.group != "" {
			a.askForGroup(s)
			continue
		}
		asking = asking || s.ticket != 0
		if s.sated = s.sated && !n.freed; s.sated {
			continue
		}
		if c := claim(a.shareOf(s), n.cfg.Path.Shared(s.Path)); best == nil || c < bestClaim {
			best, bestClaim = s, c
		}
	}
	if best != nil && !asking && a.stirred {
		a.askForSelf(best, bestClaim)
	}
	for _, s := range a.sources {
		if s.ticket != 0 {
			due = min(due, s.asked+askTime)
		}
	}
	return due
}

func (a *asker) askForSelf(s *source, claimed int) {
	n := a.n
	a.stirred = false
	w := &n.worker
	left := w.unused(false)
	m := Ask{
		Speed: w.speed(w.usable), Slots: w.usable, Queued: w.waitingSlots(),
		Traits: &n.cfg.Traits, Confined: n.cfg.Confined, Memory: balancer.Bytes(left[inMemory]) * mebibyte, GPUs: left[inGPUs],
	}
	if m.Free, m.Window = w.promise.gap(w.idle()); m.Window > 0 {
		if m.Slots = m.Free; m.Free == 0 {
			return
		}
	}
	if m.Free == 0 && s.enough > 0 && m.Queued >= s.enough {
		return
	}
	if own := n.stock.first; own != nil && m.Free == 0 {
		// The node's own stock never leaves a slot free, so a supplier whose turn it
		// is gets one task queued ahead of it.
		if m.Queued > 0 || claim(a.market.supplier.share(), 0) <= claimed {
			return
		}
		m.Slots, m.Free = 1, 1
	}
	m.Outlook = n.outlook()
	a.send(s, m)
}

// askForGroup keeps the stock of a subletter from running out.
func (a *asker) askForGroup(s *source) {
	if s.ticket != 0 {
		return
	}
	n := a.n
	m := Ask{Speed: n.cfg.Speed, Slots: s.led, Free: s.led, Sublet: true}
	for _, h := range n.sublets {
		if h.lessor.ID == s.Supplier.ID {
			m.Slots, m.Queued, m.Speed = m.Slots+h.slots, m.Queued+h.queued.Len(), h.speed
		}
	}
	if m.Queued == 0 {
		hungry := max(a.market.supplier.hungry()+n.worker.idle()-s.led, 0)
		m.Slots, m.Free = m.Slots+hungry, m.Free+hungry
	}
	if s.sated && m.Free == 0 {
		return
	}
	if m.Slots == 0 {
		m.Slots, m.Free = 1, 1
	}
	// A stock that does not move still asks now and then, to learn when its supplier has run out.
	if s.led > 0 || 2*m.Queued <= s.stock || n.now >= s.asked+lastRenewal {
		s.stock = m.Queued
		a.send(s, m)
	}
}

func (a *asker) send(s *source, m Ask) {
	n := a.n
	m.From, m.Name, m.Path, m.Ticket = n.cfg.Self, n.cfg.Name, n.cfg.Path, n.nextSerial()
	m.Bandwidth, m.Has = n.bandwidth(s.Supplier.ID), n.marks
	s.ticket, s.asked, s.idle = m.Ticket, n.now, m.Free
	n.send(s.Supplier, &m)
}

func (a *asker) takeReply(from overlay.ID, m *Reply) {
	i := slices.IndexFunc(a.sources, func(s *source) bool { return s.Supplier.ID == from && s.ticket == m.Ticket })
	if i < 0 || m.Ticket == 0 {
		return
	}
	s := a.sources[i]
	s.ticket, s.Share, s.stock, a.share = 0, m.Share, s.stock+m.Given, m.Share
	if s.enough = m.Enough; s.group != "" {
		s.led = max(s.led-s.idle, 0)
		if s.sated = s.stock == 0; m.More && (!s.sated || s.idle == 0) {
			return
		}
	} else {
		a.market.bounce(0, s.Demand, Bounce{Slots: s.led - m.Given, Refused: s.idle > m.Given, Wary: m.Wary})
		if s.led = 0; m.More {
			s.sated, a.stirred = m.Sated, a.stirred || m.Sated
			return
		}
	}
	a.drop(from)
}
