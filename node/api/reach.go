package api

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// Reach is how a node stands to the rest of its grid.
type Reach struct {
	State    Reachability `json:"state"`
	Addrs    []string     `json:"addrs"`    // that it advertises
	Observed []string     `json:"observed"` // where peers see its connections come from
	Relays   []overlay.ID `json:"relays"`   // through which others reach it
	Mapped   string       `json:"mapped"`   // the address that the router forwards, with --port-map
	Circuits int          `json:"circuits"` // that it relays for others
	Links    []Link       `json:"links"`
}

// Reachability says whether other nodes can dial a node.
type Reachability string

// The verdicts on a node.
const (
	ReachOffline     Reachability = "offline"     // it is not on the network
	ReachUnknown     Reachability = "unknown"     // no peer has tried
	ReachReachable   Reachability = "reachable"   // by all that tried
	ReachUnreachable Reachability = "unreachable" // by some member that it can reach itself
)

// Link is a connection to a peer.
type Link struct {
	Peer overlay.ID    `json:"peer"`
	Kind LinkKind      `json:"kind"`
	Addr string        `json:"addr"` // of the peer, or of the relay
	RTT  time.Duration `json:"rtt"`  // of the handshake
}

// LinkKind says how a link's bytes travel.
type LinkKind string

// The kinds of link.
const (
	LinkDirect  LinkKind = "direct"
	LinkRelayed LinkKind = "relayed"
	LinkPunched LinkKind = "punched" // made through a relay, and direct since
)
