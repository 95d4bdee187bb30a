package p2p

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

const (
	maxStreams = 256 // that a peer may have open on one connection
	// headStart is how long a peer's first address is tried alone. It usually
	// works, which saves a TLS handshake on each of the others.
	headStart = 100 * time.Millisecond
)

// ErrUnreachable marks a failure that may pass, so that it is worth trying again.
var ErrUnreachable = errors.New("cannot reach the node")

func newTransport(identity *trust.Identity, shaper Shaper) (transport.Transport, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(identity.Key())
	if err != nil {
		return nil, err
	}
	muxer := *yamux.DefaultTransport
	muxer.MaxIncomingStreams = maxStreams
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &muxer}}
	security, err := tls.New(tls.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	up, err := upgrader.New([]sec.SecureTransport{security}, muxers, nil, nil, nil, upgrader.WithAcceptTimeout(handshakeTimeout))
	if err != nil {
		return nil, err
	}
	if shaper != nil {
		up = shapingUpgrader{up, identity.ID(), shaper}
	}
	// With port reuse, a second node on a taken port would silently get half its connections.
	return tcp.NewTCPTransport(up, nil, nil, tcp.DisableReuseport())
}

func (n *Network) listen(addr string) (transport.Listener, error) {
	parsed, err := parseAddr(addr)
	if err != nil {
		return nil, err
	}
	l, err := n.transport.Listen(parsed)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w; choose another address with --listen", addr, err)
	}
	return l, nil
}

// connect secures a connection to whichever of a peer's addresses answers first
// with the peer's key. Its errors wrap ErrUnreachable.
func (n *Network) connect(ctx context.Context, to overlay.Contact) (*conn, error) {
	id, err := peerID(to.ID)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnreachable, err)
	}
	addrs := to.Addrs[:min(len(to.Addrs), maxAddrs)]
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%w: no address is known", ErrUnreachable)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	firstTry, releaseOthers := context.WithTimeout(ctx, headStart)
	defer releaseOthers()

	type outcome struct {
		conn transport.CapableConn
		err  error
	}
	outcomes := make(chan outcome, len(addrs))
	for i, addr := range addrs {
		go func() {
			if i > 0 {
				<-firstTry.Done()
			}
			c, err := n.dial(ctx, addr, id)
			outcomes <- outcome{c, err}
		}()
	}
	var winner transport.CapableConn
	var failures []string
	for range addrs {
		switch o := <-outcomes; {
		case o.err != nil:
			failures = append(failures, o.err.Error())
			releaseOthers()
		case winner == nil:
			winner = o.conn
			cancel()
		default:
			_ = o.conn.Close()
		}
	}
	if winner == nil {
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, strings.Join(failures, "; "))
	}
	return n.newConn(winner, to.ID), nil
}

func (n *Network) dial(ctx context.Context, addr string, id peer.ID) (transport.CapableConn, error) {
	parsed, err := parseAddr(addr)
	if err != nil {
		return nil, err
	}
	c, err := n.transport.Dial(ctx, parsed, id)
	if errors.As(err, &sec.ErrPeerIDMismatch{}) {
		return nil, fmt.Errorf("%s: another node answers there", addr)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	return c, nil
}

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
