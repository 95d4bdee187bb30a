package core

import (
	"iter"

	"github.com/grovegrid/grove/overlay"
)

// Expelled says that a node has been revoked, or has left the grid for good.
type Expelled struct{ Node overlay.ID }

func (Expelled) event() {}

// Known yields the records that the node keeps of others, for a driver to hold to the grid's orders.
func (n *Node) Known() iter.Seq[*overlay.Member] { return n.tree.Known() }

func (n *Node) expel(id overlay.ID) {
	n.unlinked(id)
	n.tree.Forget(id)
}
