package show

import (
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func TestWhyIsShortForALargeGrid(t *testing.T) {
	why := api.Why{
		ID: "j1", Total: 9000, Queued: 8000, Running: 1000,
		Considered: slices.Repeat([]api.Offer{{Node: "n\x1b", DelaySeconds: 0.0004, Given: 2}}, 64),
		Obstacles:  []api.Obstacle{{Cause: api.CauseBusy, Nodes: 1000, Examples: []string{"a", "b", "c"}}},
	}
	why.Considered[0] = api.Offer{Node: "far", Refusal: api.CauseSlowLink}
	var out strings.Builder
	if err := Why(&out, why); err != nil || strings.Count(out.String(), "\n") > 24 {
		t.Errorf("%v:\n%s", err, &out)
	}
	for _, want := range []string{"none: behind a link too slow", `n\x1b`, "0.4ms", "52 more nodes, given 104 tasks", "1,000 nodes busy", "(a, b, c, …)"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in\n%s", want, &out)
		}
	}
}

func TestHint(t *testing.T) {
	busy := api.Obstacle{Cause: api.CauseBusy, Nodes: 2}
	volunteers := func(free int) api.Obstacle { return api.Obstacle{Cause: api.CauseVolunteer, Nodes: 1, Free: free} }
	for _, c := range []struct {
		want      string
		queued    int
		obstacles []api.Obstacle
	}{
		{"nothing has started yet. The grid has\n  2 nodes busy", 9, []api.Obstacle{busy}},
		{"--volunteers", 7, []api.Obstacle{busy, volunteers(2)}},
		{"", 7, []api.Obstacle{busy, volunteers(0)}},
		{"", 0, nil},
	} {
		got := Hint(api.Why{Total: 9, Queued: c.queued, Obstacles: c.obstacles})
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
