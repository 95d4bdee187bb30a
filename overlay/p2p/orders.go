package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Two nodes pool the grid's orders before a link between them carries anything, and then
// pass each other those that are new. A link lasts only while its peer's standing does.
// A node that is shut out is sent the order that says so, and none is taken from it.

// ordersTimeout is how long orders may take to cross a link.
const ordersTimeout = 30 * time.Second

var (
	errReassigned = errors.New("the peer's role has changed")
	errDismissed  = errors.New("the peer says that this node is no longer in the grid")
)

// poolOrders ends a handshake. It costs a one-way trip unless the two nodes' orders differ.
func (n *Network) poolOrders(c *conn, s io.ReadWriter, intro *introduction) error {
	book := n.identity.Book()
	ours := book.Sum()
	theirs := ours
	_, err := s.Write(ours[:])
	if err == nil {
		_, err = io.ReadFull(s, theirs[:])
	}
	if err != nil {
		return fmt.Errorf("%w: not confirmed: %v", ErrUnreachable, err)
	}
	if intro.pooled = book; ours != theirs {
		c.deadline.Reset(ordersTimeout)
		if err := n.swapOrders(s, book); err != nil {
			return err
		}
	}
	holder, err := n.identity.Check(intro.membership)
	intro.role = holder.Role
	return err
}

func (n *Network) swapOrders(s io.ReadWriter, book *trust.Book) error {
	sent := make(chan error, 1)
	n.workers.Go(func() { sent <- writeOrders(s, book.Since(nil)) })
	orders, err := readFrame(s, trust.MaxOrders)
	if err == nil {
		err = <-sent
	}
	if err != nil {
		return fmt.Errorf("%w: no orders: %v", ErrUnreachable, err)
	}
	return n.identity.Merge(orders)
}

func writeOrders(w io.Writer, orders []byte) error {
	_, err := w.Write(append(frameHeader(orders), orders...))
	return err
}

// hearOrders merges the orders that come next on a stream.
func (n *Network) hearOrders(s io.Reader) error {
	orders, err := readFrame(s, trust.MaxOrders)
	if err != nil {
		return err
	}
	return n.identity.Merge(orders)
}

// hearDismissal reads the order behind a refusal. The peer has shown no membership, so
// this is the only kind that it is heard on.
func (n *Network) hearDismissal(s io.Reader) error {
	proof, err := readFrame(s, trust.MaxOrders)
	if err != nil {
		return err
	}
	return n.identity.Heed(proof)
}

// followOrders holds a link to the orders, and passes on new ones, for as long as it lasts.
func (n *Network) followOrders(l *link) {
	for told := l.pooled; ; {
		select {
		case <-l.ctx.Done():
			return
		case <-told.Outdated():
		}
		book := n.identity.Book()
		// A peer that is cut off dials again, and learns why in the handshake.
		if holder, err := n.identity.Check(l.membership); err != nil {
			l.fail(err)
			return
		} else if holder.Role != l.role {
			l.fail(errReassigned)
			return
		}
		if news := book.Since(told); len(news) > 0 {
			n.workers.Go(func() {
				if err := l.tell(l.ctx, news); err != nil {
					l.fail(err)
				}
			})
		}
		told = book
	}
}

// tell returns once the peer has dealt with some orders, which it may do by hanging up.
func (l *link) tell(ctx context.Context, orders []byte) error {
	ctx, cancel := context.WithTimeout(ctx, ordersTimeout)
	defer cancel()
	s, err := l.conn.open(ctx, protocolOrders)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = s.Reset() })
	if err := writeOrders(s, orders); err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, s, 1)
	return ctx.Err()
}

func (n *Network) serveOrders(l *link, s network.MuxedStream) {
	if err := n.hearOrders(paidReader{s, l}); err != nil && l.ctx.Err() == nil {
		n.log.Warn("cannot take in a peer's orders", "peer", l.peer, "error", err)
		l.fail(err)
	}
	_ = s.Close()
}

// Invitation names the one that admitted a peer. It is empty if there is no link.
func (n *Network) Invitation(peer overlay.ID) string {
	var membership []byte
	n.mu.Lock()
	if p := n.peers[peer]; p != nil && p.link != nil {
		membership = p.link.membership
	}
	n.mu.Unlock()
	holder, _ := n.identity.Check(membership)
	return holder.Invitation
}

// Linked reports whether there is a link to a peer.
func (n *Network) Linked(peer overlay.ID) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.peers[peer] != nil && n.peers[peer].link.isUp()
}

// Tell gives orders to every peer that there is a link to, and returns how many took them.
func (n *Network) Tell(ctx context.Context, orders []byte) int {
	var told atomic.Int32
	var all sync.WaitGroup
	n.mu.Lock()
	for _, p := range n.peers {
		if l := p.link; l != nil && l.isUp() {
			all.Go(func() {
				if l.tell(ctx, orders) == nil {
					told.Add(1)
				}
			})
		}
	}
	n.mu.Unlock()
	all.Wait()
	return int(told.Load())
}
