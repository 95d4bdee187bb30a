package node

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/p2p"
	"github.com/grovegrid/grove/overlay/trust"
)

// ErrNoGrid keeps a fleet of services whose token is missing from becoming as many grids.
var ErrNoGrid = api.Errorf(api.Invalid, "this node is in no grid, and a service creates one only when told to: give --create on the first machine, "+
	"and on the others --join with a token from `grove invite`")

// parseToken returns nil if there is no token.
func parseToken(text string) (*trust.Token, error) {
	if text == "" {
		return nil, nil
	}
	token, err := trust.ParseToken(text)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot join: %v", err)
	}
	return &token, nil
}

// enterGrid creates, joins or returns to a grid, and returns the peers to dial.
// A background node whose home is in no grid stays off the network.
func (n *node) enterGrid(token *trust.Token, profile *ledger.Profile, peers []overlay.Contact) ([]overlay.Contact, error) {
	member := n.identity.InGrid()
	if !member {
		if n.Background {
			return nil, nil
		}
		if token == nil && n.Service && !n.Settings.Create {
			return nil, ErrNoGrid
		}
		peers = nil // at most the inviter of a join that failed
	}
	if token != nil {
		if _, err := n.identity.Joined(*token); err != nil {
			return nil, api.Errorf(api.Invalid, "cannot join: %v; to be in both grids, give the second node another --home", err)
		}
	}
	// Listening comes first so that a bad address does not leave a new grid behind.
	if err := n.listen(profile); err != nil {
		return nil, err
	}
	if token != nil && token.Inviter.ID != n.self.ID {
		peers = withPeer(peers, token.Inviter)
	}
	// The inviter is on disk before the membership is, so that no crash leaves a
	// member that knows nobody.
	if err := n.keepPeers(peers); err != nil || member {
		return peers, err
	}
	if token == nil {
		n.info.Created = true
		return nil, n.identity.CreateGrid()
	}
	inviter, err := n.redeem(*token)
	if err != nil {
		return nil, err
	}
	n.info.Joined, peers = true, withPeer(peers, inviter)
	return peers, n.keepPeers(peers)
}

// withPeer puts peer first, keeping the addresses that were known for it.
func withPeer(peers []overlay.Contact, peer overlay.Contact) []overlay.Contact {
	merged := []overlay.Contact{{ID: peer.ID, Addrs: slices.Clone(peer.Addrs)}}
	for _, known := range peers {
		if known.ID != peer.ID {
			merged = append(merged, known)
			continue
		}
		for _, addr := range known.Addrs {
			if !slices.Contains(merged[0].Addrs, addr) {
				merged[0].Addrs = append(merged[0].Addrs, addr)
			}
		}
	}
	return merged
}

func (n *node) keepPeers(peers []overlay.Contact) error {
	n.ledger.Apply([]core.Write{core.PutPeers{Peers: peers}}, 0)
	return n.ledger.Sync(n.ctx)
}

// listen opens the network on the ports of the last start, if they are free.
func (n *node) listen(profile *ledger.Profile) error {
	asked := profile.Listen
	if len(asked) == 0 {
		asked = []string{defaultListen}
	}
	for _, addr := range asked {
		if err := p2p.CheckAddr(addr); err != nil {
			return api.Errorf(api.Invalid, "%v", err)
		}
	}
	kept := keepPorts(asked, profile.Bound)
	if err := p2p.CheckAnnounce(profile.Announce); err != nil {
		return api.Errorf(api.Invalid, "--announce: %v", err)
	}
	cfg := p2p.Config{
		Identity: n.identity, Listen: kept, Log: n.Log.Named("p2p"), Handler: peerHandler{n}, Shaper: n.Shaper,
		Announce: profile.Announce, MDNS: n.Settings.MDNS, PortMap: n.Settings.PortMap, Moved: n.moved,
	}
	network, err := p2p.Listen(cfg)
	if err != nil && !slices.Equal(kept, asked) {
		cfg.Listen = asked
		if network, err = p2p.Listen(cfg); err == nil {
			n.Log.Warn("the port of the last start is taken, so this node has another; invitations from before now lead nowhere",
				"was", kept, "now", network.ListenAddrs())
		}
	}
	if err != nil {
		return err
	}
	n.network, n.self.Addrs, profile.Bound = network, network.Addrs(), network.ListenAddrs()
	return nil
}

// redeem keeps trying until the inviter has said yes or no.
func (n *node) redeem(token trust.Token) (overlay.Contact, error) {
	const tryTimeout, longestWait, warnEvery = 20 * time.Second, 4 * time.Second, time.Minute
	var warned time.Time
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, longestWait) {
		ctx, cancel := context.WithTimeout(n.ctx, tryTimeout)
		inviter, err := n.network.Redeem(ctx, n.Settings.Join)
		timedOut := ctx.Err() != nil
		cancel()
		switch {
		case err == nil:
			return inviter, nil
		case n.ctx.Err() != nil:
			return inviter, n.ctx.Err()
		case !timedOut && !errors.Is(err, p2p.ErrUnreachable):
			return inviter, api.Errorf(api.Refused, "cannot join: %v", err)
		case time.Since(warned) > warnEvery:
			warned = time.Now()
			n.Log.Warn("cannot reach the inviter; trying until it answers. Behind a router, it needs --announce or --port-map before it invites", "addresses", token.Inviter.Addrs, "error", err)
		}
		select {
		case <-n.ctx.Done():
			return inviter, n.ctx.Err()
		case <-time.After(wait/2 + rand.N(wait/2)):
		}
	}
}
