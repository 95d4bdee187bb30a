package p2p

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A node learns whether it is reachable by asking a member that it has a link to to
// knock: on each of its addresses, and on its listening port at the IP address that the
// link comes from, which finds a forwarded port. The witness never says what became of
// a knock, so nobody learns through it what else listens on its network.
//
//	request = password | password for the seen address | listening port | addresses...
//	answer  = where the link comes from | addresses of other relays...
const (
	firstRetest = 5 * time.Second
	lastRetest  = memoryTime
)

// keepWitness has the peer test this node until it gets through, and again whenever the node has moved.
func (n *Network) keepWitness(l *link) {
	asked := false // if so, it is asked again even if it turns out unreachable, or its word would stand for ever
	for wait := firstRetest; ; wait = min(2*wait, lastRetest) {
		n.standing.mu.Lock()
		relocated := n.standing.relocated
		n.standing.mu.Unlock()
		retest := time.After(wait)
		if b := (neighbour{l, l.conn.kind(), n.addrsOf(l)}); b.relays() && (b.reachable() || asked) {
			if asked = true; n.askWitness(l) {
				retest = nil
			}
		}
		select {
		case <-retest:
		case <-relocated:
			wait = firstRetest / 2
		case <-l.ctx.Done():
			return
		}
	}
}

// askWitness records a testimony, and reports whether the peer got through.
func (n *Network) askWitness(l *link) bool {
	ctx, cancel := context.WithTimeout(l.ctx, handshakeTimeout+dialTimeout)
	defer cancel()
	n.standing.mu.Lock()
	addrs := n.standing.own[:min(len(n.standing.own), maxDirectAddrs)]
	n.standing.mu.Unlock()
	var port uint16
	if listener := n.portFor(l.conn.RemoteMultiaddr().String()); listener != nil {
		port = addrPort(listener).Port()
	}
	password, knocks := n.expectKnocks(ctx)
	seenPassword, seenKnocks := n.expectKnocks(ctx)
	_, answer, _, err := l.ask(ctx, protocolWitness, 1, append([]string{password, seenPassword, strconv.Itoa(int(port))}, addrs...)...)
	if err != nil {
		return false
	}
	ip, ok := ipOf(answer[0])
	if !ok {
		return false
	}
	t := testimony{seen: answer[0]}
	outside := addrText(netip.AddrPortFrom(ip, port))
	for limit := time.After(dialTimeout); len(addrs) > 0 && limit != nil; {
		select {
		case raw := <-knocks:
			_ = raw.Close()
			if t.reached = true; slices.Contains(addrs, outside) {
				limit = nil
			}
		case raw := <-seenKnocks:
			_ = raw.Close()
			t.reached, t.outside, limit = true, outside, nil
		case <-limit:
			limit = nil
		case <-l.ctx.Done():
			return false
		}
	}
	n.standing.record(l.peer, t)
	if !t.reached {
		n.standing.note(answer[1:])
	}
	return t.reached
}

func (n *Network) serveWitness(l *link, s network.MuxedStream) {
	ctx, cancel := within(l.ctx, handshakeTimeout+dialTimeout, bulkStream{s})
	defer cancel()
	words, err := hear(s, 3)
	if err != nil || len(words[0]) != passwordSize || len(words[1]) != passwordSize || !validAddrs(words[3:]) {
		return
	}
	port, err := strconv.ParseUint(words[2], 10, 16)
	if err != nil {
		return
	}
	l.busy.Lock()
	defer l.busy.Unlock()
	from := addrPort(l.conn.raw.RemoteAddr())
	if say(s, append([]string{addrText(from)}, n.otherRelays(l)...)...) != nil {
		return
	}
	passwords := map[string]string{}
	if port != 0 {
		passwords[addrText(netip.AddrPortFrom(from.Addr(), uint16(port)))] = words[1]
	}
	for _, addr := range words[3:] {
		if !isLoopback(addr) || from.Addr().IsLoopback() {
			passwords[addr] = words[0]
		}
	}
	// The stream stays open for the same time whatever the knocks find.
	ctx, stop := context.WithTimeout(ctx, dialTimeout)
	var knocks sync.WaitGroup
	for addr, password := range passwords {
		knocks.Go(func() { _ = knockAndWait(ctx, addr, nil, password) })
	}
	<-ctx.Done()
	stop()
	knocks.Wait()
}

// otherRelays names some more members that the peer of l could use as relays.
func (n *Network) otherRelays(l *link) (addrs []string) {
	for _, b := range n.neighbours() {
		if len(addrs) < maxRelays*addrsPerRelay && b.link != l && b.relays() && b.reachable() {
			addrs = append(addrs, b.through()...)
		}
	}
	return addrs
}
