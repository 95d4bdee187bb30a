package overlay

import "slices"

// maxHops bounds a Seek, which can circle while managers change.
const maxHops = 24

// Receive handles a message from a stream, and reports whether it was the tree's.
func (t *Tree) Receive(from ID, m Message) bool {
	switch m := m.(type) {
	case *Seek:
		t.seek(m)
	case *Sync:
		if m.From.ID == from && from != t.self.ID {
			t.synced(m)
		}
	case *Ping:
		t.pinged(from, m)
	case *Echo:
		t.echoed(from, m)
	case *Refer:
		t.referred(from, m)
	case *Landmarks:
		t.takeLandmarks(from, m)
	default:
		return false
	}
	return true
}

// seek routes a Seek up to the lowest group that this node shares with the
// seeker, then down the seeker's path as far as those groups exist.
func (t *Tree) seek(m *Seek) {
	seeker := m.Seeker
	if seeker.ID == t.self.ID || m.Hops >= maxHops {
		return
	}
	next := t.rosters[len(t.rosters)-1].manager
	if r := t.roster(t.self.Path.Shared(seeker.Path)); r != nil {
		if e := r.find(seeker.ID); r.active(e) && e.Version >= seeker.Version {
			if e.Version == seeker.Version && claims(seeker, r.group) && r.manager.ID != seeker.ID {
				t.sync(r, seeker.Contact, false) // it has yet to hear that it lost the election
			}
			return // already one tree
		}
		if next = nil; seeker.Child(r.group) != "" {
			next = r.delegate(seeker.Child(r.group), seeker.ID)
		}
		if next == nil {
			t.sync(r, seeker.Contact, false)
			return
		}
	}
	t.out.Send(next.Contact, &Seek{Seeker: seeker, Hops: m.Hops + 1})
	again := t.forwarded != nil && t.forwarded.ID == seeker.ID && t.forwarded.Version == seeker.Version
	if claimed, ok := seeker.Claim(Grid); ok && (again || claimed-seeker.Since > checkTime.Milliseconds()) {
		// The seeker is no newcomer, so it has lost a manager, perhaps this one. Or its last Seek came to nothing there.
		t.check(next)
	}
	t.forwarded = seeker
}

// sync sends a node what this one knows of a group. A manager that already has
// this node in its roster needs only its record.
func (t *Tree) sync(r *roster, to Contact, answer bool) {
	m := &Sync{Group: r.group, From: t.self, Notice: r.notice, Answer: answer}
	brief := r.manager != nil && r.manager.ID == to.ID && r.inOffice()
	for i := range r.entries {
		if e := &r.entries[i]; e.ID == to.ID {
			e.direct = true
		} else if !brief && r.active(e) {
			m.Others = append(m.Others, e.Member)
		}
	}
	t.out.Send(to, m)
}

func (t *Tree) synced(m *Sync) {
	from := m.From
	t.suspects = slices.DeleteFunc(t.suspects, func(s suspect) bool { return s.id == from.ID })
	r := t.roster(t.self.Path.Level(m.Group))
	if r == nil {
		if takesPart(from, m.Group) {
			t.out.Send(from.Contact, &Sync{Group: m.Group, From: t.self, Answer: true})
			t.probe(from.Contact, 0) // it may be of a tree that ours has not met
		}
		return
	}
	t.learn(r, from, true, true)
	if e := r.find(from.ID); e != nil {
		e.direct = true
	}
	for _, other := range m.Others {
		t.learn(r, other, claims(from, r.group), true)
	}
	// Electing first lets the answer tell of this node as it is after the merger.
	t.Settle()
	if r.manager.ID == from.ID {
		// Only an answer shows that the manager has this node's record.
		r.answered = r.answered || m.Answer
		t.noticed(r, m.Notice)
		t.noticeSoon()
	} else if !m.Answer && r.inOffice() && !slices.ContainsFunc(m.Others, func(o *Member) bool { return o.ID == r.manager.ID }) {
		t.check(r.manager) // the sender has given up on it
	}
	switch {
	case m.Answer:
	case t.roster(t.self.Path.Level(m.Group)) != r:
		t.out.Send(from.Contact, &Sync{Group: m.Group, From: t.self, Answer: true})
		t.probe(from.Contact, 0)
	case r.manager.ID != from.ID || r.answered || !claims(from, r.group):
		t.sync(r, from.Contact, true)
	default:
		// A Sync to the new manager is on its way, and serves as the answer.
	}
}

// Hear handles gossip.
func (t *Tree) Hear(from ID, n *News) {
	l := t.self.Path.Level(n.Group)
	r := t.roster(l)
	if r == nil {
		return
	}
	official := r.manager.ID == from
	for _, m := range n.Members {
		t.learn(r, m, official || m.ID == from, false)
	}
	if !official {
		return
	}
	for _, d := range n.Gone {
		if e := r.find(d.ID); e != nil && !e.gone && e.Version <= d.Version {
			r.depart(e)
		} else if d.ID == t.self.ID {
			t.edit() // only a newer record outdates this news, in whatever order they arrive
		}
	}
	t.noticed(r, n.Notice)
}

// learn takes in one record. What comes on a stream is news to the rest of the group.
func (t *Tree) learn(r *roster, m *Member, vouched, relay bool) {
	wasActive := r.active(r.find(m.ID))
	if m.ID == t.self.ID || !r.learn(m, vouched) {
		return
	}
	if relay {
		r.news.Members = append(r.news.Members, m)
	}
	l := t.self.Path.Level(r.group)
	if l > 0 || !wasActive {
		t.noticeSoon() // the ways into the tree may have changed
		t.gatherSoon()
	}
	switch active := takesPart(m, r.group); {
	case active && !wasActive && l == 0:
		t.splitSoon()
	case wasActive && !active && l == 0 && t.Manages(l):
		t.out.Left(m.ID)
		t.reconsider()
	}
	switch {
	case l == 0:
	case !takesPart(m, r.group):
		t.probeChild(r, m)
	case m.Child(r.group) == t.self.Path[l-1]:
		t.rivalsDue = t.now
	case relay:
		t.remember(m.Contact, m.Deputy)
	}
}

// Lost handles a node that can no longer be reached.
func (t *Tree) Lost(id ID) {
	for g := range t.awaited(id) {
		g.ticket = 0
	}
	for _, r := range t.rosters {
		e := r.find(id)
		if !r.active(e) {
			continue
		}
		m := e.Member
		r.depart(e)
		t.reviewSoon()
		if t.Manages(t.self.Path.Level(r.group)) {
			t.reconsider()
		}
		r.news.Gone = append(r.news.Gone, Departure{ID: id, Version: m.Version})
		t.probe(m.Contact, firstRetry)
		t.probeChild(r, m)
	}
	t.retry(id)
}

// meetRivals syncs with nodes that speak, one level up, for a group that this
// node manages too, until one of the two has stepped down.
func (t *Tree) meetRivals() {
	if t.now < t.rivalsDue {
		return
	}
	t.rivalsDue = Never
	for l := 1; l < len(t.rosters); l++ {
		below := t.rosters[l-1]
		for i := range t.rosters[l].entries {
			if e := &t.rosters[l].entries[i]; t.rosters[l].active(e) && claims(e.Member, below.group) {
				t.sync(below, e.Contact, false)
				t.sync(t.rosters[l], e.Contact, false)
				t.rivalsDue = t.now + checkTime
			}
		}
	}
}
