package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grovegrid/grove/overlay"
)

// PutPlace stores the node's path, which is from then on the one to show and to tell tasks.
type PutPlace struct{ Path overlay.Path }

func (PutPlace) write() {}

// Placed follows the tree to a new place. Leases are between nodes, not groups,
// so only what the node told its managers, and knew as one, starts afresh.
func (o outlet) Placed(path overlay.Path) {
	n := o.n
	n.write(PutPlace{path})
	if slices.Equal(path, n.cfg.Path) {
		return
	}
	if m, ok := n.policy.(*market); ok {
		for l := range m.uplinks {
			m.uplinks[l].withdraw(n, overlay.Level(l))
		}
		m.desks, m.uplinks = nil, m.uplinks[:1]
	}
	n.cfg.Path, n.locator.holders = path, nil
	n.relabel()
	n.fx.Notes = append(n.fx.Notes, Note{Text: fmt.Sprintf("moved to the cluster %s", path[0][1:])})
}

func (o outlet) Left(id overlay.ID) {
	o.n.locator.forget(id)
	if m, ok := o.n.policy.(*market); ok && len(m.desks) > 0 {
		m.desks[0].unlinked(id)
	}
}

// relabel makes the labels that name the node's place agree with its path.
func (n *Node) relabel() {
	labels := slices.Clone(n.cfg.Traits.Labels)
	for i, label := range labels {
		switch key, _, _ := strings.Cut(label, "="); key {
		case "site":
			labels[i] = "site=" + n.cfg.Path.Site()
		case "cluster":
			labels[i] = "cluster=" + n.cfg.Path.Cluster()
		}
	}
	n.cfg.Traits.Labels = labels
}
