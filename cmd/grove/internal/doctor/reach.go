package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
)

func reach(r api.Reach) show.Finding {
	const topic, forward = "reach", "forward a port to this machine and name it with `grove up --announce`, or let --port-map ask the router"
	var links []string
	for _, kind := range []api.LinkKind{api.LinkDirect, api.LinkPunched, api.LinkRelayed} {
		if n := len(slices.DeleteFunc(slices.Clone(r.Links), func(l api.Link) bool { return l.Kind != kind })); n > 0 {
			links = append(links, fmt.Sprintf("%d %s", n, kind))
		}
	}
	peers := "; no peer is connected"
	if len(links) > 0 {
		peers = "; links: " + strings.Join(links, ", ")
	}
	addrs := strings.Join(r.Addrs, ", ")
	switch {
	case r.State == api.ReachOffline:
		return note(topic, "the node is not on the network, and runs only your jobs", "`grove up` creates a grid, and `grove up --join TOKEN` joins one")
	case r.State == api.ReachReachable:
		return ok(topic, "other nodes can dial it at "+addrs+peers)
	case r.State == api.ReachUnknown:
		return note(topic, "no peer has tried to dial it at "+addrs+peers, "add a node with `grove invite`; if the grid has others, see that they are up and that no firewall is between")
	case len(r.Relays) > 0:
		return note(topic, "it accepts no connections, and takes full part through "+show.Count(len(r.Relays), "relay")+peers, "for faster transfers, "+forward)
	}
	return warning(topic, "it accepts no connections and has no relay, so only the nodes that it can dial can work with it"+peers,
		"the grid needs one member that all can dial; or "+forward)
}
