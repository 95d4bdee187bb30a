package core

import (
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

func TestOnlyALargeGroupHoldsBackSmallNews(t *testing.T) {
	demand := func(tasks int, fair bool) []Demand {
		return []Demand{{Supplier: overlay.Contact{ID: "b"}, Round: 1, Fair: fair, Tasks: tasks}}
	}
	for name, c := range map[string]struct {
		nodes, idle int
		demands     []Demand
		waits       bool
	}{
		"an idle slot":               {nodes: 1024, idle: 1, waits: true},
		"a stuck task":               {nodes: 1024, demands: demand(1, false), waits: true},
		"many idle slots":            {nodes: 1024, idle: 65},
		"many stuck tasks":           {nodes: 1024, demands: demand(65, false)},
		"an origin's task":           {nodes: 1024, demands: demand(1, true)},
		"a small group's idle slot":  {nodes: largeGroup, idle: 1},
		"a small group's stuck task": {nodes: largeGroup, demands: demand(1, false)},
	} {
		n := New(Config{Self: overlay.Contact{ID: "a"}, Role: overlay.RoleMember, Path: overlay.NamedPath("s", "c")}, Memory{})
		n.Step(0)
		var u uplink
		supply := balancer.Supply{Slots: c.nodes, Nodes: c.nodes}
		report := func(at time.Duration, demands []Demand) (sent bool, due time.Duration) {
			n.now, n.inbox = at, nil
			due = u.report(n, n.cfg.Path.Top(), supply, demands)
			return len(n.inbox) > 0, due
		}
		if sent, _ := report(0, nil); !sent {
			t.Fatalf("%s: there was no first report", name)
		}
		if c.idle > 0 {
			supply.Free = []balancer.Offer{{Slots: c.idle}}
		}
		sent, due := report(time.Second, c.demands)
		if sent == c.waits || (c.waits && due != smallNewsPause) {
			t.Errorf("%s: sent at once: %v, to be looked at again at %v", name, sent, due)
		}
		if sent, _ := report(smallNewsPause, c.demands); sent != c.waits {
			t.Errorf("%s: sent after the pause: %v", name, sent)
		}
	}
}
