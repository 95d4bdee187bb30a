package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func (m *machine) awaitRole(name, role string, state api.NodeState) {
	m.Helper()
	if !comesTrue(func() bool { row := m.row(name); return row.Role == role && row.State == state }) {
		m.Fatalf("%s should see %s as %q and %q:\n%s", m.name, name, role, state, m.run("nodes"))
	}
}

func TestGridShutsOutRevokedNodes(t *testing.T) {
	t.Parallel()
	admin, busy, away, other := neighbour(t, "admin", 0), neighbour(t, "busy", 1), neighbour(t, "away", 0), neighbour(t, "other", 1)
	formGrid(admin)
	token := admin.invite("--uses", "9")
	busy.up("--join", token)
	away.up("--join", token)
	admin.awaitTree(admin, busy, away)
	admin.run("run", "--name", "early", "printenv", "GROVE_NODE")
	away.down()
	admin.run("submit", "--shell", `test $GROVE_NODE = other || sleep 600; echo $GROVE_NODE`)
	if !comesTrue(func() bool { return admin.status().Running == 1 }) {
		t.Fatal("the task did not start")
	}
	other.up("--join", admin.invite())
	admin.awaitTree(admin, busy, other)

	other.refuses("only an admin", "revoke", "busy")
	admin.refuses("cannot revoke or demote itself", "revoke", "admin")
	admin.run("revoke", string(admin.row("busy").ID[:8]))
	admin.run("revoke", "away")
	busy.node.finish(3)
	if said := busy.node.stderr(); !strings.Contains(said, "revoked") {
		t.Errorf("the revoked node said %q", said)
	}
	if got := admin.run("wait", "last") + admin.run("logs", "early"); got != "other\nbusy\n" {
		t.Errorf("the tasks ran on %q", got)
	}
	other.awaitRole("busy", "", "")
	other.awaitRole("away", "", "")

	away.launch()
	away.node.finish(3)
	away.refuses("revoked", "up", "--join", token)
	away.run("leave")
	away.refuses("withdrawn", "up", "--join", token)
	away.up("--join", admin.invite())
	admin.awaitTree(admin, away, other)
}

func TestGridChangesRolesAndLetsNodesLeave(t *testing.T) {
	t.Parallel()
	admin, heir, away := neighbour(t, "admin", 0), neighbour(t, "heir", 1), neighbour(t, "away", 0)
	formGrid(admin, heir, away)
	admin.run("run", "--name", "kept", "echo", "mine")
	admin.refuses("no other admin", "leave")
	away.run("submit", "--require", "disk=none", "true")
	away.refuses("has not ended", "leave")
	away.down()
	admin.run("role", "away", "volunteer")
	admin.awaitRole("away", "volunteer", api.NodeDown)
	admin.run("role", "heir", "admin")
	heir.node.awaitNote("is up: admin")
	admin.awaitRole("heir", "admin", api.NodeUp)
	heir.awaitTree(admin, heir)

	admin.run("leave")
	admin.node.finish(0)
	if got := admin.run("logs", "kept"); got != "mine\n" {
		t.Errorf("after leaving, the result is %q", got)
	}
	heir.awaitRole("admin", "", "")

	// The admin that gave its order is gone by the time it is back.
	away.launch("--join", heir.invite())
	away.node.awaitNote("is up: volunteer")
	away.refuses("only members can submit", "submit", "true")
	if status := away.status(); status.State != api.StateCancelled {
		t.Errorf("the new volunteer's job is %+v", status)
	}
	admin.up("--join", heir.invite())
	heir.awaitTree(admin, heir, away)
	if got := admin.run("run", "printenv", "GROVE_NODE"); got != "heir\n" {
		t.Errorf("the task ran on %q", got)
	}
}

func TestGridIsLeftWithUndeliveredResultsOnlyByForce(t *testing.T) {
	if !*long {
		t.Skip("it waits out the drain twice: add -long")
	}
	t.Parallel()
	admin, worker := neighbour(t, "admin", 0), neighbour(t, "worker", 1)
	formGrid(admin, worker)
	admin.run("submit", "sleep", "2")
	if !comesTrue(func() bool { return admin.status().Running == 1 }) {
		t.Fatal("the task did not start")
	}
	admin.kill()
	worker.refuses("could not deliver", "leave")
	worker.run("leave", "--force")
	worker.node.finish(0)
	worker.up()
	if rows := worker.tree(); len(rows) != 1 || rows[0].Role != "admin" {
		t.Errorf("its new grid is %+v", rows)
	}
}

func TestGridOutvotesANodeWhoseAnswerDiffers(t *testing.T) {
	t.Parallel()
	admin, odd, first, second := neighbour(t, "admin", 0), neighbour(t, "odd", 1), neighbour(t, "first", 1), neighbour(t, "second", 1)
	formGrid(admin, odd)
	submit := admin.start("submit", "--verify", "2", "--array", "1-3", "--shell",
		`echo {} > a; mkdir d; echo > d/b; date +%N >&2; test $GROVE_NODE = odd && echo wrong || echo right`)
	if submit.finish(0); !strings.Contains(submit.stderr(), "2 different invitations") {
		t.Errorf("with one invitation, submit said %q", submit.stderr())
	}
	if !comesTrue(func() bool { return strings.Contains(admin.run("why", "last"), "has had its say") }) {
		t.Fatal(admin.run("why", "last"))
	}
	// Until both are there, a tie could not be broken, and would fail.
	second.up("--join", admin.invite(), "--slots", "0")
	second.down()
	first.up("--join", admin.invite())
	second.up()

	wait := admin.start("wait", "last")
	if got := wait.finish(0); got != "right\nright\nright\n" || !strings.Contains(wait.stderr(), "on 3 tasks; not accepted: odd (3)") {
		t.Errorf("wait printed %q and %q", got, wait.stderr())
	}
	for _, task := range admin.tasks() {
		if !slices.Equal(task.Outvoted, []string{"odd"}) {
			t.Errorf("a task is %+v", task)
		}
	}
	if why := admin.run("why", "last"); !strings.Contains(why, "odd: outvoted too often") {
		t.Error(why)
	}
}
