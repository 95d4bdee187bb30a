package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

// confirmTime is how long a manager may leave a demand unconfirmed before it
// counts as lost. A frozen process would keep its connections for much longer.
const confirmTime = 5 * time.Second

// Somewhere in a group of more than largeGroup nodes, a slot is always falling idle or a task getting
// stuck. So it reports such small changes only once in smallNewsPause, and what its manager hears
// depends on the number of children, not on their size.
const (
	largeGroup     = 256
	smallNewsPause = 4 * time.Second
	// A change in one of smallShare slots, or fewer, is small.
	smallShare = 16
)

// uplink reports a node's or a group's idle slots and waiting tasks to its
// manager, when they cross a threshold.
type uplink struct {
	manager   overlay.Contact
	claim     int64 // tells one spell in office from the next
	supply    balancer.Supply
	demands   []Demand
	bounced   []Bounce
	seen      uint64
	prospects []balancer.Prospect
	owed      bool // the manager's picture is out of date, whatever the thresholds say
	// quiet is the time until which a large group keeps small changes to itself.
	quiet time.Duration
	// confirmed is when the manager last had to show life, and doubted is
	// whether it has yet to.
	confirmed time.Duration
	doubted   bool
}

// report tells the manager at level l what it needs to know, and returns when to look again.
func (u *uplink) report(n *Node, l overlay.Level, supply balancer.Supply, demands []Demand) time.Duration {
	manager, group := n.tree.Manager(l), n.cfg.Path[l]
	if manager == nil {
		u.withdraw(n, l)
		return overlay.Never
	}
	if claim, _ := manager.Claim(group); manager.ID != u.manager.ID || claim != u.claim {
		u.withdraw(n, l)
		*u = uplink{manager: manager.Contact, claim: claim, owed: true, confirmed: n.now}
	}
	if u.doubted && n.now >= u.confirmed+confirmTime {
		n.warn("the manager of %s, %s, does not answer", group, manager.Name)
		n.tree.Lost(manager.ID)
		*u = uplink{}
		return n.now
	}
	due := overlay.Never
	changed := supply.Crossed(u.supply) || !slices.EqualFunc(demands, u.demands, Demand.near)
	if changed && n.now < u.quiet && u.small(supply, demands) {
		changed, due = false, u.quiet
	}
	if u.owed || len(u.bounced) > 0 || changed {
		m := &Report{Group: group, Seq: n.nextSerial(), Supply: supply, Demands: slices.Clone(demands), Bounced: u.bounced, Seen: u.seen}
		m.Supply.Free = slices.Clone(supply.Free)
		if len(demands) > 0 && !u.doubted && n.now >= u.confirmed+confirmTime/2 {
			m.Confirm, u.doubted, u.confirmed = true, true, n.now
		}
		u.supply, u.demands, u.bounced, u.owed = m.Supply, m.Demands, nil, false
		if due = overlay.Never; supply.Nodes > largeGroup {
			u.quiet = n.now + smallNewsPause
		}
		n.send(u.manager, m)
	}
	if u.doubted {
		return min(due, u.confirmed+confirmTime)
	}
	return due
}

// small reports whether what the manager has not heard concerns few of the group's slots, and no
// origin's new demand.
func (u *uplink) small(supply balancer.Supply, demands []Demand) bool {
	slots := max(supply.Idle()-u.supply.Idle(), u.supply.Idle()-supply.Idle())
	for _, d := range demands {
		if slices.ContainsFunc(u.demands, d.sameRound) {
			continue
		}
		if d.Fair {
			return false
		}
		slots += d.Tasks
	}
	return slots <= supply.Slots/smallShare
}

func (d Demand) sameRound(o Demand) bool { return d.Supplier.ID == o.Supplier.ID && d.Round == o.Round }

// near reports whether a manager that knows one demand need not hear of the other.
func (d Demand) near(o Demand) bool {
	return d.sameRound(o) && d.Tasks > o.Tasks/2
}

// withdraw ends the uplink.
func (u *uplink) withdraw(n *Node, l overlay.Level) {
	if u.manager.ID != "" {
		n.withdraw(u.manager, n.cfg.Path[l])
	}
	*u = uplink{}
}

// withdraw takes back what a former manager was told.
func (n *Node) withdraw(manager overlay.Contact, g overlay.Group) {
	n.send(manager, &Report{Group: g, Seq: n.nextSerial()})
}

// takePlan reports whether a plan is new.
func (u *uplink) takePlan(m *Plan) bool {
	fresh := m.Seq > u.seen
	// A manager repeats its last plan, empty, when it has had no answer to it.
	u.owed = u.owed || fresh || (!u.doubted && m.Prospects == nil)
	if m.Prospects != nil {
		u.prospects = m.Prospects
	}
	u.seen, u.doubted = max(u.seen, m.Seq), false
	return fresh
}
