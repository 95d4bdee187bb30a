package sim

import (
	"time"

	"github.com/grovegrid/grove/node/core"
)

// CrashAfter kills the host once it has carried out that many more effects, which
// may be in the middle of a step. A negative number calls that off.
func (h *Host) CrashAfter(effects int) { h.fuse = int32(max(effects+1, 0)) }

// burn returns the effects that come before the crash, in the order of the live driver.
func (h *Host) burn(all *core.Effects) *core.Effects {
	fx := *all
	fx.Stops, fx.Starts = before(h, fx.Stops), before(h, fx.Starts)
	fx.Sends, fx.Gossip, fx.Fetches = before(h, fx.Sends), before(h, fx.Gossip), before(h, fx.Fetches)
	return &fx
}

func before[T any](h *Host, effects []T) []T {
	done := min(len(effects), max(int(h.fuse)-1, 0))
	h.fuse = max(h.fuse-int32(len(effects)), 0)
	return effects[:done]
}

// Frozen reports whether the host is frozen or asleep.
func (h *Host) Frozen() bool { return h.frozen }

// Sleep freezes the host for a time that its monotonic clock does not count, as a
// laptop's may not. After a Freeze, the clock jumps instead.
func (h *Host) Sleep(d time.Duration) {
	if h.Node == nil || h.frozen {
		return
	}
	boot := h.boot
	h.Freeze(true)
	h.grid.At(h.grid.now+d, func() {
		if h.boot == boot && h.frozen {
			h.started += d
			h.Freeze(false)
		}
	})
}
