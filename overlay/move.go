package overlay

import "slices"

// Move takes in this node's addresses, and whether it can be dialled, after either has
// changed or the machine has woken. Nodes that were out of reach may no longer be, so
// it looks for them at once.
func (t *Tree) Move(addrs []string, unreachable bool) {
	if !slices.Equal(addrs, t.self.Addrs) || unreachable != t.self.Unreachable {
		m := t.edit()
		m.Addrs, m.Unreachable = addrs, unreachable
		t.reconsider()
		for _, r := range t.rosters {
			r.stale = true
		}
	}
	for i := range t.probes {
		p := &t.probes[i]
		p.due, p.wait, p.left = min(p.due, t.now+firstRetry), firstRetry, repeats
	}
}

func (m *Member) reachable() bool { return len(m.Addrs) > 0 && !m.Unreachable }
