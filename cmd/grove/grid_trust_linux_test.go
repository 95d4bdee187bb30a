package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// knows reports whether any file in the machine's home holds the text.
func (m *machine) knows(text string) (found bool) {
	m.Helper()
	m.check(filepath.WalkDir(m.home(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found = found || bytes.Contains(content, []byte(text))
		return err
	}))
	return found
}

func TestGridGivesNothingForAUsedOrExpiredToken(t *testing.T) {
	t.Parallel()
	admin, member := neighbour(t, "admin", 0), neighbour(t, "member", 0)
	admin.up()
	used, expired := admin.invite(), admin.invite("--expires", "1ms")
	member.up("--join", used)
	admin.awaitTree(admin, member)
	admin.run("submit", "echo", "for members only")
	admin.kill() // the inviter must remember what was used
	admin.up()

	for cause, token := range map[string]string{"already been used": used, "expired": expired} {
		stranger := neighbour(t, "stranger", 2)
		stranger.refuses(cause, "up", "--join", token)
		if stranger.knows("for members only") {
			t.Error("the stranger was given the job")
		}
		stranger.up()
		if rows := stranger.tree(); len(rows) != 1 {
			t.Errorf("the stranger sees %+v", rows)
		}
	}
	admin.awaitTree(admin, member)
	if rows, status := admin.tree(), admin.status(); len(rows) != 2 || status.Queued != 1 {
		t.Errorf("the grid has %+v, and the job is %+v", rows, status.Progress)
	}
}

func TestGridGivesAVolunteerOnlyJobsForVolunteers(t *testing.T) {
	t.Parallel()
	admin, volunteer, member := neighbour(t, "admin", 0), neighbour(t, "volunteer", 2), neighbour(t, "member", 1)
	formGrid(admin)
	volunteer.up("--join", admin.invite("--role", "volunteer"))
	admin.awaitTree(admin, volunteer)
	volunteer.refuses("only members can submit", "submit", "true")
	volunteer.refuses("only members can submit", "run", "--volunteers", "true")
	volunteer.refuses("only an admin", "invite", "--role", "volunteer")

	// The private job is older, so it would be the first to take the volunteer's slots.
	const where = "echo $GROVE_NODE"
	admin.run("submit", "--name", "private", "--array", "1-2", "--shell", where+" # for members only")
	if got := admin.run("run", "--volunteers", "--array", "1-2", "--shell", where); got != "volunteer\nvolunteer\n" {
		t.Errorf("the job for volunteers ran on %q", got)
	}
	member.up("--join", admin.invite())
	if got := admin.run("wait", "private"); got != "member\nmember\n" {
		t.Errorf("the private job ran on %q", got)
	}
	member.refuses("only an admin", "invite")
	volunteer.down()
	if volunteer.knows("for members only") {
		t.Error("the volunteer was given the private job")
	}
}

func TestGridIsJoinedOnceTheInviterIsUp(t *testing.T) {
	t.Parallel()
	inviter, joiner := neighbour(t, "inviter", 0), neighbour(t, "joiner", 1)
	formGrid(inviter)
	token := inviter.invite()
	inviter.down()
	joiner.launch("--join", token)
	joiner.node.awaitNote("cannot reach the inviter")
	inviter.up()
	joiner.awaitUp()
	if got := inviter.run("run", "printenv", "GROVE_NODE"); got != "joiner\n" {
		t.Errorf("the task ran on %q", got)
	}
}
