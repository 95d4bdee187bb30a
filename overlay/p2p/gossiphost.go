package p2p

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
)

// gossipHost is the libp2p host that gossipsub sees. Its peers are the admitted
// links, so gossipsub never meets an outsider and never dials. Each link has a
// name of its own, so the end of an old link cannot wipe the subscriptions that
// the same node has just announced on a new one.
//
// Here and below, the embedded interface is nil, and stands for the methods
// that gossipsub does not call.
type gossipHost struct {
	host.Host
	bus     event.Bus
	arrival event.Emitter
	handle  network.StreamHandler // set while gossipsub is made

	mu    sync.Mutex
	peers map[peer.ID]*gossipPeer
}

type gossipPeer struct {
	name      peer.ID
	link      *link
	announced bool     // guarded by the host's mu
	topics    []string // that it is subscribed to; only notice uses them
	// Done once gossipsub has a queue for the peer, and has read its subscriptions.
	opened, spoke         context.Context
	markOpened, markSpoke context.CancelFunc
}

var (
	errNoLink = errors.New("gossip uses only existing links")
	errTopics = fmt.Errorf("the peer is in over %d groups, or in one whose name has over %d bytes", maxTopics, maxTopicBytes)
)

func newGossipHost() (*gossipHost, error) {
	bus := eventbus.NewBus()
	arrival, err := bus.Emitter(new(event.EvtPeerProtocolsUpdated))
	return &gossipHost{bus: bus, arrival: arrival, peers: map[peer.ID]*gossipPeer{}}, err
}

func gossipName(l *link) peer.ID {
	return peer.ID(string(l.peer) + "/" + strconv.FormatUint(l.nonce, 36))
}

// add returns the peer that stands for l until it breaks.
func (h *gossipHost) add(l *link) *gossipPeer {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := gossipName(l)
	if p := h.peers[name]; p != nil {
		return p
	}
	p := &gossipPeer{name: name, link: l}
	p.opened, p.markOpened = context.WithCancel(l.ctx)
	p.spoke, p.markSpoke = context.WithCancel(l.ctx)
	h.peers[name] = p
	context.AfterFunc(l.ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.peers, name)
	})
	return p
}

func (h *gossipHost) find(name peer.ID) *gossipPeer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.peers[name]
}

// announce makes gossipsub open its stream to p.
func (h *gossipHost) announce(p *gossipPeer) error {
	h.mu.Lock()
	p.announced = true
	h.mu.Unlock()
	return h.arrival.Emit(event.EvtPeerProtocolsUpdated{Peer: p.name, Added: []protocol.ID{protocolGossip}})
}

// serve hands gossipsub the stream that a peer opened.
func (h *gossipHost) serve(l *link, s network.MuxedStream) { h.handle(gossipStream{s, h.add(l)}) }

// notice runs in gossipsub's own loop, just before it acts on what a peer sent.
// An error makes it pass over that.
func (h *gossipHost) notice(from peer.ID, rpc *pubsub.RPC) error {
	p := h.find(from)
	if p == nil { // a peer's last words outlast its link, but not its subscriptions
		rpc.Subscriptions = nil
		return nil
	}
	p.markSpoke()
	p.link.state.budget.owe(max(len(rpc.GetPublish()), 1) * messagePrice)
	for _, s := range rpc.GetSubscriptions() {
		p.topics = slices.DeleteFunc(p.topics, func(topic string) bool { return topic == s.GetTopicid() })
		if s.GetSubscribe() {
			p.topics = append(p.topics, s.GetTopicid())
		}
		if len(p.topics) > maxTopics || len(s.GetTopicid()) > maxTopicBytes {
			p.link.fail(errTopics)
			return errTopics
		}
	}
	return nil
}

func (h *gossipHost) ID() peer.ID                                  { return "self" }
func (h *gossipHost) EventBus() event.Bus                          { return h.bus }
func (h *gossipHost) ConnManager() connmgr.ConnManager             { return connmgr.NullConnMgr{} }
func (h *gossipHost) Network() network.Network                     { return gossipNetwork{host: h} }
func (h *gossipHost) Connect(context.Context, peer.AddrInfo) error { return errNoLink }

func (h *gossipHost) SetStreamHandler(_ protocol.ID, handle network.StreamHandler) { h.handle = handle }

func (h *gossipHost) NewStream(ctx context.Context, to peer.ID, _ ...protocol.ID) (network.Stream, error) {
	p := h.find(to)
	if p == nil {
		return nil, errNoLink
	}
	p.markOpened()
	s, err := p.link.conn.open(ctx, protocolGossip)
	if err != nil {
		p.link.fail(err)
		return nil, err
	}
	return gossipStream{s, p}, nil
}

type gossipNetwork struct {
	network.Network
	host *gossipHost
}

func (n gossipNetwork) ConnsToPeer(peer.ID) []network.Conn { return nil }

func (n gossipNetwork) Peers() []peer.ID {
	n.host.mu.Lock()
	defer n.host.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(n.host.peers)), func(name peer.ID) bool { return !n.host.peers[name].announced })
}

func (n gossipNetwork) Connectedness(name peer.ID) network.Connectedness {
	if p := n.host.find(name); p != nil && p.link.ctx.Err() == nil {
		return network.Connected
	}
	return network.NotConnected
}

type gossipStream struct {
	network.MuxedStream
	peer *gossipPeer
}

func (s gossipStream) Read(p []byte) (int, error) {
	return paidReader{s.MuxedStream, s.peer.link}.Read(p)
}

// Reset breaks the link, which must not live on deaf to gossip.
func (s gossipStream) Reset() error {
	s.peer.link.fail(errors.New("the gossip stream broke"))
	return s.MuxedStream.Reset()
}

func (s gossipStream) ID() string                    { return string(s.peer.name) }
func (s gossipStream) Conn() network.Conn            { return gossipConn{name: s.peer.name} }
func (s gossipStream) Protocol() protocol.ID         { return protocolGossip }
func (s gossipStream) SetProtocol(protocol.ID) error { return nil }
func (s gossipStream) Stat() network.Stats           { return network.Stats{} }
func (s gossipStream) Scope() network.StreamScope    { return &network.NullScope{} }

type gossipConn struct {
	network.Conn
	name peer.ID
}

func (c gossipConn) RemotePeer() peer.ID { return c.name }
