package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

// market is Grove's own Policy. It moves tasks to where they finish soonest. A node plays four parts in it:
//
//   - its supplier advertises waiting tasks as a Demand, and answers Asks;
//   - its asker follows managers' Leads, and asks suppliers for tasks;
//   - an uplink reports for the node, and one for each group that it manages;
//   - a desk matches the reports of a managed group's children into Plans.
//
// What a desk cannot match goes into its group's report, one level up. Managers
// only introduce: tasks go straight from supplier to asker, who then keeps asking
// without them for as long as the supplier has more.
type market struct {
	n         *Node
	supplier  supplier
	asker     asker
	recruiter recruiter
	uplinks   []uplink // by the level of the manager that they report to
	desks     []*desk  // by level, for the groups that the node manages
}

func newMarket(n *Node) *market {
	m := &market{n: n, uplinks: make([]uplink, 1)}
	m.supplier.n, m.supplier.asker, m.asker.n, m.asker.market = n, &m.asker, n, m
	m.recruiter.n, m.supplier.recruiter = n, &m.recruiter
	return m
}

// synced reports to a manager again. Nodes compare notes after an upheaval, in which a report may have been lost.
func (m *market) synced(peer overlay.ID, g overlay.Group) {
	for l := range m.uplinks {
		u := &m.uplinks[l]
		u.owed = u.owed || (u.manager.ID == peer && g == m.n.cfg.Path[l] && m.n.now > u.confirmed+confirmTime)
	}
}

func (m *market) Receive(from overlay.ID, role overlay.Role, message overlay.Message) {
	path := m.n.cfg.Path
	switch message := message.(type) {
	case *Ask:
		if message.From.ID == from {
			m.supplier.takeAsk(role, message)
		}
	case *Invite:
		if role >= overlay.RoleMember && message.From.ID != m.n.cfg.Self.ID {
			m.asker.follow(Lead{Demand: Demand{Supplier: message.From, Path: message.Path, Need: balancer.Need{Share: message.Share}}, Busy: true})
		}
	case *Reply:
		m.asker.takeReply(from, message)
	case *Report:
		if m.arrange(); role < overlay.RoleMember {
			message = message.doubted()
		}
		if l := path.Level(message.Group); l >= 0 && int(l) < len(m.desks) {
			m.desks[l].takeReport(from, message)
		}
	case *Plan:
		l := path.Level(message.Group)
		if l < 0 || int(l) >= len(m.uplinks) || m.uplinks[l].manager.ID != from {
			m.n.withdraw(overlay.Contact{ID: from}, message.Group)
			return
		}
		if l > 0 && message.Prospects != nil {
			m.desks[l-1].foresee(message.Prospects)
		}
		if !m.uplinks[l].takePlan(message) {
			return
		}
		for _, lead := range message.Leads {
			if l == 0 {
				m.asker.follow(lead)
			} else {
				m.desks[l-1].follow(lead)
			}
		}
	}
}

func (m *market) Unlinked(peer overlay.ID) {
	m.asker.drop(peer)
	m.supplier.unlinked(peer)
	for _, d := range m.desks {
		d.unlinked(peer)
	}
	for l := range m.uplinks {
		if m.uplinks[l].manager.ID == peer {
			m.uplinks[l] = uplink{}
		}
	}
}

// arrange keeps a desk for each group that the node manages, and an uplink for
// each in which it takes part.
func (m *market) arrange() {
	n := m.n
	claims := n.Self().Claims
	for l, d := range m.desks {
		if l >= len(claims) || d.claim != claims[l] {
			for above := l + 1; above < len(m.uplinks); above++ {
				m.uplinks[above].withdraw(n, overlay.Level(above))
			}
			m.desks, m.uplinks = slices.Delete(m.desks, l, len(m.desks)), slices.Clone(m.uplinks[:l+1])
			break
		}
	}
	for l := len(m.desks); l < len(claims); l++ {
		m.desks = append(m.desks, &desk{n: n, market: m, level: overlay.Level(l), claim: claims[l]})
		if l+1 < len(n.cfg.Path) {
			m.uplinks = append(m.uplinks, uplink{})
		}
	}
}

func (m *market) Decide() time.Duration {
	n := m.n
	m.arrange()
	due := min(m.fill(), m.supplier.answer(), m.asker.ask(), m.recruiter.recruit())
	for h := n.leased.first; h != nil && n.leasedMore; h = h.next {
		h.prefetch()
	}
	demands, next := m.supplier.demands()
	due = min(due, next)
	if !m.asker.waiting() || len(demands) > 0 {
		due = min(due, m.uplinks[0].report(n, 0, m.asker.supply(), demands))
	}
	for l, d := range m.desks {
		// A desk waits for the reports that this node is sending to itself.
		if len(n.inbox) > 0 {
			break
		}
		if due = min(due, d.plan()); l+1 < len(m.uplinks) {
			due = min(due, m.uplinks[l+1].report(n, overlay.Level(l+1), d.supply, d.unmet))
		}
	}
	return due
}

// bounce gives a lead's slots back to the manager at level l.
func (m *market) bounce(l overlay.Level, d Demand, b Bounce) {
	if int(l) < len(m.uplinks) && b.Slots > 0 && len(m.uplinks[l].bounced) < maxDemands {
		b.Supplier, b.Round = d.Supplier.ID, d.Round
		m.uplinks[l].bounced = append(m.uplinks[l].bounced, b)
	}
}

// maxSearch is the longest that a node leaves its slots idle while its managers
// look for faster ones.
const maxSearch = time.Second

// fill starts tasks in the node's own slots, and returns when to look again.
// Tasks of its stock are held back while faster slots may be found for them.
func (m *market) fill() time.Duration {
	n, due := m.n, overlay.Never
	w, invited := &n.worker, m.asker.invited
	m.asker.invited = false
	if w.blocked == nil && (w.room() == 0 || n.stock.len+n.leased.len == 0) {
		return due
	}
	before := w.busy()
	w.fill(func(h *holding) bool {
		speed := w.speed(w.busy() + 1)
		need := balancer.Need{Work: h.expected(), Bytes: h.job.manifest.Inputs.Own}
		here := need.Work.At(speed)
		gain := here - need.Ceiling(m.uplinks[0].prospects)
		if !h.sublets || h.job.work() == 0 || gain <= 0 || !h.job.manifest.Plain() {
			return true
		}
		if until := h.waiting + min(gain, maxSearch); !invited && n.now < until {
			due = min(due, until)
			return false
		}
		// The last few tasks end sooner if they wait for the faster slots that they have.
		q := h.snapshot()
		if here <= q.Finish(q.Tasks) {
			return true
		}
		due = min(due, n.now+max(here/8, maxSearch))
		return false
	})
	if invited {
		m.bounce(0, m.asker.ownLead.Demand, Bounce{Slots: m.asker.ownLead.Slots - (w.busy() - before), Refused: true})
	}
	return due
}
