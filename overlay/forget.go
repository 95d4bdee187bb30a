package overlay

import (
	"iter"
	"slices"
)

// Known yields the record of every other node that this one keeps one of, perhaps more than once.
func (t *Tree) Known() iter.Seq[*Member] {
	return func(yield func(*Member) bool) {
		for _, r := range t.rosters {
			for _, e := range r.entries {
				if !yield(e.Member) {
					return
				}
			}
		}
	}
}

// Forget handles a node that will never be back: it is neither listed as down nor sought.
func (t *Tree) Forget(id ID) {
	t.Lost(id)
	for _, r := range t.rosters {
		r.entries = slices.DeleteFunc(r.entries, func(e entry) bool { return e.ID == id })
	}
	t.probes = slices.DeleteFunc(t.probes, func(p probe) bool { return p.ID == id })
	t.landmarks = slices.DeleteFunc(slices.Clone(t.landmarks), func(c Contact) bool { return c.ID == id })
	if k := slices.IndexFunc(t.peers, func(c Contact) bool { return c.ID == id }); k >= 0 {
		t.peers = slices.Concat(t.peers[:k], t.peers[k+1:])
		t.out.Remember(t.peers)
	}
}
