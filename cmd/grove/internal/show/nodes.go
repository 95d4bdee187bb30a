package show

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
)

// Nodes writes the tree, given its rows sorted by site and cluster.
func Nodes(w io.Writer, nodes []api.Node) error {
	t := newTable(w)
	t.row("SITE", "CLUSTER", "NODE", "ROLE", "STATE", "RUNNING", "IDLENESS", "MANAGES", "OFFERS")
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
		running := fmt.Sprintf("%d/%d", n.Running, n.Slots)
		if n.Suspended > 0 {
			running += fmt.Sprintf(", %d suspended", n.Suspended)
		}
		t.row(site, cluster, name, n.Role, string(n.State), running,
			fmt.Sprintf("%.0f", n.Idleness), cmp.Or(strings.Join(n.Manages, ", "), "-"), offers(n))
	}
	return t.flush()
}

// offers lists what a job can ask of a node, less the labels that other columns show.
func offers(n api.Node) string {
	var platform, items []string
	if n.Memory > 0 {
		items = append(items, humanize.IBytes(uint64(n.Memory)))
	}
	if n.GPUs > 0 {
		items = append(items, Count(n.GPUs, "GPU"))
	}
	if n.Net {
		items = append(items, "net")
	}
	for _, label := range n.Labels {
		if key, value, _ := strings.Cut(label, "="); key == job.LabelOS || key == job.LabelArch {
			platform = append(platform, value)
		} else if !config.Automatic(label) {
			items = append(items, label)
		}
	}
	if platform != nil {
		items = append([]string{strings.Join(platform, "/")}, items...)
	}
	return cmp.Or(strings.Join(append(items, n.Shares...), ", "), "-")
}
