package p2p

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/overlay"
)

// LinkKind says how a link's bytes travel.
type LinkKind string

// The kinds of link.
const (
	Direct  LinkKind = "direct"
	Relayed LinkKind = "relayed"
	Punched LinkKind = "punched" // made through a relay, and direct since
)

// Reachability says whether other nodes can dial this one.
type Reachability string

// The verdicts on a node.
const (
	Untested    Reachability = "unknown"     // no peer has tried
	Reachable   Reachability = "reachable"   // by all that tried
	Unreachable Reachability = "unreachable" // by some member that it can reach itself
)

// Reach is how a node stands to the rest of its grid.
type Reach struct {
	State    Reachability
	Addrs    []string     // that it advertises
	Observed []string     // where peers see its connections come from
	Relays   []overlay.ID // that it advertises
	Mapped   string       // the address that the router forwards, with Config.PortMap
	Circuits int          // that it relays for others
	Links    []LinkInfo   // sorted by peer
}

// LinkInfo describes a link.
type LinkInfo struct {
	Peer overlay.ID
	Kind LinkKind
	Addr string        // of the peer, or of the relay
	RTT  time.Duration // of the handshake
}

// Reach describes the node as it is now.
func (n *Network) Reach() Reach {
	var r Reach
	for _, b := range n.neighbours() {
		r.Links = append(r.Links, LinkInfo{b.peer, b.kind, b.conn.RemoteMultiaddr().String(), b.rtt})
	}
	slices.SortFunc(r.Links, func(a, b LinkInfo) int { return cmp.Compare(a.Peer, b.Peer) })
	n.mu.Lock()
	r.Circuits = n.circuits
	n.mu.Unlock()

	s := &n.standing
	s.mu.Lock()
	defer s.mu.Unlock()
	r.State, r.Addrs, r.Relays, r.Mapped = s.state, slices.Clone(s.addrs), slices.Clone(s.relays), s.mapped
	observed := map[string]bool{}
	for _, t := range s.testimonies {
		if t.seen != "" {
			observed[t.seen] = true
		}
	}
	r.Observed = slices.Sorted(maps.Keys(observed))
	return r
}

// Addrs returns where peers can find this node now: its direct addresses, loopback
// last, and then those of its relays.
func (n *Network) Addrs() []string {
	n.standing.mu.Lock()
	defer n.standing.mu.Unlock()
	return slices.Clone(n.standing.addrs)
}

// DirectAddrs returns those of Addrs that a joiner can use.
func (n *Network) DirectAddrs() []string {
	direct, _ := splitAddrs(n.Addrs())
	return direct
}

func (n *Network) ownRelays() []overlay.ID {
	n.standing.mu.Lock()
	defer n.standing.mu.Unlock()
	return slices.Clone(n.standing.relays)
}

// neighbour is a link that was up a moment ago.
type neighbour struct {
	*link
	kind    LinkKind
	current []string // the peer's addresses
}

func (n *Network) neighbours() (all []neighbour) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.peers {
		if p.link.isUp() {
			all = append(all, neighbour{p.link, p.link.conn.kind(), p.addrs})
		}
	}
	return all
}

func (n *Network) addrsOf(l *link) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return l.state.addrs
}

// relays reports whether the peer would carry a circuit from or to this node.
func (b neighbour) relays() bool { return b.role >= overlay.RoleMember && b.kind != Relayed }

// reachable reports whether the peer, for all that it knows, can be dialled.
func (b neighbour) reachable() bool {
	return !slices.ContainsFunc(b.current, isRelayAddr)
}

// through returns the addresses of a node that has this neighbour for a relay.
func (b neighbour) through() (addrs []string) {
	for k, addr := range b.current[:min(len(b.current), addrsPerRelay)] {
		if k == 0 || !isLoopback(addr) {
			addrs = append(addrs, relayAddr(addr, b.peer))
		}
	}
	return addrs
}
