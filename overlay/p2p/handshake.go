package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// A link's handshake is the dialler's hello, the answerer's hello, then the sum of its
// orders from each, to confirm. If both nodes dial at once, both connections are attempts
// at the same link, and the node with the lower ID confirms only the first.
// Frames wait for that, so none is lost with the other. A hello's nonce tells
// such an attempt from a new link, made by a peer that has lost the old one.

var errCrossed = fmt.Errorf("%w: another connection carries the link", ErrUnreachable)

// introduction is a checked hello.
type introduction struct {
	hello
	role   overlay.Role
	pooled *trust.Book // the orders that the peer has been given
}

func (n *Network) dialLink(l *link, to overlay.Contact) error {
	if !n.identity.InGrid() {
		return errors.New("this node is in no grid")
	}
	if to.ID == n.identity.ID() {
		return errors.New("a node cannot link to itself")
	}
	defer n.dials.Add(-1)
	if n.dials.Add(1) > maxDials {
		return fmt.Errorf("%w: %d other nodes are being dialled", ErrUnreachable, maxDials)
	}
	c, err := n.connect(l.ctx, to)
	if err != nil {
		return err
	}
	return n.attempt(l, c, func() error {
		s, err := c.open(l.ctx, protocolLink)
		if err != nil {
			return fmt.Errorf("%w: %v", ErrUnreachable, err)
		}
		sent, err := n.sayHello(l, s)
		if err != nil {
			return err
		}
		intro, err := n.hearHello(c, s, true)
		if err != nil {
			return err
		}
		rtt := time.Since(sent)
		if !n.recognize(l, intro.nonce) {
			return errCrossed
		}
		c.link.Store(l)
		if err := n.confirm(l, c, s, &intro); err != nil {
			return err
		}
		n.workers.Go(func() { n.serveMember(c, nil) })
		return n.establish(l, c, s, intro, rtt)
	})
}

func (n *Network) answerLink(c *conn, s network.MuxedStream) {
	intro, err := n.hearHello(c, s, false)
	if err != nil {
		n.refuse(c, s, err)
		return
	}
	l := n.linkFrom(c.peer, intro.nonce)
	if l == nil {
		c.hangUp()
		return
	}
	c.link.Store(l)
	n.endAttempt(l, n.attempt(l, c, func() error {
		sent, err := n.sayHello(l, s)
		if err != nil {
			return err
		}
		if err := n.confirm(l, c, s, &intro); err != nil {
			return err
		}
		return n.establish(l, c, s, intro, time.Since(sent))
	}))
}

// attempt runs a handshake on c, which lives no longer than l.
func (n *Network) attempt(l *link, c *conn, handshake func() error) error {
	context.AfterFunc(l.ctx, c.hangUp)
	err := handshake()
	if err != nil {
		n.logFailure(c, err)
		c.hangUp()
	}
	return err
}

func (n *Network) sayHello(l *link, s io.Writer) (sent time.Time, err error) {
	addrs := n.Addrs()
	l.told.CompareAndSwap(nil, &addrs)
	body := hello{l.nonce, n.identity.Membership(), addrs}.encode()
	sent = time.Now()
	return sent, n.greet(s, verdictWelcome, body)
}

func (n *Network) hearHello(c *conn, s io.Reader, dialled bool) (introduction, error) {
	body, err := readGreeting(s, n.version)
	if errors.Is(err, errDismissed) && dialled {
		err = errors.Join(err, n.hearDismissal(s))
	}
	if err != nil {
		return introduction{}, err
	}
	h, err := parseHello(body)
	if err != nil {
		return introduction{}, err
	}
	holder, err := n.identity.Check(h.membership)
	if err != nil && holder.ID == "" {
		return introduction{}, err
	}
	if holder.ID != c.peer || holder.ID == n.identity.ID() {
		return introduction{}, fmt.Errorf("%w: the membership is another node's", trust.ErrNotMember)
	}
	return introduction{hello: h, role: holder.Role}, err
}

func (n *Network) confirm(l *link, c *conn, s io.ReadWriter, intro *introduction) error {
	if n.identity.ID() < l.peer && l.chosen.Swap(true) {
		return errCrossed
	}
	return n.poolOrders(c, s, intro)
}

func (n *Network) establish(l *link, c *conn, s network.MuxedStream, intro introduction, rtt time.Duration) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.conn != nil {
		return errCrossed
	}
	c.deadline.Stop()
	l.conn, l.stream, l.role, l.addrs, l.rtt = c, s, intro.role, c.withWorked(intro.addrs), rtt
	l.state.addrs = slices.Clone(l.addrs)
	l.state.budget.SetLimit(rateOf(l.role))
	l.membership, l.pooled = intro.membership, intro.pooled
	close(l.established)
	return nil
}
