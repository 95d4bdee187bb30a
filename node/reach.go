package node

import (
	"net/http"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

func (n *node) moved(addrs []string, unreachable bool) {
	n.Log.Debug("moved", "addresses", addrs, "unreachable", unreachable)
	n.post(core.Moved{Addrs: addrs, Unreachable: unreachable})
}

// contact returns where the node can be found now.
func (n *node) contact() overlay.Contact {
	if n.network == nil {
		return n.self
	}
	return overlay.Contact{ID: n.self.ID, Addrs: n.network.Addrs()}
}

func (n *node) reach(*http.Request) (api.Reach, error) {
	if n.network == nil {
		return api.Reach{State: api.ReachOffline}, nil
	}
	r := n.network.Reach()
	reach := api.Reach{State: api.Reachability(r.State), Addrs: r.Addrs, Observed: r.Observed, Relays: r.Relays, Mapped: r.Mapped, Circuits: r.Circuits}
	for _, l := range r.Links {
		reach.Links = append(reach.Links, api.Link{Peer: l.Peer, Kind: api.LinkKind(l.Kind), Addr: l.Addr, RTT: l.RTT})
	}
	return reach, nil
}
