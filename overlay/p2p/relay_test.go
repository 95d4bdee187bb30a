package p2p

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grovegrid/grove/overlay"
)

// hidden starts a node that accepts no connections, with links to these relays.
func hidden(admin *testNode, relays ...*testNode) *testNode {
	n := start(admin.t, Config{Identity: enrol(admin, overlay.RoleVolunteer), Listen: []string{}})
	for _, relay := range relays {
		connect(n, relay)
	}
	n.awaitRelays(relays...)
	return n
}

// openVolunteer accepts connections, but hidden nodes do not seek it out as they do a member.
func openVolunteer(admin *testNode) *testNode {
	return start(admin.t, Config{Identity: enrol(admin, overlay.RoleVolunteer)})
}

func (n *testNode) awaitRelays(relays ...*testNode) {
	n.t.Helper()
	n.waitFor("its relays", func() bool {
		has := n.Reach().Relays
		return len(has) == len(relays) && !slices.ContainsFunc(relays, func(r *testNode) bool { return !slices.Contains(has, r.id()) })
	})
}

func (n *testNode) kindOf(peer *testNode) LinkKind {
	for _, l := range n.Reach().Links {
		if l.Peer == peer.id() {
			return l.Kind
		}
	}
	return ""
}

func echo(t *testing.T, from *testNode, to overlay.Contact, data []byte) {
	t.Helper()
	s := must(from.OpenBulk(t.Context(), to))
	defer func() { _ = s.Close() }()
	go func() { _, _ = fmt.Fprintf(s, "%d\n%s", len(data), data) }() // a failure cuts the echo short
	if got, err := io.ReadAll(s); !bytes.Equal(got, data) {
		t.Errorf("the echo has %d bytes, want %d: %v", len(got), len(data), err)
	}
}

func TestTwoHiddenNodesShareFramesGossipAndFiles(t *testing.T) {
	t.Parallel()
	relay := founder(t)
	a, b := hidden(relay, relay), hidden(relay, relay)
	a.Join("/g")
	b.Join("/g")
	connect(a, b)
	sendAll(b, overlay.Contact{ID: a.id()}, numbers(100))
	a.expect(b.id(), numbers(100)...)
	a.Publish("/g", []byte("news"))
	b.expectGossip(said(a.id(), overlay.RoleVolunteer, "/g", "news"))
	echo(t, a, b.contact(), bytes.Repeat([]byte("0123456789"), 1<<18))
	b.expect(a.id(), "bulk")
	if r := a.Reach(); r.State != Unreachable || a.kindOf(b) != Relayed || b.kindOf(a) != Relayed || a.kindOf(relay) != Direct || relay.Reach().Circuits != 1 {
		t.Errorf("the node says %+v, and its relay %+v", r, relay.Reach())
	}

	sendAll(a, b.contact(), numbers(100))
	check(t, a.Close())
	b.expect(a.id(), append(numbers(100), "unlinked")...)
	relay.waitFor("the circuit to end", func() bool { return relay.Reach().Circuits == 0 })
}

// The test stands in for the relay's own code, to see the very bytes that it would copy.
func TestCircuitCarriesOnlyCiphertext(t *testing.T) {
	t.Parallel()
	relay := founder(t)
	a, b := openVolunteer(relay), hidden(relay, relay)
	tap := &tappedConn{Conn: must(a.openCircuit(t.Context(), relay.contact(), b.id()))}
	c := must(a.secure(t.Context(), tap, must(peerID(b.id()))))
	defer c.hangUp()
	s := must(c.open(t.Context(), protocolLink))
	check(t, a.greet(s, verdictWelcome, hello{nonce: 1, membership: a.identity.Membership()}.encode()))
	must(readGreeting(s, Version))
	tap.mu.Lock()
	defer tap.mu.Unlock()
	for _, secret := range [][]byte{[]byte(protocolLink), a.identity.Membership(), b.identity.Membership()} {
		if len(tap.seen) == 0 || bytes.Contains(tap.seen, secret) {
			t.Errorf("the relay saw %d bytes, with %.20q", len(tap.seen), secret)
		}
	}
}

