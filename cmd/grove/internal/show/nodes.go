package show

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/grovegrid/grove/node/api"
)

// Nodes writes the tree, given its rows sorted by site and cluster.
func Nodes(w io.Writer, nodes []api.Node) error {
	t := newTable(w)
	t.row("SITE", "CLUSTER", "NODE", "ROLE", "STATE", "RUNNING", "IDLENESS", "MANAGES")
	for k, n := range nodes {
		site, cluster, name := n.Site, n.Cluster, n.Name
		if k > 0 && nodes[k-1].Site == n.Site {
			site = ""
			if nodes[k-1].Cluster == n.Cluster {
				cluster = ""
			}
		}
		if n.Self {
			name += " *"
		}
		t.row(site, cluster, name, n.Role, string(n.State), fmt.Sprintf("%d/%d", n.Running, n.Slots),
			fmt.Sprintf("%.0f", n.Idleness), cmp.Or(strings.Join(n.Manages, ", "), "-"))
	}
	return t.flush()
}
