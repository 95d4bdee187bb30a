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

	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/grovegrid/grove/overlay"
)

func TestFramesFollowLinkedInOrder(t *testing.T) {
	a := founder(t)
	b := start(t, Config{Identity: enrol(a, overlay.RoleVolunteer)})
	frames := append(numbers(5000), "", strings.Repeat("large", 1<<20), "last")
	sendAll(a, b.contact(), frames)
	b.expect(a.id(), append([]string{"linked"}, frames...)...)
	b.Send(overlay.Contact{ID: a.id()}, []byte("back"))
	a.expect(b.id(), "linked", "back")

	for n, peer := range map[*testNode]*testNode{a: b, b: a} {
		if got := n.linked[peer.id()].Addrs; !slices.Equal(got, peer.Addrs()) || n.rtt <= 0 || n.role != peer.identity.Role() {
			t.Errorf("linked to a %s at %v in %v; want a %s at %v", n.role, got, n.rtt, peer.identity.Role(), peer.Addrs())
		}
	}
}

func TestSimultaneousDialsMakeOneLinkAndLoseNothing(t *testing.T) {
	nodes := []*testNode{founder(t)}
	for range 9 {
		nodes = append(nodes, member(nodes[0]))
	}
	eachPair := func(do func(from, to *testNode)) {
		for i, a := range nodes {
			for _, b := range nodes[:i] {
				do(a, b)
				do(b, a)
			}
		}
	}
	var senders sync.WaitGroup
	eachPair(func(from, to *testNode) { senders.Go(func() { sendAll(from, to.contact(), numbers(20)) }) })
	senders.Wait()
	eachPair(func(from, to *testNode) { to.expect(from.id(), append([]string{"linked"}, numbers(20)...)...) })
	eachPair(func(from, to *testNode) { from.Send(to.contact(), []byte("still up")) })
	eachPair(func(from, to *testNode) { to.expect(from.id(), "still up") })
}

func TestFailedDialsDropFramesAndNeverBackOff(t *testing.T) {
	a := founder(t)
	b := member(a)
	connect(a, b)
	addrs := b.ListenAddrs()
	check(t, b.Close())
	a.expect(b.id(), "unlinked")
	for range 3 {
		a.Send(overlay.Contact{ID: b.id()}, []byte("lost"))
		a.expect(b.id(), "unlinked")
	}

	b = start(t, Config{Identity: b.identity, Listen: addrs})
	a.Send(overlay.Contact{ID: b.id()}, []byte("found"))
	a.expect(b.id(), "linked")
	b.expect(a.id(), "linked", "found")
}

// The old Network stays open, as a connection does when its machine loses power.
func TestRestartedPeerReplacesItsLinkAndItsGossip(t *testing.T) {
	a := founder(t)
	a.Join("/g")
	identity := enrol(a, overlay.RoleMember)
	connect(start(t, Config{Identity: identity}), a)
	for range 8 {
		b := start(t, Config{Identity: identity})
		b.Join("/g")
		b.Send(a.contact(), []byte("again"))
		a.expect(b.id(), "unlinked", "linked", "again")
		a.Publish("/g", []byte("news"))
		b.expectGossip(said(a.id(), overlay.RoleAdmin, "/g", "news"))
	}
}

// silentAddr accepts connections and never answers, like a frozen node.
func silentAddr(t *testing.T) string {
	l := must(net.Listen("tcp4", "127.0.0.1:0"))
	t.Cleanup(func() { check(t, l.Close()) })
	return must(manet.FromNetAddr(l.Addr())).String()
}

func TestUselessAddressesDoNotHideAGoodOne(t *testing.T) {
	a := founder(t)
	b, other := member(a), member(a)
	a.Send(overlay.Contact{ID: b.id(), Addrs: slices.Concat([]string{silentAddr(t), "nonsense"}, a.Addrs(), other.Addrs(), b.Addrs())}, []byte("hi"))
	a.expect(b.id(), "linked")
	b.expect(a.id(), "linked", "hi")
	other.expect(a.id())
}

