package p2p

import (
	"bufio"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// link is one spell of contact with a peer, from the first attempt to Unlinked.
type link struct {
	peer   overlay.ID
	state  *peerState
	nonce  uint64 // never zero
	outbox *outbox
	ctx    context.Context // ends when the link breaks
	fail   context.CancelCauseFunc
	ended  chan struct{} // closed after the link's last call to the Handler
	known  atomic.Bool   // the Handler has asked for it or heard of it, so is owed an Unlinked
	chosen atomic.Bool   // this node has confirmed an attempt

	told   atomic.Pointer[[]string] // this node's addresses, as its first hello gave them
	busy   sync.Mutex               // held while this node dials at the peer's request
	mirror mirror

	// Guarded by the Network's mu.
	circuits  int    // that this node relays from or to the peer
	peerNonce uint64 // zero until the peer's hello
	attempts  int    // handshakes that have not failed

	// Set before established is closed.
	established chan struct{}
	conn        *conn
	stream      network.MuxedStream
	membership  []byte
	pooled      *trust.Book
	role        overlay.Role
	addrs       []string
	rtt         time.Duration
}

// linkTo returns the link to a peer, dialling if there is none; nil once closing.
func (n *Network) linkTo(to overlay.Contact) *link { return n.linkFor(to, true) }

// linkFor is linkTo, for the Handler or for the Network's own needs.
func (n *Network) linkFor(to overlay.Contact, handler bool) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isClosing() {
		return nil
	}
	p, isNew := n.liveLink(to.ID)
	l := p.link
	if handler {
		l.known.Store(true)
	}
	if len(to.Addrs) > 0 && (handler || len(p.given) == 0) && !slices.Equal(p.given, to.Addrs) {
		p.given = slices.Clone(to.Addrs)
	}
	if isNew {
		l.attempts++
		to.Addrs = slices.Concat(to.Addrs, p.addrs, p.given) // any of them may be out of date
		n.workers.Go(func() { n.endAttempt(l, n.dialLink(l, to)) })
	}
	return l
}

// linkFrom counts a peer's hello as an attempt at a link, and returns that link;
// nil once closing.
func (n *Network) linkFrom(peer overlay.ID, nonce uint64) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isClosing() {
		return nil
	}
	if p := n.peers[peer]; p != nil && p.link.peerNonce != 0 && p.link.peerNonce != nonce {
		p.link.fail(errors.New("the peer has dialled anew"))
	}
	p, _ := n.liveLink(peer)
	p.link.peerNonce = nonce
	p.link.attempts++
	return p.link
}

// recognize reports whether an answer comes from the same far end as any hello
// that l has had before.
func (n *Network) recognize(l *link, nonce uint64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.peerNonce == 0 {
		l.peerNonce = nonce
	}
	return l.peerNonce == nonce
}

// endAttempt breaks a link whose last attempt has failed.
func (n *Network) endAttempt(l *link, err error) {
	if err == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.attempts--; l.attempts == 0 {
		l.fail(err)
	}
}

// liveLink returns a peer's state with an unbroken link in it. It needs n.mu.
func (n *Network) liveLink(peer overlay.ID) (p *peerState, isNew bool) {
	p = n.peers[peer]
	var previous chan struct{}
	switch {
	case p == nil:
		n.forgetFormerPeers()
		p = &peerState{budget: newBudget()}
		n.peers[peer] = p
	case p.link.ctx.Err() == nil:
		return p, false
	default:
		previous = p.link.ended
	}
	l := &link{
		peer:        peer,
		state:       p,
		nonce:       rand.Uint64() | 1,
		outbox:      newOutbox(),
		ended:       make(chan struct{}),
		established: make(chan struct{}),
	}
	l.ctx, l.fail = context.WithCancelCause(n.ctx)
	p.link = l
	n.workers.Go(func() { n.run(l, previous) })
	return p, true
}

// isUp needs the Network's mu.
func (l *link) isUp() bool { return l.conn != nil && l.ctx.Err() == nil }

// await waits until the link's handshake is done.
func (l *link) await(ctx context.Context) error {
	select {
	case <-l.established:
		return nil
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run makes all of a link's calls to the Handler, after those of the previous link.
func (n *Network) run(l *link, previous <-chan struct{}) {
	defer close(l.ended)
	err := l.await(n.ctx)
	if err == nil {
		n.workers.Go(func() {
			finish := n.circuitsClosed
			if l.conn.circuit() != nil {
				finish = n.closing
			}
			if err := l.outbox.drain(l.ctx, l.stream, finish); err != nil {
				l.fail(err)
			}
		})
		n.tend(l)
		n.workers.Go(func() { n.followOrders(l) })
		err = n.gossip.attach(l)
	}
	if previous != nil {
		<-previous
	}
	if err == nil {
		err = n.receive(l)
	}
	l.fail(err)
	l.outbox.discard()
	n.log.Debug("unlinked", "peer", l.peer, "cause", context.Cause(l.ctx))
	if l.known.Load() && !n.isClosing() {
		n.handler.Unlinked(l.peer)
	}
}

func (n *Network) receive(l *link) error {
	n.log.Debug("linked", "peer", l.peer, "role", l.role, "kind", l.conn.kind(), "rtt", l.rtt)
	l.known.Store(true)
	if !n.isClosing() {
		n.handler.Linked(overlay.Contact{ID: l.peer, Addrs: l.addrs}, l.rtt)
	}
	r := bufio.NewReaderSize(l.stream, bufferSize)
	for {
		frame, err := readFrame(r, MaxFrame)
		if err != nil {
			return err
		}
		l.pay(len(frame) + messagePrice)
		if !n.isClosing() {
			n.handler.Received(l.peer, l.role, frame)
		}
	}
}
