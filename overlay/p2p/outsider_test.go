package p2p

import (
	"encoding/binary"
	"errors"
	"io"
	"testing"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	blank "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// outsider is a plain libp2p host, connected to a node that has something to hide.
type outsider struct {
	host.Host
	t      *testing.T
	id     overlay.ID
	node   *testNode
	target peer.ID
}

func connectOutsider(t *testing.T, identity *trust.Identity, node *testNode) *outsider {
	self, store := must(peerID(identity.ID())), must(pstoremem.NewPeerstore())
	check(t, store.AddPrivKey(self, must(crypto.UnmarshalEd25519PrivateKey(identity.Key()))))
	s := must(swarm.NewSwarm(self, store, eventbus.NewBus()))
	t.Cleanup(func() { check(t, errors.Join(s.Close(), store.Close())) })
	check(t, s.AddTransport(must(tcp.NewTCPTransport(must(newUpgrader(identity)), nil, nil))))
	o := &outsider{blank.NewBlankHost(s), t, identity.ID(), node, must(peerID(node.id()))}
	s.SetStreamHandler(func(network.Stream) { t.Error("the node opened a stream to an outsider") })

	node.Join("/secret")
	check(t, o.Connect(t.Context(), peer.AddrInfo{ID: o.target, Addrs: []ma.Multiaddr{ma.StringCast(node.Addrs()[0])}}))
	node.Publish("/secret", []byte("news"))
	return o
}

func (o *outsider) open(kind protocol.ID) (network.Stream, error) {
	return o.NewStream(network.WithNoDial(o.t.Context(), "one connection"), o.target, kind)
}

// ask sends a greeting, and returns the refusal after checking that it has no body.
func (o *outsider) ask(kind protocol.ID, body []byte) error {
	s := must(o.open(kind))
	check(o.t, o.node.greet(s, verdictWelcome, body))
	_, refusal := readGreeting(io.LimitReader(s, 4+greetingHead), Version)
	if rest, _ := io.ReadAll(s); len(rest) > 0 {
		o.t.Errorf("an outsider was sent %q", rest)
	}
	return refusal
}

func (o *outsider) expectDisconnection() {
	o.node.waitFor("the outsider to be disconnected", func() bool { return o.Network().Connectedness(o.target) != network.Connected })
	o.node.expect(o.id)
}

func stranger(t *testing.T) *trust.Identity { return must(trust.Open(t.TempDir())) }

func TestOutsiderIsOfferedNothingAndDisconnected(t *testing.T) {
	t.Parallel()
	o := connectOutsider(t, stranger(t), founder(t))
	for _, kind := range []protocol.ID{protocolRelay, protocolGossip, protocolBulk, pubsub.GossipSubID_v11, "/ipfs/id/1.0.0"} {
		if _, err := o.open(kind); err == nil {
			t.Errorf("an outsider opened %s", kind)
		}
	}
	o.expectDisconnection()
}

func TestSilentOutsiderIsDisconnected(t *testing.T) {
	t.Parallel()
	connectOutsider(t, stranger(t), founder(t)).expectDisconnection()
}

func TestOutsidersHelloIsRefused(t *testing.T) {
	t.Parallel()
	node, foreign := founder(t), founder(t).identity
	for name, c := range map[string]struct {
		key        *trust.Identity
		membership []byte
	}{
		"no membership":         {stranger(t), nil},
		"another grid's":        {foreign, foreign.Membership()},
		"a copy of a real node": {stranger(t), enrol(node, overlay.RoleMember).Membership()},
	} {
		o := connectOutsider(t, c.key, node)
		if err := o.ask(protocolLink, hello{nonce: 1, membership: c.membership}.encode()); !errors.Is(err, trust.ErrNotMember) {
			t.Errorf("%s: got %v", name, err)
		}
		o.expectDisconnection()
	}
}

func TestMadeUpSecretIsRefused(t *testing.T) {
	t.Parallel()
	node := founder(t)
	node.invite(trust.Terms{})
	o := connectOutsider(t, stranger(t), node)
	if err := o.ask(protocolJoin, make([]byte, len(trust.Secret{}))); !errors.Is(err, trust.ErrUnknown) {
		t.Errorf("got %v", err)
	}
	o.expectDisconnection()
}

func TestOutsidersFramesMustBeTiny(t *testing.T) {
	t.Parallel()
	o := connectOutsider(t, stranger(t), founder(t))
	must(must(o.open(protocolLink)).Write(binary.BigEndian.AppendUint32(nil, maxGreeting+1)))
	o.node.expectLog("over the limit of 4096")
	o.expectDisconnection()
}

func TestGridsDoNotMix(t *testing.T) {
	a, b := founder(t), founder(t)
	a.Send(b.contact(), []byte("lost"))
	a.expect(b.id(), "unlinked")
	a.expectLog(trust.ErrNotMember.Error())
	b.expect(a.id())
}
