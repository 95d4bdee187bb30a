package p2p

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

const (
	// gossipQueue sizes every queue that a message passes. Gossipsub's default
	// of 32 silently loses most of a burst.
	gossipQueue    = 4096
	gossipOverhead = 8 << 10 // room for the envelope and the topic
	// A message starts with random bytes, or saying the same thing twice would
	// be taken for a duplicate.
	saltSize = 8
	// Every node subscribes to presenceTopic, because gossipsub says nothing to a
	// new peer if it has no subscriptions, and attach waits for it to speak.
	presenceTopic = "presence"
)

// gossip runs one gossipsub topic for each group.
type gossip struct {
	n       *Network
	host    *gossipHost
	pubsub  *pubsub.PubSub
	steps   chan func() error
	authors authors

	// Only steps use these.
	topics map[overlay.Group]*pubsub.Topic
	joined map[overlay.Group]*pubsub.Subscription
}

// heard is what validation makes of a message.
type heard struct {
	author trust.Signer
	data   []byte
}

func startGossip(n *Network, log *slog.Logger) (*gossip, error) {
	g := &gossip{
		n:       n,
		authors: newAuthors(),
		steps:   make(chan func() error, 2*gossipQueue),
		topics:  map[overlay.Group]*pubsub.Topic{},
		joined:  map[overlay.Group]*pubsub.Subscription{},
	}
	var err error
	if g.host, err = newGossipHost(); err != nil {
		return nil, err
	}

	// A group's links are mostly a star, where any link left out of a mesh cuts a
	// node off, and a new link would wait a heartbeat to be grafted. So the mesh
	// is off: each message goes at once to every subscribed neighbour, and the
	// heartbeat has nothing to do but empty a cache.
	noMesh := func(pubsub.GossipSubFeature, protocol.ID) bool { return false }
	params := pubsub.DefaultGossipSubParams()
	params.HeartbeatInterval = 10 * time.Second
	params.HistoryLength, params.HistoryGossip = 1, 1

	g.pubsub, err = pubsub.NewGossipSub(n.ctx, g.host,
		pubsub.WithLogger(log),
		pubsub.WithGossipSubProtocols([]protocol.ID{protocolGossip}, noMesh),
		pubsub.WithGossipSubParams(params),
		pubsub.WithFloodPublish(true),
		// The envelope is signed; a second signature would add only cost.
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(messageID),
		pubsub.WithDefaultValidator(pubsub.ValidatorEx(g.validate), pubsub.WithValidatorInline(true)),
		pubsub.WithValidateWorkers(1), // keeps each author's order
		pubsub.WithValidateQueueSize(gossipQueue),
		pubsub.WithPeerOutboundQueueSize(gossipQueue),
		pubsub.WithMaxMessageSize(MaxGossip+gossipOverhead),
		pubsub.WithAppSpecificRpcInspector(g.host.notice),
	)
	if err != nil {
		return nil, err
	}
	presence, err := g.pubsub.Join(presenceTopic)
	if err != nil {
		return nil, err
	}
	if _, err := presence.Relay(); err != nil {
		return nil, err
	}
	n.workers.Go(g.run)
	return g, nil
}

// Join subscribes to a group's gossip. Like Leave and Publish it never blocks,
// and the three take effect in the order of their calls.
func (n *Network) Join(group overlay.Group) {
	n.gossip.enqueue(func() error { return n.gossip.join(group) })
}

// Leave ends a subscription.
func (n *Network) Leave(group overlay.Group) {
	n.gossip.enqueue(func() error {
		if sub := n.gossip.joined[group]; sub != nil {
			sub.Cancel()
			delete(n.gossip.joined, group)
		}
		return nil
	})
}

// Publish sends data to the nodes of a group that links between its nodes lead
// to. It does not dial. The caller must not change data afterwards.
func (n *Network) Publish(group overlay.Group, data []byte) {
	switch {
	case len(data) > MaxGossip:
		n.log.Error("dropped gossip that is over the limit", "group", group, "bytes", len(data), "limit", MaxGossip)
	case len(n.gossip.steps) >= gossipQueue: // the rest is kept for steps that must not be lost
		n.log.Warn("dropped gossip because too much is waiting", "group", group)
	default:
		n.gossip.enqueue(func() error { return n.gossip.publish(group, data) })
	}
}

