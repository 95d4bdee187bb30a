package overlay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"
)

// world runs trees on a fake network. Streams keep their order and report their
// end; gossip follows the streams between subscribers, and may be lost or overtaken.
type world struct {
	*testing.T
	rand   *rand.Rand
	now    time.Duration
	agenda []happening // sorted by time
	hosts  []*host
	links  []*link
	loss   float64 // the share of gossip that is lost
	said   int     // messages that were delivered
}

type happening struct {
	at time.Duration
	do func()
}

type link struct {
	ends    [2]*host
	arrival time.Duration // of the last message
	broken  bool
}

type host struct {
	Member
	w      *world
	tree   *Tree // nil while the host is down
	boots  uint64
	began  time.Duration
	wakes  time.Duration
	skew   time.Duration // of its wall clock
	side   int           // of a partition
	peers  []Contact
	topics []Group
}

// newWorld lays out members that all know only the first.
func newWorld(t *testing.T, seed uint64, sites, clusters, nodes int) *world {
	w := &world{T: t, rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range sites * clusters * nodes {
		id := fmt.Sprint("n", i)
		path := NamedPath(fmt.Sprint("s", i/nodes/clusters), fmt.Sprint("c", i/nodes%clusters))
		h := &host{w: w, Contact: Contact{ID(id), []string{id}}, Role: RoleMember, Path: path}
		if w.hosts = append(w.hosts, h); i > 0 {
			h.peers = []Contact{w.hosts[0].Contact}
		}
	}
	return w
}

func (w *world) up() *world {
	for _, h := range w.hosts {
		h.start()
		w.run(5 * time.Millisecond)
	}
	w.run(time.Minute)
	w.checkTree()
	return w
}

func (w *world) at(at time.Duration, do func()) {
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at > at })
	w.agenda = slices.Insert(w.agenda, i, happening{at, do})
}

func (w *world) run(span time.Duration) {
	end := w.now + span
	for len(w.agenda) > 0 && w.agenda[0].at <= end {
		next := w.agenda[0]
		w.agenda, w.now = w.agenda[1:], next.at
		next.do()
	}
	w.now = end
}

func (w *world) delay() time.Duration {
	return time.Duration(1+w.rand.IntN(20)) * time.Millisecond
}

// sever breaks the links that match, and tells their ends.
func (w *world) sever(match func(a, b *host) bool) {
	w.links = slices.DeleteFunc(w.links, func(l *link) bool {
		if l.broken = match(l.ends[0], l.ends[1]); l.broken {
			for k, h := range l.ends {
				h.tell(w.now, func(t *Tree) { t.Lost(l.ends[1-k].ID) })
			}
		}
		return l.broken
	})
}

func (h *host) start() {
	h.boots++
	h.began, h.wakes, h.topics = h.w.now, Never, nil
	self := h.Member
	self.Version, self.Since = h.boots<<40, (24*time.Hour + h.w.now + h.skew).Milliseconds()
	h.tree = NewTree(self, h.peers, self.Since, h.w.rand, h)
	h.step(func(*Tree) {})
}

func (h *host) kill() {
	h.tree = nil
	h.w.sever(func(a, b *host) bool { return a == h || b == h })
}

func (h *host) step(do func(*Tree)) {
	now := h.w.now - h.began
	h.tree.Advance(now)
	do(h.tree)
	h.tree.Settle()
	switch due := h.tree.Deadline(); {
	case due <= now:
		h.w.Fatalf("at %v: %s has settled, but its deadline has passed", h.w.now, h.ID)
	case due < h.wakes || h.wakes <= now:
		if h.wakes = due; due != Never {
			h.tell(h.began+due, func(*Tree) {})
		}
	}
}

// tell has something happen to the host, unless it has stopped or restarted by then.
func (h *host) tell(at time.Duration, do func(*Tree)) {
	tree := h.tree
	h.w.at(at, func() {
		if tree != nil && h.tree == tree {
			h.step(do)
		}
	})
}

