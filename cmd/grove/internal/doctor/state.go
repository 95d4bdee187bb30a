package doctor

import (
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/config"
)

// state tells what in a home would keep its node from starting.
func state(home config.Home) []show.Finding {
	if home.UsesSystem() { // only its own account can read it
		return nil
	}
	if err := node.CheckHome(home); err != nil {
		return []show.Finding{problem("state", err.Error(), "until then `grove up` will not start")}
	}
	return nil
}
