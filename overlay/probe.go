package overlay

import (
	"slices"
	"time"
)

const (
	maxPeers  = 32 // remembered across restarts
	maxProbes = 128

	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// repeats is how often a node that can be reached is probed, since a Seek
	// that crosses an election can come to nothing.
	repeats = 6
	// eagerPeers are probed at once by a new root; the others a little later, if
	// they have not turned up by then.
	eagerPeers = 4
)

// probe is a standing attempt to find out whether a node is in another tree,
// and if so to merge with it. It goes on for ever while the node is unreachable.
type probe struct {
	Contact
	due  time.Duration
	wait time.Duration
	left int
}

func (t *Tree) probe(c Contact, after time.Duration) {
	if c.ID == "" || c.ID == t.self.ID {
		return
	}
	p := probe{Contact: c, due: t.now + after, wait: firstRetry, left: repeats}
	if i := t.probing(c.ID); i >= 0 {
		p.due = min(p.due, t.probes[i].due)
		t.probes[i] = p
		return
	}
	if len(t.probes) == maxProbes {
		t.probes = slices.Delete(t.probes, 0, 1)
	}
	t.probes = append(t.probes, p)
}

func (t *Tree) probing(id ID) int {
	return slices.IndexFunc(t.probes, func(p probe) bool { return p.ID == id })
}

// probePeers looks for the rest of the grid, as a node must when it finds itself the root.
func (t *Tree) probePeers() {
	for i, c := range t.peers {
		t.probe(c, time.Duration(i/eagerPeers)*firstRetry)
	}
}

// probeChild looks for the group that m spoke for in r, if nobody else does.
func (t *Tree) probeChild(r *roster, m *Member) {
	if child := m.Child(r.group); child != "" && t.self.Path.Level(child) < 0 && r.delegate(child, m.ID) == nil {
		t.probe(m.Contact, firstRetry)
		t.probe(m.Deputy, firstRetry)
	}
}

// retry keeps up the probing of a node that could not be reached.
func (t *Tree) retry(id ID) {
	if i := t.probing(id); i >= 0 {
		t.probes[i].left = repeats
	}
}

// Linked handles a new stream to a node.
func (t *Tree) Linked(c Contact) {
	if t.probing(c.ID) >= 0 {
		t.reconsider() // this node may be back on another network
	}
	if i := t.probing(c.ID); i >= 0 && t.probes[i].due > t.now+time.Second {
		t.probes[i] = probe{Contact: c, due: t.now + firstRetry, wait: firstRetry, left: repeats}
	}
}

func (t *Tree) sendProbes() {
	kept := t.probes[:0]
	for _, p := range t.probes {
		if t.now >= p.due {
			if p.left == 0 || !t.sendProbe(p.Contact) {
				continue
			}
			p.left--
			p.wait = min(2*p.wait, lastRetry)
			// The last wait leaves time for a dial to fail.
			if p.due = t.now + p.wait/2 + time.Duration(t.rand.Int64N(int64(p.wait))); p.left == 0 {
				p.due += patience
			}
		}
		kept = append(kept, p)
	}
	t.probes = kept
}

// sendProbe reports false if c is already known to be in this tree.
func (t *Tree) sendProbe(c Contact) bool {
	for _, r := range t.rosters {
		if r.active(r.find(c.ID)) {
			return false
		}
	}
	for _, r := range t.rosters {
		if e := r.find(c.ID); e != nil && e.gone {
			t.sync(r, c, false)
		}
	}
	// A notice from when this node was the root would draw a Sync that only prompts another probe.
	if root := t.root(); root != nil && root.ID != c.ID && (root.ID != t.self.ID || root == t.self) {
		t.out.Send(c, &Seek{Seeker: root})
	}
	return true
}

// remember puts new or moved nodes first among the peers to rejoin through.
func (t *Tree) remember(contacts ...Contact) {
	changed := false
	for _, c := range contacts {
		if c.ID == "" || c.ID == t.self.ID || slices.ContainsFunc(t.peers, c.same) {
			continue
		}
		if !changed {
			t.peers, changed = slices.Clone(t.peers), true
		}
		t.peers = slices.DeleteFunc(t.peers, func(p Contact) bool { return p.ID == c.ID })
		t.peers = slices.Insert(t.peers[:min(len(t.peers), maxPeers-1)], 0, c)
	}
	if changed {
		t.out.Remember(t.peers)
	}
}
