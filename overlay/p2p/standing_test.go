package p2p

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
)

func TestNodeLearnsThatItIsReachable(t *testing.T) {
	t.Parallel()
	a := founder(t)
	b := member(a)
	if state := b.Reach().State; state != Untested {
		t.Errorf("a lone node is %s", state)
	}
	connect(b, a)
	b.waitFor("both verdicts", func() bool { return a.Reach().State == Reachable && b.Reach().State == Reachable })
	if r := b.Reach(); len(r.Observed) != 1 || !isLoopback(r.Observed[0]) || !slices.Equal(r.Addrs, b.ListenAddrs()) {
		t.Errorf("got %+v", r)
	}
}

func TestAnnouncedAddressesComeFirst(t *testing.T) {
	announced := []string{"/dns4/localhost/tcp/7420", "/ip4/127.0.0.9/tcp/1"}
	n := start(t, Config{Announce: announced})
	if want := slices.Concat(announced, n.ListenAddrs()); !slices.Equal(n.DirectAddrs(), want) {
		t.Errorf("got %v, want %v", n.DirectAddrs(), want)
	}
	for _, bad := range [][]string{{"localhost:1"}, {"/dns4/" + strings.Repeat("a", maxDirectBytes) + "/tcp/1"}, slices.Repeat(announced, 3)} {
		if _, err := Listen(Config{Identity: stranger(t), Announce: bad}); err == nil {
			t.Errorf("announced %v", bad)
		}
	}
}

// lossyConn loses all that is sent once cut is set, as a NAT does that has forgotten it.
type lossyConn struct {
	net.Conn
	cut *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// A keep-alive would take 40 s, longer than expect waits.
func TestLinkThatDiedDuringSleepIsNoticedOnWaking(t *testing.T) {
	t.Parallel()
	lost := founder(t)
	kept := member(lost)
	var cut, woke atomic.Bool
	var slept atomic.Int64
	laptop := start(t, Config{
		Identity:  enrol(lost, overlay.RoleVolunteer),
		wallClock: func() time.Time { return time.Now().Round(0).Add(time.Duration(slept.Load())) },
		Moved:     func([]string, bool) { woke.Store(true) },
		Shaper: func(c net.Conn, _, to overlay.ID) net.Conn {
			if to == lost.id() && !cut.Load() {
				return lossyConn{c, &cut}
			}
			return c
		},
	})
	connect(laptop, lost)
	connect(laptop, kept)
	cut.Store(true)
	slept.Store(int64(72 * time.Hour))
	laptop.expect(lost.id(), "unlinked")
	laptop.waitFor("word of the waking", woke.Load)
	laptop.Send(kept.contact(), []byte("still here"))
	kept.expect(laptop.id(), "still here")
	laptop.Send(lost.contact(), []byte("back"))
	lost.expect(laptop.id(), "unlinked", "linked", "back")
}

func TestPeerThatMovedIsFoundThroughANeighbour(t *testing.T) {
	t.Parallel()
	hub := founder(t)
	a, b := member(hub), member(hub)
	connect(a, hub)
	old := b.contact()
	check(t, b.Close())
	b = start(t, Config{Identity: b.identity})
	connect(b, hub)
	a.Send(old, []byte("found"))
	b.expect(a.id(), "linked", "found")
	a.waitFor("a direct link", func() bool { return a.kindOf(b) == Punched })
}

func FuzzAddrs(f *testing.F) {
	var seed bytes.Buffer
	if err := say(&seed, anyPort, relaySuffix, relayAddr("/dns4/a.test/tcp/1", overlay.ID(strings.Repeat("a", 52)))); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		words, _ := hear(bytes.NewReader(data), 0)
		direct, relays := splitAddrs(words)
		for _, r := range relays {
			for _, addr := range r.Addrs {
				if got, id, ok := parseRelayAddr(relayAddr(addr, r.ID)); !ok || got != addr || id != r.ID {
					t.Errorf("%s at %s does not survive encoding", r.ID, addr)
				}
			}
		}
		if len(direct) > 2*maxDirectAddrs || len(relays) > 2*maxRelays || slices.ContainsFunc(direct, isRelayAddr) {
			t.Errorf("would dial %q and %q", direct, relays)
		}
	})
}
