package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxHolders is how many parts a manager knows a holder for.
	maxHolders = 1024
	// locateTime is how long managers have to name a holder, before the origin serves.
	locateTime = 2 * time.Second
	// locateSize is the smallest part that is worth asking them about.
	locateSize = 64 << 10
)

// locator finds the nearest node that has a part of a job's inputs, or is getting
// it, so that the part crosses into each site and each cluster once.
type locator struct {
	searches []*search
	// holders names, for each group that the node manages, who has which part.
	holders []partHolder
}

type partHolder struct {
	part  job.Hash
	level overlay.Level
	node  overlay.Contact
}

type search struct {
	part  job.Hash
	found func(overlay.Contact)
	alarm alarm
}

// locate calls found with the holder of a part, or with no node if there is none.
func (n *Node) locate(p *job.Part, found func(overlay.Contact)) {
	manager := n.tree.Manager(0)
	if manager == nil || p.Size < locateSize {
		found(overlay.Contact{})
		return
	}
	s := &search{part: p.Hash, found: found}
	s.alarm.ring = func() { n.takeLocated(&Located{Part: p.Hash}) }
	n.alarms.by(&s.alarm, n.now+locateTime)
	n.locator.searches = append(n.locator.searches, s)
	n.send(manager.Contact, &Locate{Part: p.Hash, Group: n.cfg.Path[0], For: n.cfg.Self})
}

// takeLocate names the group's holder of a part. If there is none, the seeker
// becomes it, and the question goes up until it would leave the site.
func (n *Node) takeLocate(m *Locate) {
	in, l := &n.locator, n.cfg.Path.Level(m.Group)
	answer := &Located{Part: m.Part}
	i := slices.IndexFunc(in.holders, func(h partHolder) bool { return h.part == m.Part && h.level == l })
	if i >= 0 && in.holders[i].node.ID != m.For.ID {
		answer.Holder = in.holders[i].node
	} else if n.tree.Manages(l) {
		if i < 0 {
			in.holders = append(in.holders[max(len(in.holders)+1-maxHolders, 0):], partHolder{m.Part, l, m.For})
		}
		if above := n.tree.Manager(l + 1); above != nil && l+1 < n.cfg.Path.Top() {
			n.send(above.Contact, &Locate{Part: m.Part, Group: n.cfg.Path[l+1], For: m.For})
			return
		}
	}
	n.send(m.For, answer)
}

func (n *Node) takeLocated(m *Located) {
	in := &n.locator
	if i := slices.IndexFunc(in.searches, func(s *search) bool { return s.part == m.Part }); i >= 0 {
		s := in.searches[i]
		in.searches = slices.Delete(in.searches, i, i+1)
		n.alarms.stop(&s.alarm)
		s.found(m.Holder)
	}
}

// forget drops what a node that is gone was said to hold.
func (in *locator) forget(peer overlay.ID) {
	in.holders = slices.DeleteFunc(in.holders, func(h partHolder) bool { return h.node.ID == peer })
}
