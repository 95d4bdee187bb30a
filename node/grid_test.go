package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func needConfinement(p *peer) *peer {
	if !p.info.Confined {
		p.t.Skip("this system cannot confine other nodes' tasks")
	}
	return p
}

func TestLargeOutputsCrossTheGridAndLeaveTheWorker(t *testing.T) {
	const tasks = 20
	a := up(t, newHome(t), settings("a", 0))
	far := settings("b", 2)
	far.Site = "far"
	b := needConfinement(launch(t, Options{Home: newHome(t), Settings: a.invited(api.Terms{}, far), retention: keepsNoCopy}).connected())
	var manages []string
	for _, row := range a.sees(2) {
		manages = append(manages, row.Manages...)
	}
	slices.Sort(manages)
	equal(t, "groups with a manager", manages, []string{"cluster", "cluster", "grid", "site", "site"})

	// Every fourth task prints the same, and so names the same blob.
	id := a.script(tasks, `printf %100000s $(($1 % 4))`)
	results, last := a.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "succeeded", last.Succeeded, tasks)
	for _, r := range results {
		if got := string(a.stdout(id, r)); got != fmt.Sprintf("%100000d", r.Index%4) || r.Node != "b" {
			t.Fatalf("task %d on %s printed %d bytes: %q", r.Index, r.Node, len(got), strings.TrimSpace(got))
		}
	}
	eventually(t, "the worker keeps nothing", func() bool { return countBlobs(t, b) == 0 })
	equal(t, "blobs on the origin", countBlobs(t, a), 4)
}

func TestAJobOutlastsAWorkerAndARestartOfItsOrigin(t *testing.T) {
	const tasks = 120
	a := up(t, newHome(t), settings("a", 0))
	b := needConfinement(up(t, newHome(t), a.invited(api.Terms{}, settings("b", 2))))
	up(t, newHome(t), a.invited(api.Terms{}, settings("c", 2)))
	a.sees(3)
	id := a.script(tasks, `sleep 0.03; printf %9000s $1`)
	a.awaitStatus(id, "some tasks end", func(s api.Status) bool { return s.Succeeded >= 10 })
	b.stop()
	a.awaitStatus(id, "more tasks end", func(s api.Status) bool { return s.Succeeded >= 30 })
	a.stop()

	a = up(t, a.home, config.Node{})
	results, last := a.follow(id, api.ByArrival, api.Cursor{})
	equal(t, "tasks", indices(t, results), job.Span(1, tasks))
	equal(t, "succeeded", last.Succeeded, tasks)
	for _, r := range results {
		equal(t, "output", strings.TrimSpace(string(a.stdout(id, r))), fmt.Sprint(r.Index))
	}
}

func TestJoiningWaitsForTheInviterAndMayBeRepeated(t *testing.T) {
	a := up(t, newHome(t), settings("a", 0))
	joining := a.invited(api.Terms{}, settings("b", 0))
	a.stop()

	b := launch(t, Options{Home: newHome(t), Settings: joining})
	eventually(t, "the joiner says why it waits", func() bool { return strings.Contains(b.log.String(), "cannot reach the inviter") })
	c, err := client.Dial(b.home)
	check(t, err)
	check(t, c.Down(b.ctx))
	check(t, b.result())

	b = launch(t, Options{Home: b.home, Settings: joining})
	a = up(t, a.home, config.Node{})
	equal(t, "joined", b.connected().info.Joined, true)
	b.sees(2)
	for _, again := range []config.Node{joining, {}} {
		b.stop()
		b = up(t, b.home, again)
		equal(t, "joined again", b.info.Joined, false)
		b.sees(2)
	}

	refused(t, launch(t, Options{Home: newHome(t), Settings: joining}).result(), api.Refused, "already been used")
	other := up(t, newHome(t), settings("other", 0))
	other.stop()
	refused(t, launch(t, Options{Home: other.home, Settings: joining}).result(), api.Invalid, "another grid")
	refused(t, launch(t, Options{Home: newHome(t), Settings: config.Node{Join: "junk"}}).result(), api.Invalid, "malformed")
	a.sees(2)
}

func TestAMemberThatLostItsLedgerReturnsWithItsUsedToken(t *testing.T) {
	a := up(t, newHome(t), settings("a", 0))
	joining, home := a.invited(api.Terms{}, settings("b", 0)), newHome(t)
	for range 2 {
		b := up(t, home, joining)
		a.sees(2)
		b.stop()
	}
	check(t, os.Remove(filepath.Join(home.Dir, "ledger.db")))
	b := up(t, home, joining)
	a.sees(2)
	b.sees(2)
}

func TestAVolunteerNeitherSubmitsNorInvites(t *testing.T) {
	a := up(t, newHome(t), settings("a", 0))
	v := up(t, newHome(t), a.invited(api.Terms{Role: overlay.RoleVolunteer}, settings("v", 1)))
	_, err := v.Submit(v.ctx, &job.Spec{Args: []string{"true"}})
	refused(t, err, api.Refused, "only members can submit")
	_, err = v.Invite(v.ctx, api.Terms{})
	refused(t, err, api.Refused, "only an admin")
}

func TestNodeRows(t *testing.T) {
	member := func(name string, slots int, speed balancer.Speed, claims ...int64) *overlay.Member {
		return &overlay.Member{Name: name, Path: overlay.NamedPath("s", "c"), Slots: slots, Speed: speed, Idleness: 80, Claims: claims}
	}
	var got []string
	for _, row := range nodeRows([]core.NodeState{
		{Member: member("dead", 2, 8, 1), Down: true, Running: 2},
		{Member: member("busy", 2, 1)},
		{Member: member("best", 2, 2, 1, 1), Usable: 2, Running: 1},
		{Member: member("slotless", 0, 1)},
	}, "") {
		got = append(got, fmt.Sprintf("%s %s %d %v %q", row.Name, row.State, row.Running, row.Idleness, row.Manages))
	}
	equal(t, "rows", got, []string{`best up 1 80 ["cluster" "site"]`, "busy busy 0 40 []", "dead down 0 0 []", "slotless up 0 40 []"})
}
