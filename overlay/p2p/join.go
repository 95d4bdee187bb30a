package p2p

import (
	"context"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Redeem makes one try at trading a token for a membership, and returns the
// inviter, a first contact in the grid. In the token's grid already, it succeeds
// at once, and the inviter may be this very node.
//
// Only ErrUnreachable is worth another try. Final refusals are trust's token
// errors and *VersionError.
func (n *Network) Redeem(ctx context.Context, token string) (inviter overlay.Contact, err error) {
	t, err := trust.ParseToken(token)
	if err != nil {
		return overlay.Contact{}, err
	}
	joined, err := n.identity.Joined(t)
	if err != nil {
		return overlay.Contact{}, err
	}
	if joined {
		return t.Inviter, nil
	}
	granted, err := n.askToJoin(ctx, t)
	switch {
	case errors.Is(err, trust.ErrUsed), errors.Is(err, trust.ErrExpired), errors.Is(err, trust.ErrUnknown), errors.Is(err, trust.ErrWithdrawn):
		return overlay.Contact{}, fmt.Errorf("%w: ask an admin to run `grove invite` for a new token", err)
	case err != nil:
		return overlay.Contact{}, fmt.Errorf("ask the inviter for a membership: %w", err)
	}
	if err := n.identity.Accept(t, granted); err != nil {
		return overlay.Contact{}, err
	}
	return t.Inviter, nil
}

// askToJoin shows the secret only to the holder of the inviter's key.
func (n *Network) askToJoin(ctx context.Context, t trust.Token) ([]byte, error) {
	c, err := n.connect(ctx, t.Inviter)
	if err != nil {
		return nil, err
	}
	defer c.hangUp()
	defer context.AfterFunc(ctx, c.hangUp)()
	s, err := c.open(ctx, protocolJoin)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnreachable, err)
	}
	if err := n.greet(s, verdictWelcome, t.Secret[:]); err != nil {
		return nil, err
	}
	return readGreeting(s, n.version)
}

func (n *Network) answerJoin(c *conn, s network.MuxedStream) {
	granted, err := n.grant(c, s)
	if err != nil {
		n.refuse(c, s, err)
		return
	}
	n.log.Info("granted a membership", "peer", c.peer, "address", c.RemoteMultiaddr().String())
	n.sayLast(c, s, verdictWelcome, granted)
}

func (n *Network) grant(c *conn, s network.MuxedStream) ([]byte, error) {
	secret, err := readGreeting(s, n.version)
	if err != nil {
		return nil, err
	}
	if len(secret) != len(trust.Secret{}) {
		return nil, errBadGreeting
	}
	return n.identity.Grant(trust.Secret(secret), c.peer)
}
