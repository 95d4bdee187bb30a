package overlay

import (
	"slices"
	"time"
)

const (
	// noticeDelay gathers changes, because a notice is passed all the way down.
	noticeDelay = 100 * time.Millisecond
	// contactsPerLevel is how many of a group's children a notice names.
	contactsPerLevel = 2
)

func (t *Tree) noticeSoon() {
	if t.Manages(0) {
		t.noticeDue = min(t.noticeDue, t.now+noticeDelay)
	}
}

// noticed takes in a notice from the manager of r.
func (t *Tree) noticed(r *roster, n *Notice) {
	if n == nil || n.same(r.notice) {
		return
	}
	r.notice = n
	t.remember(n.Contacts...)
	t.noticeSoon()
}

// spreadNotices tells each group that this node manages of changes above it.
func (t *Tree) spreadNotices() {
	if t.now < t.noticeDue {
		return
	}
	t.noticeDue = Never
	root := t.root()
	if root == nil {
		return
	}
	for l := Level(len(t.self.Claims) - 1); l >= 0; l-- {
		r, n := t.rosters[l], &Notice{Root: root}
		if l == 0 {
			// Without these, a grid of one cluster could restart only through its manager.
			for _, m := range r.best(contactsPerLevel) {
				n.Contacts = append(n.Contacts, m.Contact)
			}
			t.remember(n.Contacts...)
		}
		if above := t.roster(l + 1); above != nil {
			n.Contacts = append(n.Contacts, above.contacts()...)
		}
		if n.same(r.notice) {
			continue
		}
		if r.notice = n; len(r.entries) > 0 {
			t.out.Gossip(&News{Group: r.group, Notice: n})
		}
	}
}

// live returns the active entries.
func (r *roster) live() (live []*Member) {
	for i := range r.entries {
		if e := &r.entries[i]; r.active(e) {
			live = append(live, e.Member)
		}
	}
	return live
}

// best returns the first n active entries by rank, a choice that seldom changes.
func (r *roster) best(n int) []*Member {
	live := r.live()
	slices.SortFunc(live, func(a, b *Member) int { return rank(a, b, r.group) })
	return live[:min(len(live), n)]
}

// contacts returns a few ways into r's group and those above it.
func (r *roster) contacts() []Contact {
	var contacts []Contact
	for _, m := range r.best(contactsPerLevel) {
		if contacts = append(contacts, m.Contact); m.Deputy.ID != "" {
			contacts = append(contacts, m.Deputy)
		}
	}
	if r.notice != nil {
		contacts = append(contacts, r.notice.Contacts...)
	}
	return contacts[:min(len(contacts), maxPeers)]
}

func (n *Notice) same(o *Notice) bool {
	return o != nil && n.Root.same(o.Root.Contact) && slices.EqualFunc(n.Contacts, o.Contacts, Contact.same)
}

func (c Contact) same(o Contact) bool { return c.ID == o.ID && slices.Equal(c.Addrs, o.Addrs) }
