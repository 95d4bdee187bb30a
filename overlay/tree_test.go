package overlay

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 100, "how many random stories each property test plays")

// eachSeed plays a story on grids of many shapes, with volunteers and wrong clocks.
func eachSeed(t *testing.T, story func(*world)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, 1+int(seed%2), 1+int(seed/2%3), 2+int(seed/6%4))
			for _, h := range w.hosts[1:] {
				h.Dedicated = w.rand.IntN(2) == 0
				if w.rand.IntN(4) == 0 {
					h.Role = RoleVolunteer
				}
				if w.rand.IntN(4) == 0 {
					h.skew = time.Duration(w.rand.IntN(1200)-600) * time.Second
				}
			}
			story(w.up())
		})
	}
}

func (w *world) anyHost() *host { return w.hosts[w.rand.IntN(len(w.hosts))] }

func TestTreeMendsAndFallsQuietAfterAnyUpheaval(t *testing.T) {
	eachSeed(t, func(w *world) {
		w.loss = 0.2
		for range 30 {
			switch h := w.anyHost(); {
			case h.tree == nil:
				h.start()
			case w.rand.IntN(4) == 0:
				h.kill()
			case w.rand.IntN(3) == 0:
				h.side = 1 - h.side
				w.sever(func(a, b *host) bool { return a.side != b.side })
			case w.rand.IntN(2) == 0:
				w.sever(func(a, b *host) bool { return (a == h || b == h) && w.rand.IntN(2) == 0 })
			default:
				h.step(func(t *Tree) { t.ReportIdleness(100 * w.rand.Float64()) })
			}
			w.run(time.Millisecond << w.rand.IntN(16))
		}
		w.loss = 0
		for _, h := range w.hosts {
			if h.side = 0; h.tree == nil {
				h.start()
			}
		}
		w.run(3 * time.Minute)
		w.checkTree()
		w.checkQuiet()
	})
}

func TestTreeOutlivesItsNodesOneByOne(t *testing.T) {
	eachSeed(t, func(w *world) {
		for _, i := range w.rand.Perm(len(w.hosts)) {
			w.hosts[i].kill()
			w.run(2 * time.Second)
			w.checkTree()
		}
	})
}

func TestGridRestartsWithoutAnyOneNode(t *testing.T) {
	eachSeed(t, func(w *world) {
		for _, h := range w.hosts {
			h.kill()
		}
		absent := w.hosts[w.rand.IntN(2)*w.rand.IntN(len(w.hosts))] // often the founder
		for _, i := range w.rand.Perm(len(w.hosts)) {
			if h := w.hosts[i]; h != absent {
				h.start()
				w.run(time.Millisecond << w.rand.IntN(14))
			}
		}
		w.run(2 * time.Minute)
		w.checkTree()
	})
}

func TestNodeFindsItsClusterThoughItsManagerWentMeanwhile(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 6).up()
	late := w.hosts[5]
	late.kill()
	w.run(time.Minute)
	w.hosts[0].kill()
	w.run(time.Minute)
	late.start()
	w.run(2 * time.Second)
	w.checkTree()
}

func TestLinkThatIsReplacedAtOnceCostsNoNodeItsPlace(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, seed, 1, 1, 3).up()
		manager, flaky, witness := w.hosts[0], w.hosts[1], w.hosts[2]
		manager.step(func(t *Tree) {
			t.Lost(flaky.ID)
			if seed%2 == 0 {
				t.Settle() // the news of its return may overtake that of its loss
			}
			t.Receive(flaky.ID, &Sync{Group: flaky.Path[0], From: flaky.tree.Self()})
		})
		w.run(time.Second)
		if got, want := witness.sees(0); !slices.Equal(got, want) {
			t.Errorf("seed %d: a neighbour sees %v, want %v", seed, got, want)
		}
	}
}

func TestDeputyThatMovesIsNamedByItsNewAddress(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 2).up()
	manager, moved := w.hosts[0], *w.hosts[1].tree.Self()
	moved.Version, moved.Addrs = 2<<40, []string{"elsewhere"}
	manager.step(func(t *Tree) {
		t.Lost(moved.ID)
		t.Receive(moved.ID, &Sync{Group: moved.Path[0], From: &moved})
	})
	if got := manager.tree.Self().Deputy; !got.same(moved.Contact) {
		t.Errorf("the deputy is %v, want %v", got, moved.Contact)
	}
}
