package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
)

// A relay joins a stream from one of its links to a new stream on another, and copies
// bytes between them for as long as they last. The two ends run TLS and a link's
// handshake inside, as on TCP. A relay never dials, and never uses a relayed link.
const (
	maxCircuits     = 1024 // through one relay
	maxLinkCircuits = 192  // of those, from or to one node; below maxStreams, which leaves it room for files
	relayAgreed     = "ok"
)

// openCircuit asks a relay for a circuit to a node.
func (n *Network) openCircuit(ctx context.Context, relay overlay.Contact, to overlay.ID) (*circuit, error) {
	l := n.linkFor(relay, false)
	if l == nil {
		return nil, net.ErrClosed
	}
	if err := l.await(ctx); err != nil {
		return nil, err
	}
	s, answer, keep, err := l.ask(ctx, protocolRelay, 1, string(to))
	if err != nil {
		return nil, err
	}
	if !keep() {
		return nil, ctx.Err()
	}
	if answer[0] != relayAgreed {
		_ = s.Close()
		return nil, fmt.Errorf("the relay says %.100q", strings.Join(answer, " "))
	}
	return newCircuit(l, s.MuxedStream), nil
}

func (n *Network) serveRelay(from *link, s network.MuxedStream) {
	defer func() { _ = bulkStream{s}.Close() }()
	_ = s.SetReadDeadline(time.Now().Add(handshakeTimeout)) // yamux never refuses one
	words, err := hear(s, 1)
	if err != nil {
		return
	}
	_ = s.SetReadDeadline(time.Time{})
	to, err := n.reserveCircuit(from, overlay.ID(words[0]))
	if err != nil {
		_ = say(s, err.Error())
		return
	}
	defer n.releaseCircuit(from, to)
	onward, err := to.conn.open(from.ctx, protocolRelayed)
	if err != nil {
		return
	}
	defer func() { _ = bulkStream{onward}.Close() }()
	if say(s, relayAgreed) != nil {
		return
	}
	back := make(chan struct{})
	go func() {
		defer close(back)
		carry(s, onward)
	}()
	carry(onward, s)
	<-back
}

// carry passes on a clean end as such, since it may mean that the circuit has gone
// direct while the other way still has bytes to deliver. Any other end breaks both ways.
func carry(to, from network.MuxedStream) {
	if _, err := io.CopyBuffer(to, from, make([]byte, 2*bufferSize)); err != nil || to.CloseWrite() != nil {
		_, _ = to.Reset(), from.Reset()
	}
}

func (n *Network) reserveCircuit(from *link, id overlay.ID) (to *link, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peers[id]
	switch {
	case n.identity.Role() < overlay.RoleMember:
		return nil, errors.New("a volunteer does not relay")
	case p == nil || !p.link.isUp() || p.link == from || p.link.conn.kind() == Relayed || from.conn.kind() == Relayed:
		return nil, errors.New("it has no direct link to both nodes")
	case n.circuits >= maxCircuits || max(from.circuits, p.link.circuits) >= maxLinkCircuits:
		return nil, errors.New("it carries all the circuits that it may")
	}
	n.circuits++
	from.circuits++
	p.link.circuits++
	return p.link, nil
}

func (n *Network) releaseCircuit(from, to *link) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.circuits--
	from.circuits--
	to.circuits--
}
