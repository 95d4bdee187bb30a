package place

import (
	"slices"
	"testing"
)

func TestPeers(t *testing.T) {
	for name, want := range map[string][]int{"all-to-all": {0, 1, 2, 3, 5, 6}, "ring": {3, 5}, "mesh": {1, 3, 5}, "star": {0}, "hypercube": {5, 6, 0}} {
		p, err := PatternNamed(name)
		if got := p.Among(7).AppendPeers(nil, 4); err != nil || !slices.Equal(got, want) {
			t.Errorf("in a %s of 7, rank 4 has peers %v (%v), want %v", name, got, err, want)
		}
	}
}

func TestPeersAreMutualAndDistinct(t *testing.T) {
	for pattern := range Pattern(len(PatternNames())) {
		for ranks := 1; ranks < 40; ranks++ {
			g := pattern.Among(ranks)
			for rank := range ranks {
				peers := g.AppendPeers(nil, rank)
				for i, peer := range peers {
					if peer == rank || slices.Index(peers, peer) != i || !slices.Contains(g.AppendPeers(nil, peer), rank) {
						t.Fatalf("in a %s of %d, rank %d has peers %v", pattern, ranks, rank, peers)
					}
				}
			}
		}
	}
}

func TestTheCurveWalksTheWholeMesh(t *testing.T) {
	for ranks := 1; ranks < 1100; ranks++ {
		g := Mesh.Among(ranks)
		orders, jumps := g.orders(), 0
		curve := orders[0]
		if !slices.Equal(slices.Sorted(slices.Values(curve)), orders[1]) {
			t.Fatalf("the curve through %d ranks is %v", ranks, curve)
		}
		for i, rank := range curve[1:] {
			if !slices.Contains(g.AppendPeers(nil, int(curve[i])), int(rank)) {
				jumps++
			}
		}
		if ranks%g.columns == 0 && jumps > 1 {
			t.Errorf("the curve through a full mesh of %d jumps %d times", ranks, jumps)
		}
	}
}
