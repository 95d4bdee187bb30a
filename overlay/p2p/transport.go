package p2p

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-reuseport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

const (
	maxStreams  = 256 // that a peer may have open on one connection
	noKeepAlive = -1  // of TCP's: yamux sends its own
	// Yamux times round trips only to size its windows. Keep-alives are apart from these.
	timeTripEvery = 5 * time.Minute
)

// A Shaper returns what to use in place of a connection that a node has just
// made, before any of a link's bytes have passed. Only the dialler knows both ends so early.
type Shaper func(c net.Conn, from, to overlay.ID) net.Conn

func newUpgrader(identity *trust.Identity) (transport.Upgrader, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(identity.Key())
	if err != nil {
		return nil, err
	}
	muxer := *yamux.DefaultTransport
	muxer.MaxIncomingStreams, muxer.MeasureRTTInterval = maxStreams, timeTripEvery
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &muxer}}
	security, err := tls.New(tls.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	return upgrader.New([]sec.SecureTransport{security}, muxers, nil, nil, nil)
}

// secure runs TLS and yamux on raw, as the dialler of to or, if that is empty, as
// the side that answers. It closes raw if it fails.
func (n *Network) secure(ctx context.Context, raw net.Conn, to peer.ID) (*conn, error) {
	direction := network.DirInbound
	if to != "" {
		direction = network.DirOutbound
	}
	secured, err := n.upgrader.Upgrade(ctx, nil, addressedConn{raw}, direction, to, &network.NullScope{})
	if errors.As(err, &sec.ErrPeerIDMismatch{}) {
		return nil, errors.New("another node answers there")
	}
	if err != nil {
		return nil, err
	}
	id, ok := nodeID(secured.RemotePublicKey())
	if !ok {
		_ = secured.Close()
		return nil, errors.New("the peer's key is not a node's")
	}
	return n.newConn(secured, raw, id, to != ""), nil
}

// addressedConn is a connection as libp2p wants it.
type addressedConn struct{ net.Conn }

func (c addressedConn) LocalMultiaddr() ma.Multiaddr  { return multiaddr(c.LocalAddr()) }
func (c addressedConn) RemoteMultiaddr() ma.Multiaddr { return multiaddr(c.RemoteAddr()) }

func (n *Network) listen(addr string) (*net.TCPListener, error) {
	parsed, err := parseAddr(addr)
	if err != nil {
		return nil, err
	}
	family, hostPort, err := manet.DialArgs(parsed)
	if err != nil {
		return nil, err
	}
	l, err := (&net.ListenConfig{KeepAlive: noKeepAlive}).Listen(n.ctx, family, hostPort)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w; choose another address with --listen", addr, err)
	}
	// Punching dials from this port. It is shared only once it is bound, or a second
	// node on a taken port would silently get half its connections.
	listener := l.(*net.TCPListener)
	socket, err := listener.SyscallConn()
	if err == nil {
		err = reuseport.Control(family, hostPort, socket)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("share the port of %s: %w", addr, err), l.Close())
	}
	return listener, nil
}

func (n *Network) accept(l *net.TCPListener) {
	for {
		raw, err := l.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as having too many files open, which passes
			n.refusals.Do(func() { n.log.Warn("cannot accept a connection", "address", l.Addr(), "error", err) })
			pause(n.ctx, 100*time.Millisecond)
			continue
		}
		resetOnClose(raw)
		if n.unsecured.Add(1) > maxUnsecured { // or strangers could take every descriptor
			n.unsecured.Add(-1)
			n.refusals.Do(func() {
				n.log.Warn("refusing connections, because too many are in their handshake", "limit", maxUnsecured)
			})
			_ = raw.Close()
			continue
		}
		n.workers.Go(func() {
			c := n.sort(raw)
			n.unsecured.Add(-1)
			n.answer(c)
		})
	}
}

// dialTCP connects to a direct address, from the given one unless that is nil.
func dialTCP(ctx context.Context, addr string, from net.Addr) (net.Conn, error) {
	parsed, err := parseDirect(addr)
	if err != nil {
		return nil, err
	}
	family, hostPort, err := manet.DialArgs(parsed)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{KeepAlive: noKeepAlive}
	if from != nil {
		dialer.LocalAddr, dialer.Control = from, reuseport.Control
	}
	raw, err := dialer.DialContext(ctx, family, hostPort)
	if err != nil {
		return nil, err
	}
	resetOnClose(raw.(*net.TCPConn))
	return raw, nil
}

// resetOnClose spares a connection TIME-WAIT, so that its ports can meet again at once.
func resetOnClose(c *net.TCPConn) { _ = c.SetLinger(0) } // fails only if it is closed

func peerID(id overlay.ID) (peer.ID, error) {
	raw, err := trust.KeyOf(id)
	if err != nil {
		return "", err
	}
	key, err := crypto.UnmarshalEd25519PublicKey(raw)
	if err != nil {
		return "", err
	}
	return peer.IDFromPublicKey(key)
}

// nodeID names the holder of key, if that is a kind of key that nodes have.
func nodeID(key crypto.PubKey) (overlay.ID, bool) {
	raw, err := key.Raw()
	return trust.IDOf(raw), err == nil && key.Type() == crypto.Ed25519
}