func (g *gossip) enqueue(step func() error) {
	select {
	case g.steps <- step:
	default:
		if !g.n.isClosing() {
			g.n.log.Error("gossip is stuck, and a change of group was dropped; restart the node")
		}
	}
}

func (g *gossip) run() {
	for {
		select {
		case step := <-g.steps:
			if err := step(); err != nil && !g.n.isClosing() {
				g.n.log.Error("gossip failed", "error", err)
			}
		case <-g.n.ctx.Done():
			return
		}
	}
}

// attach lets gossip use a link, and waits until the peer's subscriptions are
// known. Without the wait, what is published just after linking would be lost.
func (g *gossip) attach(l *link) error {
	p := g.host.add(l)
	g.enqueue(func() error { return g.host.announce(p) }) // after any Join so far
	limit := time.NewTimer(handshakeTimeout)
	defer limit.Stop()
	for _, event := range []context.Context{p.opened, p.spoke} {
		select {
		case <-event.Done(): // also if the link breaks
		case <-limit.C:
			return errors.New("the peer did not say which groups it is in")
		}
	}
	return context.Cause(l.ctx)
}

func (g *gossip) topic(group overlay.Group) (*pubsub.Topic, error) {
	if t := g.topics[group]; t != nil {
		return t, nil
	}
	t, err := g.pubsub.Join("group " + string(group))
	if err == nil {
		g.topics[group] = t
	}
	return t, err
}

func (g *gossip) join(group overlay.Group) error {
	if g.joined[group] != nil {
		return nil
	}
	t, err := g.topic(group)
	if err != nil {
		return err
	}
	sub, err := t.Subscribe(pubsub.WithBufferSize(gossipQueue))
	if err != nil {
		return err
	}
	g.joined[group] = sub
	g.n.workers.Go(func() {
		for {
			m, err := sub.Next(g.n.ctx)
			if err != nil {
				return
			}
			if h, ok := m.ValidatorData.(heard); ok && !g.n.isClosing() {
				g.n.handler.Heard(h.author.ID, h.author.Role, group, h.data)
			}
		}
	})
	return nil
}

func (g *gossip) publish(group overlay.Group, data []byte) error {
	t, err := g.topic(group)
	if err != nil {
		return err
	}
	salted := append(binary.BigEndian.AppendUint64(nil, rand.Uint64()), data...)
	return t.Publish(g.n.ctx, g.n.identity.Sign(gossipDomain(t.String()), salted))
}

// validate checks the author of a message, whichever neighbour passed it on.
func (g *gossip) validate(_ context.Context, from peer.ID, m *pubsub.Message) pubsub.ValidationResult {
	if from == g.host.ID() {
		return pubsub.ValidationAccept
	}
	salted, author, err := g.n.identity.Verify(gossipDomain(m.GetTopic()), m.Data)
	if err != nil || len(salted) < saltSize || author.ID == g.n.identity.ID() {
		return pubsub.ValidationReject
	}
	if !g.authors.afford(author.ID, author.Role, len(m.Data), time.Now()) {
		g.n.refusals.Do(func() { g.n.log.Warn("dropped gossip, because its author sends too much", "author", author.ID) })
		return pubsub.ValidationIgnore
	}
	m.ValidatorData = heard{author, salted[saltSize:]}
	return pubsub.ValidationAccept
}

// gossipDomain keeps a message from being replayed in another group.
func gossipDomain(topic string) string { return "gossip " + topic }

// messageID covers the topic, so that a copy sent to the wrong one, and rejected
// there, does not make the real message look like a duplicate.
func messageID(m *pb.Message) string {
	sum := sha256.Sum256(m.Data)
	return string(sum[:]) + m.GetTopic()
}