func (h *host) Send(to Contact, m Message) {
	w := h.w
	peer := w.hosts[slices.IndexFunc(w.hosts, func(p *host) bool { return p.ID == to.ID })]
	i := slices.IndexFunc(w.links, func(l *link) bool { return l.ends == [2]*host{h, peer} || l.ends == [2]*host{peer, h} })
	if i < 0 {
		if peer.tree == nil || peer.side != h.side || !peer.same(to) {
			h.tell(w.now+w.delay(), func(t *Tree) { t.Lost(to.ID) })
			return
		}
		i, w.links = len(w.links), append(w.links, &link{ends: [2]*host{h, peer}})
		h.tell(w.now, func(t *Tree) { t.Linked(peer.Contact) })
		peer.tell(w.now, func(t *Tree) { t.Linked(h.Contact) })
	}
	l := w.links[i]
	l.arrival = max(l.arrival, w.now+w.delay())
	peer.tell(l.arrival, func(t *Tree) {
		if !l.broken {
			w.said++
			t.Receive(h.ID, m)
		}
	})
}

func (h *host) Gossip(n *News) {
	w := h.w
	reached := []*host{h}
	for i := 0; i < len(reached); i++ {
		for _, l := range w.links {
			k := slices.Index(l.ends[:], reached[i])
			if k < 0 {
				continue
			}
			if to := l.ends[1-k]; slices.Contains(to.topics, n.Group) && !slices.Contains(reached, to) {
				if reached = append(reached, to); w.rand.Float64() >= w.loss {
					to.tell(w.now+w.delay(), func(t *Tree) {
						w.said++
						t.Hear(h.ID, n)
					})
				}
			}
		}
	}
}

func (h *host) Subscribe(g Group, join bool) {
	if slices.Contains(h.topics, g) == join {
		h.w.Fatalf("%s repeats Subscribe(%s, %v)", h.ID, g, join)
	}
	if h.topics = slices.DeleteFunc(h.topics, func(o Group) bool { return o == g }); join {
		h.topics = append(h.topics, g)
	}
}

func (h *host) Remember(peers []Contact) { h.peers = peers }
func (h *host) Placed(path Path)         { h.Path = path }
func (h *host) Left(ID)                  {}

// sees returns the live nodes that h knows in its group at level l, and those that take part there.
func (h *host) sees(l Level) (got, want []ID) {
	for m, alive := range h.tree.Peers(l) {
		if alive {
			got = append(got, m.ID)
		}
	}
	for _, p := range h.w.hosts {
		if p != h && p.tree != nil && takesPart(p.tree.Self(), h.Path[l]) {
			want = append(want, p.ID)
		}
	}
	slices.Sort(want)
	return got, want
}

// checkTree requires that each group has one manager, whom all follow and who knows them all.
func (w *world) checkTree() {
	w.Helper()
	managers := map[Group]ID{}
	for _, h := range w.hosts {
		for l := Level(0); h.tree != nil && l <= h.Path.Top() && takesPart(h.tree.Self(), h.Path[l]); l++ {
			g, m := h.Path[l], h.tree.Manager(l)
			if m == nil {
				w.Fatalf("at %v: %s has no manager in %s", w.now, h.ID, g)
			}
			if other, ok := managers[g]; ok && other != m.ID {
				w.Fatalf("at %v: both %s and %s manage %s", w.now, other, m.ID, g)
			}
			managers[g] = m.ID
			if m.Role < h.Role {
				w.Fatalf("at %v: the %v %s follows a %v in %s", w.now, h.Role, h.ID, m.Role, g)
			}
			if got, want := h.sees(l); m.ID == h.ID && !slices.Equal(got, want) {
				w.Fatalf("at %v: %s manages %v in %s, want %v", w.now, h.ID, got, g, want)
			}
		}
	}
}

func (w *world) checkQuiet() {
	w.Helper()
	w.run(5 * time.Minute)
	w.said = 0
	if w.run(5 * time.Minute); w.said > 0 {
		w.Fatalf("at %v: a steady grid delivered %d messages", w.now, w.said)
	}
}
