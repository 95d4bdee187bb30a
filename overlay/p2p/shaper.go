package p2p

import (
	"context"
	"net"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/grovegrid/grove/overlay"
)

// A Shaper returns what to use in place of a connection that a node has just
// dialled, before any byte has passed. Only the dialler knows both ends so early.
type Shaper func(c net.Conn, from, to overlay.ID) net.Conn

// shapingUpgrader sees dialled connections only: a listener calls the embedded Upgrader.
type shapingUpgrader struct {
	transport.Upgrader
	self  overlay.ID
	shape Shaper
}

func (u shapingUpgrader) Upgrade(ctx context.Context, t transport.Transport, c manet.Conn, dir network.Direction, to peer.ID, scope network.ConnManagementScope) (transport.CapableConn, error) {
	if key, err := to.ExtractPublicKey(); err == nil {
		id, _ := nodeID(key) // the dialled ID was made from a node's key
		c = shapedConn{u.shape(c, u.self, id), c}
	}
	return u.Upgrader.Upgrade(ctx, t, c, dir, to, scope)
}

type shapedConn struct {
	net.Conn
	raw manet.Conn
}

func (c shapedConn) LocalMultiaddr() ma.Multiaddr  { return c.raw.LocalMultiaddr() }
func (c shapedConn) RemoteMultiaddr() ma.Multiaddr { return c.raw.RemoteMultiaddr() }
