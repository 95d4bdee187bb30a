// Package p2p carries bytes between the nodes of one grid: ordered frames and
// bulk streams between pairs, and gossip within groups. Nothing passes until a
// peer has shown a membership for the key that secures its connection.
//
// It drives libp2p's TLS, yamux and gossipsub directly, with no swarm between them.
// One connection then is exactly one link, and there is no dial back-off, connection
// trimming or per-address limit to work around. A connection is TCP, or a circuit
// through a member that has links to both ends.
//
// It may import overlay and overlay/trust, and nothing else of Grove.
package p2p

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/core/transport"
	"golang.org/x/time/rate"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Version is the protocol that this build speaks. Nodes link only if theirs are equal.
const Version = 1

// Limits on what a node sends and accepts.
const (
	MaxFrame  = 96 << 20
	MaxGossip = 1 << 20
)

const (
	dialTimeout      = 3 * time.Second // to a secured connection
	handshakeTimeout = 5 * time.Second // from there to a link
	flushTimeout     = time.Second
)

// Handler is told what happens on the network, from many goroutines. Linked,
// Received and Unlinked are called in order, one at a time, for any one peer.
// A call may use the Network, except to Close it, and may block, which slows
// the sender; but Close waits for it to return.
type Handler interface {
	// Linked precedes all that is received on a link. From here on, gossip
	// reaches the peer in the groups that it joined before the link was made.
	Linked(peer overlay.Contact, rtt time.Duration)
	// Unlinked says, once, that a link broke or could not be made. Frames sent
	// earlier may be lost. The next Send dials again.
	Unlinked(peer overlay.ID)
	// Received may keep frame.
	Received(from overlay.ID, role overlay.Role, frame []byte)
	// Heard names the message's author, who is never this node.
	Heard(from overlay.ID, role overlay.Role, group overlay.Group, data []byte)
	// Bulk serves a peer's OpenBulk. The stream is closed when it returns.
	Bulk(from overlay.ID, role overlay.Role, rw io.ReadWriteCloser)
}

// Config says how to start a Network.
type Config struct {
	Identity *trust.Identity
	Listen   []string     // TCP multiaddrs; with none, the node only dials
	Log      hclog.Logger // nil for none
	Handler  Handler
	Version  uint32 // zero for this build's Version
	Shaper   Shaper // nil for none

	Announce []string // direct addresses that lead here, such as a forwarded port
	MDNS     bool     // look for peers on the local network, and answer those that do
	PortMap  bool     // ask the router to forward a port
	// Moved, unless it is nil, is called from one goroutine when the node's addresses or its
	// being unreachable have changed, and when it has woken. Close waits for it to return.
	Moved func(addrs []string, unreachable bool)

	wallClock func() time.Time // tests set it
}

// Network is a node's links to its peers. It is safe for concurrent use.
type Network struct {
	identity *trust.Identity
	handler  Handler
	version  uint32
	log      hclog.Logger
	refusals rate.Sometimes // so that a peer that keeps trying cannot fill the log

	upgrader  transport.Upgrader
	shape     Shaper
	mdns      bool
	standing  standing
	listeners []*net.TCPListener
	strangers chan struct{} // one token for each inbound connection not yet admitted
	unsecured atomic.Int32
	dials     atomic.Int32
	gossip    *gossip

	ctx            context.Context // ends with the Network, and ends all that it started
	cancel         context.CancelFunc
	workers        sync.WaitGroup
	closing        chan struct{} // closed under mu
	circuitsClosed chan struct{} // follows closing: direct links may now end

	mu       sync.Mutex
	peers    map[overlay.ID]*peerState
	lastKept int             // how many peers forgetFormerPeers last left
	doors    map[string]door // by password
	circuits int             // that this node relays
}

// peerState outlives the links to a peer.
type peerState struct {
	addrs  []string // as the peer last gave them
	given  []string // as a caller did
	link   *link    // the latest, perhaps broken
	budget budget
}

// Listen starts a Network. A node that is in no grid yet can only Redeem; it
// takes part as soon as its Identity has a membership.
func Listen(cfg Config) (*Network, error) {
	if cfg.Log == nil {
		cfg.Log = hclog.NewNullLogger()
	}
	if cfg.Shaper == nil {
		cfg.Shaper = func(c net.Conn, _, _ overlay.ID) net.Conn { return c }
	}
	n := &Network{
		identity:       cfg.Identity,
		handler:        cfg.Handler,
		version:        cmp.Or(cfg.Version, Version),
		log:            cfg.Log,
		refusals:       rate.Sometimes{First: 8, Interval: 10 * time.Second},
		strangers:      make(chan struct{}, maxStrangers),
		closing:        make(chan struct{}),
		circuitsClosed: make(chan struct{}),
		shape:          cfg.Shaper,
		mdns:           cfg.MDNS,
		doors:          map[string]door{},
		peers:          map[overlay.ID]*peerState{},
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.start(cfg); err != nil {
		_ = n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Network) start(cfg Config) (err error) {
	libraryLog := routeLibraryLogs(n.log)
	if n.upgrader, err = newUpgrader(n.identity); err != nil {
		return fmt.Errorf("start the network: %w", err)
	}
	if n.gossip, err = startGossip(n, libraryLog); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	for _, addr := range cfg.Listen {
		l, err := n.listen(addr)
		if err != nil {
			return err
		}
		n.listeners = append(n.listeners, l)
	}
	if err := n.startWatch(cfg); err != nil {
		return err
	}
	for _, l := range n.listeners {
		n.workers.Go(func() { n.accept(l) })
	}
	return nil
}

// Send queues a frame, dialling first if need be, and never blocks. With no
// Addrs it uses those last known. Frames arrive in order until Unlinked. The
// caller must not change frame afterwards.
func (n *Network) Send(to overlay.Contact, frame []byte) {
	if l := n.linkTo(to); l != nil {
		if err := l.outbox.push(frame); err != nil {
			n.log.Warn("breaking a link", "peer", to.ID, "error", err)
			l.fail(err)
		}
	}
}

// Close gives queued frames a moment to arrive, then ends every link. The
// Handler hears nothing of that, and is not called once Close has returned.
func (n *Network) Close() error {
	n.mu.Lock()
	if n.isClosing() {
		n.mu.Unlock()
		return nil
	}
	close(n.closing)
	var links, circuits []*link
	for _, p := range n.peers {
		links = append(links, p.link)
		if p.link.isUp() && p.link.conn.circuit() != nil {
			circuits = append(circuits, p.link)
		}
	}
	n.mu.Unlock()

	for _, l := range n.listeners {
		_ = l.Close() // nothing is lost if it fails
	}
	limit := time.AfterFunc(flushTimeout, n.cancel)
	defer limit.Stop()
	half, cancel := context.WithTimeout(n.ctx, flushTimeout/2)
	defer cancel()
	for _, l := range circuits { // they need the links to their relays
		select {
		case <-l.ctx.Done():
		case <-half.Done():
		}
	}
	close(n.circuitsClosed)
	for _, l := range links {
		<-l.ctx.Done()
	}
	n.cancel()
	n.workers.Wait()
	return nil
}

func (n *Network) isClosing() bool {
	select {
	case <-n.closing:
		return true
	default:
		return false
	}
}
