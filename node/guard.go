package node

import (
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxRest is the most looks that go by between censuses while nothing changes.
	maxRest = 16
	// maxRevived bounds the jobs that one look gives new keepers.
	maxRevived = 1024
)

// guardEnded has lost keepers replaced for jobs that have ended and wait to be collected.
// The core has forgotten those. It sends nothing while there are links to their copies.
func (n *node) guardEnded() {
	var last, rest, waited int
	for n.pause(tendsPerSweep * n.tendEvery) {
		jobs := slices.DeleteFunc(n.ledger.Entries(), func(s *ledger.Entry) bool { return !lacksCopies(s, n.self.ID, n.network.Linked) })
		if len(jobs) != last {
			last, rest = len(jobs), 0
		}
		if waited++; len(jobs) == 0 || waited < rest {
			continue
		}
		rest, waited = min(max(2*rest, 2), maxRest), 0
		if nodes, err := n.survey(n.life); err == nil {
			for _, s := range replaceable(jobs, n.self.ID, nodes) {
				n.post(core.Revive{Job: s.ID})
			}
		}
	}
}

// otherCopies lists the nodes, other than self, that were last known to have a job.
func otherCopies(s *ledger.Entry, self overlay.ID) []overlay.ID {
	holders := []overlay.ID{s.Origin.ID}
	for _, k := range s.Keepers {
		holders = append(holders, k.ID)
	}
	return slices.DeleteFunc(holders, func(id overlay.ID) bool { return id == self })
}

// lacksCopies reports whether it is for self to find more keepers for a job that has ended. The copy
// that led wants all of its keepers. Any other acts only if it is the last, since origins often stay away.
// A job that never had a keeper, or is from an earlier key of this home, may not be this grid's, and stays where it is.
func lacksCopies(s *ledger.Entry, self overlay.ID, up func(overlay.ID) bool) bool {
	if !s.Settled || s.Collected() || s.Held || len(s.Keepers) == 0 || (!s.Copy && s.Origin.ID != self) {
		return false
	}
	live := len(slices.DeleteFunc(otherCopies(s, self), func(id overlay.ID) bool { return !up(id) }))
	return live == 0 || (live < core.Keepers && s.Term.Coordinator == self)
}

// replaceable returns those of jobs that lack copies by a census, which also shows a member that could keep one.
func replaceable(jobs []*ledger.Entry, self overlay.ID, nodes []core.NodeState) (found []*ledger.Entry) {
	up := map[overlay.ID]bool{}
	var able []overlay.ID
	for _, s := range nodes {
		if id := s.Member.ID; !s.Down && s.Member.Role >= overlay.RoleMember && id != self {
			if up[id] = true; !s.DiskShort {
				able = append(able, id)
			}
		}
	}
	for _, s := range jobs {
		holders := otherCopies(s, self)
		spare := slices.ContainsFunc(able, func(id overlay.ID) bool { return !slices.Contains(holders, id) })
		if spare && len(found) < maxRevived && lacksCopies(s, self, func(id overlay.ID) bool { return up[id] }) {
			found = append(found, s)
		}
	}
	return found
}
