package overlay

import (
	"slices"
	"time"
)

// A node's other contacts are managers and deputies, too few to outlive a failure that takes
// most of the grid. So managers gather a wide sample of nodes, the landmarks, and the root has
// it passed down to every node. Whoever then finds itself the root seeks them all, and the
// pieces of the tree meet as long as one landmark lives.

const (
	// MaxLandmarks is how many a node keeps. If one node in 15 survives, all are lost once in 7,000 times.
	MaxLandmarks = 128
	// gatherPause lets a group settle before its manager samples it.
	gatherPause = 20 * time.Second
	// A sample is sent again once one in staleShare of its nodes is new.
	staleShare = 4
	// A new root seeks sweepBatch landmarks at a time, and all of them sweeps times.
	sweepBatch = 8
	sweeps     = 3
)

// sampler is the part of a Tree that keeps the landmarks.
type sampler struct {
	landmarks []Contact        // immutable
	samples   map[ID][]Contact // from the managers of child groups
	offered   []Contact        // the last sample sent to the manager above
	told      map[ID]int64     // the children that have the landmarks, and when each started
	gatherDue time.Duration
	sweepDue  time.Duration
	swept     int // landmarks sought since this node became the root
}

// gatherSoon follows a change among this node's children or in its manager.
func (t *Tree) gatherSoon() {
	if t.Manages(LevelCluster) {
		t.gatherDue = min(t.gatherDue, t.now+gatherPause)
	}
}

func (t *Tree) takeLandmarks(from ID, m *Landmarks) {
	switch l, above := t.self.Path.Level(m.Group), t.Above(); {
	case l > LevelCluster && t.Manages(l) && t.Peer(l, from) != nil:
		if t.samples == nil {
			t.samples = map[ID][]Contact{}
		}
		t.samples[from] = m.Nodes
		t.gatherSoon()
	case above != nil && above.ID == from:
		t.landmarks, t.told = m.Nodes, nil
		t.tellLandmarks()
	}
}

// gather sends a sample of the groups that this node manages up, or down if it is the root.
func (t *Tree) gather() {
	if t.now < t.gatherDue {
		return
	}
	if t.gatherDue = Never; !t.Manages(LevelCluster) {
		return
	}
	sample, wide := t.sample()
	switch above := t.Above(); {
	case above == nil:
		t.gatherSoon()
	case above.ID != t.self.ID && outdates(sample, t.offered):
		t.offered = sample
		t.out.Send(above.Contact, &Landmarks{Group: t.rosters[len(t.rosters)-1].group, Nodes: sample})
	case above.ID == t.self.ID && wide && (outdates(sample, t.landmarks) || !t.landmarks[0].same(t.self.Contact)):
		// The root must be one, since a root that outlives the rest seeks nobody.
		t.landmarks, t.told = sample, nil
	}
	t.tellLandmarks()
}

// sample returns this node and others below it, in equal numbers from each child
// as far as they go, and whether there are any outside its cluster.
func (t *Tree) sample() (sample []Contact, wide bool) {
	kept := map[ID][]Contact{}
	sample = []Contact{t.self.Contact}
	for l, r := range t.rosters[:len(t.self.Claims)] {
		children := [][]Contact{sample}
		for _, m := range r.live() {
			nodes := []Contact{m.Contact}
			if offer := t.samples[m.ID]; l > 0 && len(offer) > 0 {
				nodes, kept[m.ID] = offer, offer
			}
			children, wide = append(children, nodes), l > 0
		}
		sample = nil
		for k := range MaxLandmarks {
			for _, nodes := range children {
				if k < len(nodes) && len(sample) < MaxLandmarks {
					sample = append(sample, nodes[k])
				}
			}
		}
	}
	t.samples = kept
	return sample, wide
}

func outdates(sample, old []Contact) bool {
	fresh := 0
	for _, c := range sample {
		if !slices.ContainsFunc(old, c.same) {
			fresh++
		}
	}
	return staleShare*fresh >= len(sample)
}

// tellLandmarks sends them to the children that lack them.
func (t *Tree) tellLandmarks() {
	if len(t.landmarks) == 0 || !t.Manages(LevelCluster) {
		return
	}
	told := map[ID]int64{}
	for _, r := range t.rosters[:len(t.self.Claims)] {
		news := &Landmarks{Group: r.group, Nodes: t.landmarks}
		for _, m := range r.live() {
			if since, ok := t.told[m.ID]; !ok || since != m.Since {
				t.out.Send(m.Contact, news)
			}
			told[m.ID] = m.Since
		}
	}
	t.told = told
}

// sweepSoon follows this node's becoming the root. Most that do so step down within a moment.
func (t *Tree) sweepSoon() {
	if len(t.landmarks) > 0 {
		t.swept, t.sweepDue = 0, t.now+patience
	}
}

// sweep seeks the next few landmarks.
func (t *Tree) sweep() {
	if t.now < t.sweepDue {
		return
	}
	if t.sweepDue = Never; !t.Manages(t.self.Path.Top()) || t.swept >= sweeps*len(t.landmarks) {
		return
	}
	t.sweepDue = t.now + firstRetry
	for range sweepBatch {
		if c := t.landmarks[t.swept%len(t.landmarks)]; c.ID != t.self.ID {
			t.sendProbe(c)
		}
		if t.swept++; t.swept%len(t.landmarks) == 0 {
			t.sweepDue = t.now + patience
			return
		}
	}
}
