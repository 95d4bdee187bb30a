package demo

import (
	"fmt"
	"strings"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/testbed"
)

// drawTree returns one line for each node, with the site and the cluster branching
// off to its left. The nodes are sorted by site and cluster.
//
// If tasks is not nil, each site and cluster shows the sum of its nodes' tasks.
func drawTree(nodes []*testbed.Node, tasks map[*testbed.Node]int, leaf func(*testbed.Node) string) []string {
	lines := make([]string, len(nodes))
	for _, level := range []overlay.Level{overlay.LevelSite, overlay.LevelCluster} {
		sums := map[overlay.Group]int{}
		for n, count := range tasks {
			sums[n.Path()[level]] += count
		}
		labels, width := make([]string, len(nodes)), 0
		for i, n := range nodes {
			if labels[i] = "site " + n.Site; level == overlay.LevelCluster {
				labels[i] = "cluster " + n.Cluster
			}
			if tasks != nil {
				labels[i] += fmt.Sprintf(" %3d", sums[n.Path()[level]])
			}
			width = max(width, len(labels[i]))
		}
		for i := range nodes {
			label := ""
			if opens(nodes, i, level) {
				label = labels[i]
			}
			lines[i] += fmt.Sprintf("%-*s %s ", width, label, branch(nodes, i, level))
		}
	}
	for i, n := range nodes {
		lines[i] = strings.TrimRight("   "+lines[i]+n.Name+"  "+leaf(n), " ")
	}
	return lines
}

// opens reports whether node i is the first of its group. Below a cluster, each node is its own.
func opens(nodes []*testbed.Node, i int, level overlay.Level) bool {
	return i == 0 || level < overlay.LevelCluster || nodes[i-1].Path()[level] != nodes[i].Path()[level]
}

// branch returns the piece, on node i's line, of the fork from its group to the group's children.
func branch(nodes []*testbed.Node, i int, level overlay.Level) string {
	more := false
	for k := i + 1; k < len(nodes) && !opens(nodes, k, level); k++ {
		more = more || opens(nodes, k, level-1)
	}
	switch first, child := opens(nodes, i, level), opens(nodes, i, level-1); {
	case first && more:
		return "─┬─"
	case first:
		return "───"
	case child && more:
		return " ├─"
	case child:
		return " └─"
	case more:
		return " │ "
	}
	return "   "
}
