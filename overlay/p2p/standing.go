package p2p

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
)

const (
	maxRelays = 2 // that a node advertises
	maxLeads  = 8
	// memoryTime is how long a testimony outlasts its link, and how long a lead rests between tries.
	memoryTime = 10 * time.Minute
)

// standing is what a node knows of how it can be reached.
type standing struct {
	stale chan struct{} // asks for a review

	mu          sync.Mutex
	own         []string // announced, mapped, and of the interfaces
	mapped      string
	testimonies map[overlay.ID]testimony
	leads       []lead        // oldest first
	relocated   chan struct{} // closed and replaced when own changes, or the node wakes

	// What the last review made of those.
	state   Reachability
	relays  []overlay.ID
	addrs   []string
	changed chan struct{} // closed and replaced when addrs changes
}

// testimony is what came of a peer's try at dialling this node.
type testimony struct {
	reached bool
	seen    string    // where the peer sees this node's link come from
	outside string    // an address that worked and that this node did not know it has
	until   time.Time // once the link is gone
}

// lead is a member that others can dial, and so may serve as a witness and a relay.
type lead struct {
	overlay.Contact
	rest time.Time // when it may next be dialled
}

func (s *standing) reviewSoon() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

func (s *standing) record(peer overlay.ID, t testimony) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.until = time.Now().Add(memoryTime)
	s.testimonies[peer] = t
	s.reviewSoon()
}

// note keeps the relays among addrs as leads.
func (s *standing) note(addrs []string) {
	_, relays := splitAddrs(addrs)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range relays {
		if k := slices.IndexFunc(s.leads, func(l lead) bool { return l.ID == r.ID }); k >= 0 {
			s.leads[k].Contact = r
		} else {
			s.leads = append(s.leads[max(len(s.leads)+1-maxLeads, 0):], lead{Contact: r})
		}
	}
	s.reviewSoon()
}

// relocate makes all that was learned of the old place due for another test.
func (s *standing) relocate(own []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own = own
	for peer, t := range s.testimonies {
		t.until = time.Time{}
		s.testimonies[peer] = t
	}
	for k := range s.leads {
		s.leads[k].rest = time.Time{}
	}
	close(s.relocated)
	s.relocated = make(chan struct{})
}

// review draws conclusions, given the links that are up. It reports whether peers must
// hear of them, and returns the leads to link to.
func (s *standing) review(self overlay.ID, linked []neighbour, now time.Time) (news bool, follow []overlay.Contact) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isLinked := map[overlay.ID]bool{self: true}
	for _, b := range linked {
		isLinked[b.peer] = true
	}
	maps.DeleteFunc(s.testimonies, func(peer overlay.ID, t testimony) bool { return !isLinked[peer] && now.After(t.until) })

	state, outside := s.weigh()
	addrs := slices.Concat(outside, s.own)
	addrs = slices.Clip(addrs[:min(len(addrs), maxDirectAddrs)])
	var relays []overlay.ID
	if state == Unreachable {
		for _, b := range s.chooseRelays(linked) {
			relays, addrs = append(relays, b.peer), append(addrs, b.through()...)
		}
		if len(relays) == 0 {
			addrs = append(addrs, relaySuffix) // or two such nodes would take each other for relays
		}
	}
	if !slices.Equal(addrs, s.addrs) {
		close(s.changed)
		news, s.changed = true, make(chan struct{})
	}
	s.state, s.relays, s.addrs = state, relays, addrs

	// A node that thinks itself reachable may only have been tried from its own network.
	// If a neighbour needs relays, they are the ones to ask.
	wanted := maxRelays - len(relays)
	if state != Unreachable && slices.ContainsFunc(s.leads, func(l lead) bool { return isLinked[l.ID] }) {
		wanted = 0
	}
	for k := range s.leads {
		if l := &s.leads[k]; len(follow) < wanted && !isLinked[l.ID] && now.After(l.rest) {
			l.rest, follow = now.Add(memoryTime), append(follow, l.Contact)
		}
	}
	return news, follow
}

// weigh lets one failure outweigh all successes, since those may come from the same network.
func (s *standing) weigh() (state Reachability, outside []string) {
	state = Untested
	for _, t := range s.testimonies {
		if !t.reached {
			state = Unreachable
		} else if state == Untested {
			state = Reachable
		}
		if t.outside != "" && !slices.Contains(s.own, t.outside) {
			outside = append(outside, t.outside)
		}
	}
	if len(s.own) == 0 {
		state = Unreachable
	}
	slices.Sort(outside)
	outside = slices.Compact(outside)
	return state, outside[:min(len(outside), maxRelays)]
}

// chooseRelays prefers members that could not dial this node, as they are on the far
// side of whatever hides it; then those that it has, and then the nearest.
func (s *standing) chooseRelays(linked []neighbour) []neighbour {
	fit := slices.DeleteFunc(slices.Clone(linked), func(b neighbour) bool { return !b.relays() || !b.reachable() })
	beyond := func(b neighbour) bool {
		t, ok := s.testimonies[b.peer]
		return ok && !t.reached
	}
	slices.SortFunc(fit, func(a, b neighbour) int {
		return cmp.Or(trueFirst(beyond(a), beyond(b)), trueFirst(slices.Contains(s.relays, a.peer), slices.Contains(s.relays, b.peer)),
			cmp.Compare(a.rtt, b.rtt), cmp.Compare(a.peer, b.peer))
	})
	return fit[:min(len(fit), maxRelays)]
}

// tend starts what a new link needs besides its frames.
func (n *Network) tend(l *link) {
	n.standing.note(l.addrs)
	context.AfterFunc(l.ctx, n.standing.reviewSoon)
	n.workers.Go(func() { n.tellAddrs(l) })
	switch {
	case l.conn.circuit() == nil && !l.conn.dialled:
		n.standing.record(l.peer, testimony{reached: true})
	case l.role >= overlay.RoleMember:
		n.workers.Go(func() { n.keepWitness(l) })
	}
	if l.conn.circuit() != nil && l.conn.dialled {
		n.workers.Go(func() { n.punchUntilDirect(l) })
	}
}

// tellAddrs keeps a peer up to date on this node's addresses.
func (n *Network) tellAddrs(l *link) {
	for told := *l.told.Load(); ; {
		n.standing.mu.Lock()
		addrs, changed := n.standing.addrs, n.standing.changed
		n.standing.mu.Unlock()
		if !slices.Equal(addrs, told) {
			ctx, cancel := context.WithCancel(l.ctx)
			_, _, _, err := l.ask(ctx, protocolAddrs, 0, addrs...)
			cancel()
			if err == nil {
				told = addrs
			}
		}
		select {
		case <-changed:
		case <-l.ctx.Done():
			return
		}
	}
}

func (n *Network) hearAddrs(l *link, s network.MuxedStream) {
	_, cancel := within(l.ctx, handshakeTimeout, bulkStream{s})
	defer cancel()
	addrs, err := hear(s, 0)
	if err != nil || !validAddrs(addrs) {
		return
	}
	n.mu.Lock()
	l.state.addrs = l.conn.withWorked(addrs)
	n.mu.Unlock()
	n.standing.note(addrs)
	_ = say(s) // keeps the next list from overtaking this one
}
