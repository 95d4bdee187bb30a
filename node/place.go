package node

import (
	"cmp"
	"strings"

	"github.com/grovegrid/grove/node/core"
)

// nextGroup returns the site or cluster that a start names: the one given, or else the last.
func nextGroup(given, last string) string {
	if strings.EqualFold(given, "auto") {
		return ""
	}
	return cmp.Or(given, last)
}

// followPlace tells tasks and clients of the core's moves.
func (n *node) followPlace(fx *core.Effects) {
	for _, w := range fx.Writes {
		if put, ok := w.(core.PutPlace); ok {
			n.place.Store(&put.Path)
			n.runner.Move(put.Path.Site(), put.Path.Cluster())
		}
	}
}
