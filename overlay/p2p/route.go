package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/grovegrid/grove/overlay"
)

// When a dial tries each kind of route, unless all before it have failed sooner.
// The first address usually works, which saves a TLS handshake on each of the others.
const (
	otherAddrsAfter = 100 * time.Millisecond
	relayAfter      = 250 * time.Millisecond // and each further relay as much later
	searchAfter     = time.Second
)

// maxAsked is how many neighbours are asked to relay to a peer that did not name them.
const maxAsked = 4

// ErrUnreachable marks a failure that may pass, so that it is worth trying again.
var ErrUnreachable = errors.New("cannot reach the node")

// route is one way to a peer.
type route struct {
	name  string
	after time.Duration
	dial  func(context.Context) (*conn, error)
}

// connect secures a connection by whichever route first answers with the peer's
// key. Its errors wrap ErrUnreachable.
func (n *Network) connect(ctx context.Context, to overlay.Contact) (*conn, error) {
	id, err := peerID(to.ID)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnreachable, err)
	}
	direct, relays := splitAddrs(to.Addrs)
	routes, limit := n.directRoutes(direct, to.ID, id), dialTimeout
	if n.identity.InGrid() { // no relay serves a joiner
		routes = append(routes, n.relayRoutes(relays, to.ID, id)...)
		if len(relays) > 0 {
			limit *= 2 // for a link to the relay first
		}
	}
	if n.mdns {
		routes = append(routes, route{"mDNS", searchAfter, func(ctx context.Context) (*conn, error) {
			found, err := lookUp(ctx, to.ID)
			if err != nil {
				return nil, err
			}
			return race(ctx, n.directRoutes(found, to.ID, id))
		}})
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	c, err := race(ctx, routes)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrUnreachable, err)
	}
	return c, nil
}

func (n *Network) directRoutes(addrs []string, to overlay.ID, id peer.ID) (routes []route) {
	for k, addr := range addrs {
		routes = append(routes, route{addr, time.Duration(min(k, 1)) * otherAddrsAfter, func(ctx context.Context) (*conn, error) {
			raw, err := dialTCP(ctx, addr, nil)
			if err != nil {
				return nil, err
			}
			return n.secure(ctx, n.shape(raw, n.identity.ID(), to), id)
		}})
	}
	return routes
}

// relayRoutes leads through the relays that a peer named, and then through some
// neighbours, in case the peer has moved or changed its relays since.
func (n *Network) relayRoutes(named []overlay.Contact, to overlay.ID, id peer.ID) (routes []route) {
	tried := []overlay.ID{to, n.identity.ID()}
	add := func(relay overlay.Contact, after time.Duration) {
		if slices.Contains(tried, relay.ID) {
			return
		}
		tried = append(tried, relay.ID)
		routes = append(routes, route{fmt.Sprintf("through %.8s", relay.ID), after, func(ctx context.Context) (*conn, error) {
			c, err := n.openCircuit(ctx, relay, to)
			if err != nil {
				return nil, err
			}
			return n.secure(ctx, c, id)
		}})
	}
	for k, relay := range named {
		add(relay, min(time.Duration(k+1)*relayAfter, searchAfter))
	}
	own := n.ownRelays()
	others := slices.DeleteFunc(n.neighbours(), func(b neighbour) bool { return !b.relays() || slices.Contains(tried, b.peer) })
	// Equals are in no fixed order, so that another try asks others.
	slices.SortFunc(others, func(a, b neighbour) int {
		return cmp.Or(trueFirst(slices.Contains(own, a.peer), slices.Contains(own, b.peer)), trueFirst(a.reachable(), b.reachable()))
	})
	for _, b := range others[:min(len(others), maxAsked)] {
		add(overlay.Contact{ID: b.peer}, searchAfter)
	}
	return routes
}

// race returns the first connection that one of the routes makes.
func race(ctx context.Context, routes []route) (*conn, error) {
	if len(routes) == 0 {
		return nil, errors.New("no address is known")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		name string
		conn *conn
		err  error
	}
	outcomes := make(chan outcome)
	var winner *conn
	var failures []string
	for began, pending := time.Now(), 0; pending+len(routes) > 0; {
		var due <-chan time.Time
		if len(routes) > 0 {
			next := routes[0]
			wait := next.after - time.Since(began)
			if pending == 0 || wait <= 0 {
				routes, pending = routes[1:], pending+1
				go func() {
					c, err := next.dial(ctx)
					outcomes <- outcome{next.name, c, err}
				}()
				continue
			}
			due = time.After(wait)
		}
		select {
		case <-due:
		case o := <-outcomes:
			switch pending--; {
			case o.err != nil:
				failures = append(failures, o.name+": "+o.err.Error())
			case winner == nil:
				winner, routes = o.conn, nil
				cancel()
			default:
				o.conn.hangUp()
			}
		}
	}
	if winner == nil {
		return nil, errors.New(strings.Join(failures, "; "))
	}
	return winner, nil
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
