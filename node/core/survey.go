package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

const (
	// rollTime is how long a cluster's manager waits for its nodes. Each level
	// above waits that much longer.
	rollTime = time.Second
	// surveyTime is how long a node tries to get an answer from the root.
	surveyTime = 4 * rollTime
	// surveyPause separates tries while the tree is being mended.
	surveyPause = 100 * time.Millisecond
	maxSurveys  = 256
)

// survey gathers the answers of some nodes to a Roll. No node keeps the whole
// grid's state, so a listing is collected down the tree when it is asked for.
type survey struct {
	n       *Node
	ticket  uint64
	waiting []*overlay.Member
	nodes   []NodeState
	done    func([]NodeState)
	alarm   alarm
}

func (n *Node) state() NodeState {
	w := &n.worker
	left := w.total(true).minus(w.used)
	return NodeState{
		Member: n.Self(), Slots: w.limit, Usable: w.usable, Running: w.busy(), Reports: w.reports, Traits: &n.cfg.Traits, DiskShort: w.diskShort,
		Mode: w.courtesy.mode, Suspended: w.suspended(), Booked: w.booked(), Memory: balancer.Bytes(left[inMemory]) * mebibyte, GPUs: left[inGPUs], Clear: w.clearTime(),
	}
}

// census is a survey that all who ask while it is under way share. They must not change the list.
func (n *Node) census(done func([]NodeState)) {
	if n.counting = append(n.counting, done); len(n.counting) > 1 {
		return
	}
	n.survey(func(nodes []NodeState) {
		waiting := n.counting
		n.counting = nil
		for _, done := range waiting {
			done(nodes)
		}
	})
}

// survey calls done with the state of every node, sorted by place and name.
func (n *Node) survey(done func([]NodeState)) {
	giveUp := n.now + surveyTime
	retry := &alarm{}
	retry.ring = func() {
		n.askAbove(giveUp, func(nodes []NodeState) {
			whole := slices.ContainsFunc(nodes, func(s NodeState) bool { return s.Member.ID == n.cfg.Self.ID && !s.Down })
			if !whole && n.now < giveUp {
				n.alarms.by(retry, n.now+surveyPause)
				return
			}
			done(tidy(append(nodes, n.state())))
		})
	}
	n.alarms.by(retry, n.now)
}

// askAbove passes a roll of the whole grid one manager nearer to the root.
func (n *Node) askAbove(deadline time.Duration, done func([]NodeState)) {
	s := n.newSurvey(deadline, done)
	if above := n.tree.Above(); above != nil {
		s.ask(above, overlay.Grid)
	} else {
		s.finish()
	}
}

// tidy keeps the best word on each node: one that moved is still listed as down where it was.
func tidy(nodes []NodeState) []NodeState {
	slices.SortStableFunc(nodes, func(a, b NodeState) int {
		return cmp.Or(cmp.Compare(a.Member.ID, b.Member.ID), cmp.Compare(b.version(), a.version()))
	})
	nodes = slices.CompactFunc(nodes, func(a, b NodeState) bool { return a.Member.ID == b.Member.ID })
	slices.SortStableFunc(nodes, func(a, b NodeState) int {
		return cmp.Or(cmp.Compare(a.Member.Path[0], b.Member.Path[0]), cmp.Compare(a.Member.Name, b.Member.Name))
	})
	return nodes
}

func (s NodeState) version() uint64 {
	if s.Down {
		return 2 * s.Member.Version
	}
	return 2*s.Member.Version + 1
}

func (n *Node) newSurvey(deadline time.Duration, done func([]NodeState)) *survey {
	s := &survey{n: n, ticket: n.nextSerial(), done: done}
	s.alarm.ring = s.finish
	n.alarms.by(&s.alarm, deadline)
	n.surveys = append(n.surveys, s)
	return s
}

func (s *survey) ask(m *overlay.Member, g overlay.Group) {
	s.waiting = append(s.waiting, m)
	s.n.send(m.Contact, &Roll{s.ticket, g})
}

// answered takes a node's answer, which is nil if it could not be reached.
func (s *survey) answered(from overlay.ID, nodes []NodeState) {
	if i := slices.IndexFunc(s.waiting, func(m *overlay.Member) bool { return m.ID == from }); i >= 0 {
		if nodes == nil {
			nodes = []NodeState{{Member: s.waiting[i], Down: true}}
		}
		s.nodes = append(s.nodes, nodes...)
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	if len(s.waiting) == 0 {
		s.finish()
	}
}

func (s *survey) finish() {
	n := s.n
	n.alarms.stop(&s.alarm)
	n.surveys = slices.DeleteFunc(n.surveys, func(o *survey) bool { return o == s })
	for _, m := range s.waiting {
		s.nodes = append(s.nodes, NodeState{Member: m, Down: true})
	}
	s.done(s.nodes)
}

func (n *Node) takeRoll(from overlay.ID, m *Roll) {
	answer := func(nodes []NodeState) { n.send(overlay.Contact{ID: from}, &RollCall{m.Ticket, nodes}) }
	l := n.cfg.Path.Level(m.Group)
	switch {
	case m.Group == "":
		answer([]NodeState{n.state()})
		return
	case len(n.surveys) >= maxSurveys || (!n.tree.Manages(l) && (m.Group != overlay.Grid || !n.tree.Manages(0))):
		answer(nil)
		return
	case !n.tree.Manages(l):
		n.askAbove(n.now+surveyTime, answer)
		return
	}
	s := n.newSurvey(n.now+rollTime*time.Duration(l+1), answer)
	s.ask(n.Self(), n.Self().Child(m.Group))
	for peer, alive := range n.tree.Peers(l) {
		if alive {
			s.ask(peer, peer.Child(m.Group))
		} else {
			s.nodes = append(s.nodes, NodeState{Member: peer, Down: true})
		}
	}
}

func (n *Node) takeRollCall(from overlay.ID, m *RollCall) {
	if i := slices.IndexFunc(n.surveys, func(s *survey) bool { return s.ticket == m.Ticket }); i >= 0 {
		n.surveys[i].answered(from, append([]NodeState{}, m.Nodes...))
	}
}
