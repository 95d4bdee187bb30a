package sim

import (
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// A live node gets a Pressed every core.PressEvery, and all but a few repeat the last. A
// simulated one gets those few: one after a guest starts, one on each side of a change of
// load, and then one a second for calmLooks, by when suspended guests have resumed.
const calmLooks = 4

func (h *Host) sample() {
	h.Do(core.Sampled{Idleness: 100 - h.load})
	h.after(core.SampleEvery, h.sample)
}

func (h *Host) followOwner() {
	load, until := h.grid.model.OwnerLoad(h.Index, h.grid.now)
	if load != h.load && h.Node.Guests() {
		h.press()
		for i := range time.Duration(calmLooks + 1) {
			h.after(core.PressEvery+i*time.Second, h.press)
		}
	}
	h.load = load
	h.pace()
	if until != overlay.Never {
		h.after(until-h.grid.now, h.followOwner)
	}
}

func (h *Host) press() {
	if h.Node.Guests() {
		h.Do(core.Pressed{Idleness: 100 - h.load})
	}
}
