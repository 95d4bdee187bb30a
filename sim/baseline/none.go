package baseline

import (
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// none runs every task at its origin.
type none struct {
	silent
	node core.Local
}

func newNone(*sim.Grid, *scenario.World) func(core.Local) core.Policy {
	return func(node core.Local) core.Policy { return none{node: node} }
}

func (p none) Decide() time.Duration {
	p.node.Fill()
	return overlay.Never
}

// silent is embedded by policies that have no messages of their own.
type silent struct{}

func (silent) Receive(overlay.ID, overlay.Role, overlay.Message) {}
func (silent) Unlinked(overlay.ID)                               {}
