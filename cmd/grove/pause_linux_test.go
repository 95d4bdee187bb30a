package main

import (
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func TestPauseDrainAndResume(t *testing.T) {
	m := newMachine(t, "desk", "site", "lab", 1)
	m.start("pause", "soon").finish(2)
	m.run("pause", "2h")
	m.up()
	for _, c := range []struct {
		command []string
		want    api.NodeState
	}{{[]string{"nodes"}, api.NodePaused}, {[]string{"drain", "--wait"}, api.NodeDraining}, {[]string{"resume"}, api.NodeUp}} {
		if m.run(c.command...); m.row("desk").State != c.want {
			t.Errorf("after %v: got %+v, want %s", c.command, m.row("desk"), c.want)
		}
	}
}

func TestACheckpointFolderIsInsideTheTasks(t *testing.T) {
	u := newUser(t)
	if got := u.run("run", "--checkpoint", "./state/", "--", "printenv", "GROVE_CHECKPOINT"); got != "state\n" {
		t.Errorf("got %q", got)
	}
	outside := u.start("run", "--checkpoint", "../state", "--", "true")
	outside.finish(2)
	outside.awaitNote("relative path inside")
}
