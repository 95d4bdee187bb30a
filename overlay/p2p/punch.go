package p2p

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// To take a relayed link direct, its two ends swap passwords and addresses, and at
// the same moment each dials the other's from its listening port. A NAT takes the
// packet that comes in for the answer to the one that went out. If one end accepts
// connections, the other's dial simply arrives. The node that dialled the link leads.
const (
	punchTime    = 4 * time.Second
	punchRedial  = 250 * time.Millisecond // after a NAT has refused a packet that came too soon
	firstRepunch = 10 * time.Second
	lastRepunch  = time.Hour
	mirrorTime   = 20 * time.Second
)

// punchUntilDirect tries at once, and then ever more rarely.
func (n *Network) punchUntilDirect(l *link) {
	for wait := firstRepunch; l.conn.kind() == Relayed; wait = min(4*wait, lastRepunch) {
		if err := n.leadPunch(l); err != nil {
			n.log.Debug("the link stays relayed", "peer", l.peer, "error", err)
		}
		if !pause(l.ctx, wait) {
			return
		}
	}
}

// leadPunch tells the follower when to dial, and which connection to move to.
func (n *Network) leadPunch(l *link) error {
	ctx, cancel := context.WithTimeout(l.ctx, 2*dialTimeout+punchTime)
	defer cancel()
	c := l.conn.circuit()
	password, knocks := n.expectKnocks(ctx)
	s, theirs, _, err := l.ask(ctx, protocolPunch, 1, append([]string{password}, n.punchAddrs(ctx, c.relay)...)...)
	if err != nil {
		return err
	}
	if err := say(s); err != nil {
		return err
	}
	pause(ctx, l.rtt/2)
	return n.meet(ctx, password, knocks, theirs, func(raw net.Conn) func() error {
		return func() error {
			shaped := n.shape(raw, n.identity.ID(), l.peer)
			c.prepare(shaped)
			_, err := shaped.Write([]byte{1})
			return err
		}
	})
}

func (n *Network) followPunch(l *link, s network.MuxedStream) {
	ctx, cancel := within(l.ctx, 2*dialTimeout+punchTime, bulkStream{s})
	defer cancel()
	if l.conn.kind() != Relayed || l.conn.dialled || !l.busy.TryLock() {
		return
	}
	defer l.busy.Unlock()
	c := l.conn.circuit()
	password, knocks := n.expectKnocks(ctx)
	theirs, err := hear(s, 1)
	if err != nil || say(s, append([]string{password}, n.punchAddrs(ctx, c.relay)...)...) != nil {
		return
	}
	if _, err := hear(s, 0); err != nil {
		return
	}
	_ = n.meet(ctx, password, knocks, theirs, func(raw net.Conn) func() error { // the leader logs a failure
		if _, err := io.ReadFull(raw, make([]byte, 1)); err != nil {
			return nil
		}
		return func() error {
			c.prepare(raw)
			c.move()
			return nil
		}
	})
}

// meet dials the addresses that follow the peer's password in theirs, and takes the
// peer's knocks. It offers each connection on which both passwords have passed to
// choose, and runs the first action that this returns. The others are closed.
func (n *Network) meet(ctx context.Context, password string, knocks <-chan net.Conn, theirs []string, choose func(net.Conn) func() error) error {
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithTimeout(ctx, punchTime)
	defer cancel()
	chosen := make(chan func() error)
	try := func(raw net.Conn, heard bool) {
		keep := closeWith(ctx, raw)
		if knock(raw, theirs[0]) != nil {
			return
		}
		if !heard {
			if said, _, err := hearKnock(raw); err != nil || said != password {
				return
			}
		}
		if action := choose(raw); action != nil {
			select {
			case chosen <- func() error {
				if !keep() {
					return ctx.Err()
				}
				return action()
			}:
			case <-ctx.Done():
			}
		}
	}
	addrs, _ := splitAddrs(theirs[1:])
	for k, addr := range addrs {
		tries.Go(func() {
			for again := true; again; again = k == 0 && pause(ctx, punchRedial) {
				if raw, err := dialTCP(ctx, addr, n.portFor(addr)); err == nil {
					try(raw, false)
					return
				}
			}
		})
	}
	for {
		select {
		case raw := <-knocks:
			tries.Go(func() { try(raw, true) })
		case action := <-chosen:
			return action()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// punchAddrs returns this node's direct addresses, after its listening port as the relay sees it.
func (n *Network) punchAddrs(ctx context.Context, relay *link) []string {
	addrs := n.DirectAddrs()
	if seen := n.lookInMirror(ctx, relay); seen != "" {
		return putFirst(addrs, seen)
	}
	return addrs
}

// portFor returns the listening address to dial addr from; nil if none suits.
func (n *Network) portFor(addr string) net.Addr {
	to, ok := ipOf(addr)
	k := slices.IndexFunc(n.listeners, func(l *net.TCPListener) bool {
		from := addrPort(l.Addr()).Addr()
		return ok && from.Is4() == to.Is4() && (from.IsUnspecified() || from.IsLoopback() == to.IsLoopback())
	})
	if k < 0 {
		return nil
	}
	return n.listeners[k].Addr()
}

// mirror is where a relay sees a connection from this node's listening port come from.
// That connection stays open for as long as the answer is used, so the NAT keeps its port.
type mirror struct {
	mu   sync.Mutex
	seen string
	held context.Context
}

func (n *Network) lookInMirror(ctx context.Context, relay *link) string {
	m := &relay.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held != nil && m.held.Err() == nil {
		return m.seen
	}
	addr, _ := splitAddrs(n.addrsOf(relay))
	if len(addr) == 0 || n.portFor(addr[0]) == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	s, password, _, err := relay.ask(ctx, protocolMirror, 1)
	if err != nil {
		return ""
	}
	held, release := context.WithTimeout(relay.ctx, mirrorTime)
	n.workers.Go(func() {
		defer release()
		if knockAndWait(held, addr[0], n.portFor(addr[0]), password[0]) != nil {
			cancel()
		}
	})
	seen, err := hear(s, 1)
	if err != nil {
		release()
		return ""
	}
	m.seen, m.held = seen[0], held
	return m.seen
}

func (n *Network) serveMirror(l *link, s network.MuxedStream) {
	ctx, cancel := within(l.ctx, mirrorTime+dialTimeout, bulkStream{s})
	defer cancel()
	password, knocks := n.expectKnocks(ctx)
	if _, err := hear(s, 0); err != nil || say(s, password) != nil {
		return
	}
	select {
	case raw := <-knocks:
		closeWith(ctx, raw)
		if say(s, multiaddr(raw.RemoteAddr()).String()) == nil {
			_, _ = raw.Read(make([]byte, 1)) // until the peer hangs up
		}
	case <-ctx.Done():
	}
}
