package node

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func TestEachNodeHasItsCause(t *testing.T) {
	path := overlay.NamedPath("site", "lab")
	w := waiter{job: &job.Manifest{Origin: overlay.Contact{ID: "origin"}, Needs: job.Needs{Require: []string{"a=b"}}},
		Barred: []overlay.ID{"barred"},
		Decisions: []core.Decision{
			{Node: "far", Cluster: path[0], Delay: 3 * time.Second, There: 4 * time.Second, Here: 2 * time.Second, Measured: true},
			{Node: "slow", Cluster: path[0], Delay: time.Millisecond, There: 4 * time.Second, Here: 2 * time.Second, Measured: true},
		}}
	var all []core.NodeState
	for _, c := range []struct {
		name   string
		want   api.Cause
		change func(*core.NodeState)
	}{
		{"dead", api.CauseDown, func(s *core.NodeState) { s.Down = true }},
		{"submitter", api.CauseNoSlots, func(s *core.NodeState) { s.Slots, s.Usable = 0, 0 }},
		{"guest", api.CauseVolunteer, func(s *core.NodeState) { s.Member.Role = overlay.RoleVolunteer }},
		{"open", api.CauseUnconfined, func(s *core.NodeState) { s.Member.Confined, s.Usable = false, 0 }},
		{"desk", api.CauseOwner, func(s *core.NodeState) { s.Usable = 0 }},
		{"origin", api.CauseBusy, func(s *core.NodeState) { s.Member.Confined, s.Usable, s.Running = false, 0, 2 }},
		{"full", api.CauseBusy, func(s *core.NodeState) { s.Running = 2 }},
		{"other", api.CauseLabel, func(s *core.NodeState) { s.Traits.Labels = nil }},
		{"filled", api.CauseDisk, func(s *core.NodeState) { s.DiskShort = true }},
		{"barred", api.CauseBarred, func(*core.NodeState) {}},
		{"far", api.CauseSlowLink, func(*core.NodeState) {}},
		{"slow", api.CauseSlowNode, func(*core.NodeState) {}},
		{"new", api.CauseUndecided, func(*core.NodeState) {}},
	} {
		s := core.NodeState{Slots: 2, Usable: 2, Traits: &job.Traits{CPUs: 2, Labels: []string{"a=b"}}, Member: &overlay.Member{
			ID: overlay.ID(c.name), Name: c.name, Role: overlay.RoleMember, Path: path, Confined: true,
		}}
		c.change(&s)
		cause, _ := w.cause(s)
		equal(t, c.name, cause, c.want)
		for range 100 {
			all = append(all, s)
		}
	}
	got := w.obstacles(all)
	equal(t, "causes", len(got), 12)
	equal(t, "the commonest", fmt.Sprint(got[0]), "{busy  200 0 [origin origin origin]}")
	equal(t, "a warning", w.warning(all), "")
	w.job.Needs.GPUs = 1
	equal(t, "a warning", w.warning(all) != "", true)
}

func TestOffersAreNearestFirst(t *testing.T) {
	got := offers([]core.Decision{
		{Node: "c", Level: overlay.LevelSite, Delay: 1, Speed: 4, Given: 1},
		{Node: "b", Delay: 3, Speed: 4, Here: balancer.Forever},
		{Node: "a", Delay: 2, Speed: 4},
	}, 2)
	equal(t, "the order", got[0].Node+got[1].Node+got[2].Node, "abc")
	equal(t, "the relative speed", got[0].Speed, 2)
	equal(t, "a queue without slots", got[1].HereSeconds, nil)
}

func TestLearnersAreSavedWhileTheNodeRuns(t *testing.T) {
	a := launch(t, Options{Home: newHome(t), Settings: settings("a", 1), saveEvery: 10 * time.Millisecond}).connected()
	a.follow(a.script(1, "true"), api.ByArrival, api.Cursor{})
	eventually(t, "the file is there", func() bool {
		_, err := os.Stat(filepath.Join(a.home.Dir, "learned"))
		return err == nil
	})
}
