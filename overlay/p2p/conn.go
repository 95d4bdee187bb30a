package p2p

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/multiformats/go-multistream"

	"github.com/grovegrid/grove/overlay"
)

// The kinds of stream. Their names carry no version: the greeting does, so that
// two versions can always tell each other which they are.
const (
	protocolLink   protocol.ID = "/grove/link"
	protocolJoin   protocol.ID = "/grove/join"
	protocolOrders protocol.ID = "/grove/orders"
	protocolBulk   protocol.ID = "/grove/bulk"
	protocolGossip protocol.ID = "/grove/gossip"

	protocolRelay   protocol.ID = "/grove/relay"   // to a relay
	protocolRelayed protocol.ID = "/grove/relayed" // from one
	protocolPunch   protocol.ID = "/grove/punch"
	protocolMirror  protocol.ID = "/grove/mirror"
	protocolWitness protocol.ID = "/grove/witness"
	protocolAddrs   protocol.ID = "/grove/addrs"
)

const (
	maxUnsecured       = 2048 // inbound connections that have yet to finish TLS
	maxStrangers       = 512  // inbound connections that are not admitted yet
	maxStrangerStreams = 3
)

// conn is a secured connection. It serves one handshake, and is closed when
// that fails, takes too long, or yields a link that breaks.
type conn struct {
	transport.CapableConn
	raw      net.Conn // beneath TLS
	peer     overlay.ID
	dialled  bool // by this node
	deadline *time.Timer
	unhook   func() bool
	greeted  atomic.Bool          // its one handshake has begun
	link     atomic.Pointer[link] // set once the peer has shown a membership
}

func (n *Network) newConn(secured transport.CapableConn, raw net.Conn, peer overlay.ID, dialled bool) *conn {
	hangUp := func() { _ = secured.Close() }
	return &conn{
		CapableConn: secured,
		raw:         raw,
		peer:        peer,
		dialled:     dialled,
		deadline:    time.AfterFunc(handshakeTimeout, hangUp),
		unhook:      context.AfterFunc(n.ctx, hangUp),
	}
}

// circuit returns nil unless the connection was made through a relay.
func (c *conn) circuit() *circuit {
	through, _ := c.raw.(*circuit)
	return through
}

func (c *conn) kind() LinkKind {
	switch through := c.circuit(); {
	case through == nil:
		return Direct
	case through.direct.Load():
		return Punched
	}
	return Relayed
}

func (c *conn) hangUp() {
	c.deadline.Stop()
	c.unhook()
	_ = c.Close() // the peer may be gone already
}

// open starts a stream without waiting for the peer to agree on its kind.
func (c *conn) open(ctx context.Context, kind protocol.ID) (network.MuxedStream, error) {
	s, err := c.OpenStream(ctx)
	if err != nil {
		return nil, err
	}
	return &eagerStream{s, multistream.NewMSSelect(s, kind)}, nil
}

// eagerStream sends its kind with the first bytes, which saves a round trip.
type eagerStream struct {
	network.MuxedStream
	negotiated io.ReadWriter
}

func (s *eagerStream) Read(p []byte) (int, error)  { return s.negotiated.Read(p) }
func (s *eagerStream) Write(p []byte) (int, error) { return s.negotiated.Write(p) }

// secureInbound returns nil, having closed raw, if the handshake fails.
func (n *Network) secureInbound(raw net.Conn) *conn {
	ctx, cancel := context.WithTimeout(n.ctx, handshakeTimeout)
	defer cancel()
	c, _ := n.secure(ctx, raw, "")
	return c
}

// answer serves a connection that another node has made, if it was secured.
func (n *Network) answer(c *conn) {
	if c == nil {
		return
	}
	if !n.makeRoomForStranger() {
		c.hangUp()
		return
	}
	admitted := n.serveStranger(c)
	<-n.strangers
	if admitted != nil {
		n.serveMember(c, admitted)
	}
}

func (n *Network) makeRoomForStranger() bool {
	select {
	case n.strangers <- struct{}{}:
		return true
	default:
		return false
	}
}

// serveStranger offers only the two handshakes. It returns the first stream that
// the peer opens once admitted, or nil if the connection ends before that.
func (n *Network) serveStranger(c *conn) network.MuxedStream {
	for opened := 1; ; opened++ {
		s, err := c.AcceptStream()
		if err != nil {
			break
		}
		if c.link.Load() != nil {
			return s
		}
		if opened > maxStrangerStreams {
			break
		}
		n.workers.Go(func() {
			kind, ok := negotiate(s, protocolLink, protocolJoin)
			switch {
			case !ok || c.greeted.Swap(true):
				_ = s.Reset()
			case kind == protocolLink:
				n.answerLink(c, s)
			default:
				n.answerJoin(c, s)
			}
		})
	}
	c.hangUp()
	return nil
}

// serveMember serves an admitted peer's streams, starting with s if there is one.
func (n *Network) serveMember(c *conn, s network.MuxedStream) {
	l := c.link.Load()
	serve := func(s network.MuxedStream) {
		l.pay(streamPrice)
		kind, ok := negotiate(s, protocolOrders, protocolBulk, protocolGossip, protocolRelay, protocolRelayed, protocolPunch, protocolMirror, protocolWitness, protocolAddrs)
		switch {
		case !ok || l.await(n.ctx) != nil || l.conn != c:
			_ = s.Reset()
		case kind == protocolOrders:
			n.serveOrders(l, s)
		case kind == protocolBulk:
			n.serveBulk(l, s)
		case kind == protocolGossip:
			n.gossip.host.serve(l, s)
		case kind == protocolRelay:
			n.serveRelay(l, s)
		case kind == protocolRelayed:
			n.answer(n.secureInbound(newCircuit(l, s)))
		case kind == protocolPunch:
			n.followPunch(l, s)
		case kind == protocolMirror:
			n.serveMirror(l, s)
		case kind == protocolWitness:
			n.serveWitness(l, s)
		case kind == protocolAddrs:
			n.hearAddrs(l, s)
		}
	}
	for {
		if s != nil {
			next := s
			n.workers.Go(func() { serve(next) })
		}
		var err error
		if s, err = c.AcceptStream(); err != nil {
			return
		}
	}
}

// negotiate returns which of the kinds on offer the peer asks for.
func negotiate(s network.MuxedStream, offer ...protocol.ID) (protocol.ID, bool) {
	mux := multistream.NewMultistreamMuxer[protocol.ID]()
	for _, kind := range offer {
		mux.AddHandler(kind, nil)
	}
	kind, _, err := mux.Negotiate(s)
	return kind, err == nil
}
