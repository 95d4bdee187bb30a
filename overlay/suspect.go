package overlay

import (
	"slices"
	"time"
)

// checkTime is how long a suspect has to answer. It is shorter than patience, so
// that a candidate has checked on the old manager before its voters give up on it.
const checkTime = 3 * time.Second

// suspect is a node that another has lost. Silence is not death, and a frozen
// process keeps its links for long, so it is asked for a sign of life.
type suspect struct {
	id    ID
	until time.Duration
}

func (t *Tree) check(m *Member) {
	if m.ID == t.self.ID || slices.ContainsFunc(t.suspects, func(s suspect) bool { return s.id == m.ID }) {
		return
	}
	for _, r := range t.rosters {
		if r.active(r.find(m.ID)) {
			t.suspects = append(t.suspects, suspect{m.ID, t.now + checkTime})
			t.sync(r, m.Contact, false)
			return
		}
	}
}

func (t *Tree) judgeSuspects() {
	for len(t.suspects) > 0 && t.now >= t.suspects[0].until {
		t.Lost(t.suspects[0].id)
		t.suspects = t.suspects[1:]
	}
}

// After an upheaval a node compares notes with its neighbours a few more times,
// in case some of it was missed, and then falls quiet.
const (
	reviews     = 2
	reviewPause = 30 * time.Second
)

func (t *Tree) reviewSoon() {
	t.reviews, t.reviewDue = reviews, min(t.reviewDue, t.now+reviewPause)
}

func (t *Tree) review() {
	if t.now < t.reviewDue {
		return
	}
	if t.reviews, t.reviewDue = t.reviews-1, t.now+reviewPause; t.reviews == 0 {
		t.reviewDue = Never
	}
	for l, r := range t.rosters {
		for i := range r.entries {
			if e := &r.entries[i]; r.active(e) && (e.ID == r.manager.ID || t.Manages(Level(l))) {
				t.check(e.Member)
			}
		}
	}
}
