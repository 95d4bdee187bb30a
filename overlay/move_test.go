package overlay

import (
	"testing"
	"time"
)

// move gives a host an address that nobody knows, which ends its links.
func (h *host) move() {
	h.Addrs = []string{h.Addrs[0] + "'"}
	h.w.sever(func(a, b *host) bool { return a == h || b == h })
	h.step(func(t *Tree) { t.Move(h.Addrs, false) })
}

func TestNodeRejoinsAfterAnOutageOfHours(t *testing.T) {
	for seed := range uint64(6) {
		w := newWorld(t, seed, 2, 1, 3).up()
		h := w.hosts[seed]
		h.side = 1
		w.sever(func(a, b *host) bool { return a.side != b.side })
		w.run(6 * time.Hour)
		h.side = 0
		w.run(2 * lastRetry)
		w.checkTree()
		w.checkQuiet()
	}
}

func TestNodeThatComesBackElsewhereRejoinsAtOnce(t *testing.T) {
	for seed := range uint64(6) {
		w := newWorld(t, seed, 2, 1, 3).up()
		h := w.hosts[seed]
		h.side = 1
		w.sever(func(a, b *host) bool { return a.side != b.side })
		w.run(time.Hour)
		h.side = 0
		h.move()
		w.run(patience)
		w.checkTree()
	}
}

func TestTreeFollowsNodesThatMove(t *testing.T) {
	eachSeed(t, func(w *world) {
		for range 4 {
			w.anyHost().move()
			w.run(time.Minute)
			w.checkTree()
		}
	})
}

func TestReachableNodeSucceedsAManager(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 4).up()
	for _, h := range w.hosts[1:3] {
		h.step(func(t *Tree) { t.Move(h.Addrs, true) })
	}
	w.run(time.Second)
	w.hosts[0].kill()
	w.run(time.Minute)
	w.checkTree()
	if youngest := w.hosts[3]; !youngest.tree.Manages(0) {
		t.Errorf("%s manages, want the one reachable node", youngest.tree.Manager(0).ID)
	}
}
