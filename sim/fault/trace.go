package fault

import (
	"fmt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
)

func (t *trial) logf(format string, args ...any) {
	if t.trace != nil {
		_, _ = fmt.Fprintf(t.trace, "%11.6f %s\n", t.Now().Seconds(), fmt.Sprintf(format, args...))
	}
}

// describe traces the effects of a step.
func (t *trial) describe(h *sim.Host, fx *core.Effects) {
	name := h.Config.Name
	for _, w := range fx.Writes {
		t.logf("%s writes %T %+v", name, w, w)
	}
	for _, s := range fx.Sends {
		t.logf("%s -> %s %s %+v", name, s.To.ID, s.Message.Kind(), s.Message)
	}
	for _, news := range fx.Gossip {
		t.logf("%s gossips to %s", name, news.Group)
	}
	for _, slot := range fx.Stops {
		t.logf("%s stops slot %d", name, slot)
	}
	for _, s := range fx.Starts {
		t.logf("%s starts %s %v in slot %d", name, s.Job.ID, s.Tasks, s.Slot)
	}
	for _, f := range fx.Fetches {
		t.logf("%s fetches for %s from %s", name, f.Job.ID, f.From.ID)
	}
	for _, note := range fx.Notes {
		t.logf("%s notes: %s", name, note.Text)
	}
}