func TestHopelessSendsGiveUnlinked(t *testing.T) {
	t.Parallel()
	a := founder(t)
	for _, to := range []overlay.Contact{
		{ID: "no key", Addrs: a.Addrs()},
		{ID: enrol(a, overlay.RoleMember).ID()},
		{ID: enrol(a, overlay.RoleMember).ID(), Addrs: []string{silentAddr(t)}},
		a.contact(),
	} {
		a.Send(to, []byte("lost"))
		a.expect(to.ID, "unlinked")
	}
}

func TestNodeThatOnlyDialsIsAnswered(t *testing.T) {
	a := founder(t)
	b := start(t, Config{Identity: enrol(a, overlay.RoleMember), Listen: []string{}})
	connect(b, a)
	a.Send(overlay.Contact{ID: b.id()}, []byte("back"))
	b.expect(a.id(), "back")
}

func TestCloseFlushes(t *testing.T) {
	a := founder(t)
	b := member(a)
	connect(a, b)
	sendAll(a, b.contact(), numbers(100))
	check(t, a.Close())
	b.expect(a.id(), append(numbers(100), "unlinked")...)
	a.Send(b.contact(), []byte("too late"))
	a.expect(b.id())
}

func TestStuckPeerOverflowsTheQueueAndIsUnlinked(t *testing.T) {
	a := founder(t)
	b := member(a)
	b.hold = make(chan struct{})
	defer close(b.hold)
	connect(a, b)
	frame := make([]byte, maxQueued/4)
	for range 4 {
		a.Send(b.contact(), frame)
	}
	a.expect(b.id(), "unlinked")
	a.expectLog("too slow")
}

func TestOversizedFrameBreaksTheLink(t *testing.T) {
	a := founder(t)
	b := member(a)
	connect(a, b)
	a.Send(b.contact(), make([]byte, MaxFrame+1))
	a.expect(b.id(), "unlinked")
	b.expect(a.id(), "unlinked")
}

func TestTwoVersionsNameEachOther(t *testing.T) {
	a := founder(t)
	b := start(t, Config{Identity: enrol(a, overlay.RoleMember), Version: 7})
	b.Send(a.contact(), []byte("lost"))
	b.expect(a.id(), "unlinked")
	b.expectLog("this node speaks protocol version 7 and the other speaks version 1")
	a.expectLog("this node speaks protocol version 1 and the other speaks version 7")
	a.expect(b.id())
}

func TestBulkStreams(t *testing.T) {
	a := founder(t)
	b := member(a)
	connect(a, b)
	data := bytes.Repeat([]byte("0123456789"), 1<<19)
	s := must(b.OpenBulk(t.Context(), a.contact()))
	written := make(chan error)
	go func() {
		// The handler stops reading halfway, which must fail the writer, not hang it.
		_, err := fmt.Fprintf(s, "%d\n%s%s", len(data), data, make([]byte, 20<<20))
		written <- err
	}()
	if got := must(io.ReadAll(s)); !bytes.Equal(got, data) {
		t.Errorf("the echo has %d bytes, want %d", len(got), len(data))
	}
	if <-written == nil {
		t.Error("writing to a finished handler succeeded")
	}
	_ = s.Close()
	a.expect(b.id(), "bulk")

	for range 2 * maxStreams { // closed streams must not count against the limit
		s := must(b.OpenBulk(t.Context(), a.contact()))
		must(io.WriteString(s, "2\nok"))
		if got := must(io.ReadAll(s)); string(got) != "ok" {
			t.Fatalf("the echo is %q", got)
		}
		_ = s.Close()
	}

	check(t, a.Close())
	b.expect(a.id(), "unlinked")
	if _, err := b.OpenBulk(t.Context(), a.contact()); err == nil {
		t.Error("opened a stream to a closed node")
	}
}