type tappedConn struct {
	net.Conn
	mu   sync.Mutex
	seen []byte
}

func (c *tappedConn) note(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, p...)
}

func (c *tappedConn) Read(p []byte) (int, error) {
	k, err := c.Conn.Read(p)
	c.note(p[:k])
	return k, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	c.note(p)
	return c.Conn.Write(p)
}

func TestLinksGoOnThroughAnotherRelay(t *testing.T) {
	t.Parallel()
	first := founder(t)
	second := member(first)
	a, b := hidden(first, first), hidden(first, first)
	old := b.contact()
	connect(a, b)
	connect(a, second)
	connect(b, second)
	check(t, first.Close())
	a.expect(b.id(), "unlinked")
	b.expect(a.id(), "unlinked")
	b.awaitRelays(second)
	a.Send(old, []byte("again"))
	b.expect(a.id(), "linked", "again")
}

func TestHiddenNodeFindsASecondRelayByItself(t *testing.T) {
	t.Parallel()
	first := founder(t)
	second := member(first)
	connect(second, first)
	n := start(t, Config{Identity: enrol(first, overlay.RoleVolunteer), Listen: []string{}})
	connect(n, first)
	n.awaitRelays(first, second)
}

func TestRelayRefusesWhatItMayNotCarry(t *testing.T) {
	t.Parallel()
	relay := founder(t)
	a, b := hidden(relay, relay), hidden(relay, relay)
	volunteer := openVolunteer(relay)
	connect(b, volunteer)
	refused := func(through *testNode, to overlay.ID, cause string) {
		t.Helper()
		if _, err := a.openCircuit(t.Context(), through.contact(), to); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	refused(volunteer, b.id(), "a volunteer does not relay")
	refused(relay, enrol(relay, overlay.RoleMember).ID(), "no direct link")
	refused(relay, a.id(), "no direct link")

	from := relay.linkTo(a.contact())
	var to *link
	for range maxLinkCircuits {
		to = must(relay.reserveCircuit(from, b.id()))
	}
	refused(relay, b.id(), "all the circuits")
	relay.releaseCircuit(from, to)
	connect(a, b)
}

func TestRelayedLinkGoesDirectUnderLoadAndOutlivesItsRelay(t *testing.T) {
	t.Parallel()
	for _, leaderListens := range []bool{true, false} {
		relay := founder(t)
		a, b := openVolunteer(relay), hidden(relay, relay)
		connect(a, relay)
		if !leaderListens {
			a, b = b, a
		}
		to := overlay.Contact{ID: b.id(), Addrs: []string{relayAddr(relay.Addrs()[0], relay.id())}}
		a.Send(to, []byte("first"))
		b.expect(a.id(), "linked", "first")
		a.expect(b.id(), "linked")
		for direct := false; !direct; {
			direct = a.kindOf(b) == Punched && b.kindOf(a) == Punched
			sendAll(b, overlay.Contact{ID: a.id()}, numbers(50))
			echo(t, a, to, bytes.Repeat([]byte("0123456789"), 1<<16))
			a.expect(b.id(), numbers(50)...)
			b.expect(a.id(), "bulk")
		}
		relay.waitFor("the circuit to end", func() bool { return relay.Reach().Circuits == 0 })
		check(t, relay.Close())
		a.Send(to, []byte("direct"))
		b.expect(a.id(), "direct")
	}
}

func TestRelaySeesTheListeningPort(t *testing.T) {
	t.Parallel()
	relay := founder(t)
	a := member(relay)
	connect(a, relay)
	for range 2 {
		if seen := a.lookInMirror(t.Context(), a.linkTo(relay.contact())); seen != a.ListenAddrs()[0] {
			t.Errorf("the relay saw %q, want %s", seen, a.ListenAddrs()[0])
		}
	}
}
