package node

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

func TestAHomeHasOneNodeAndDownFreesIt(t *testing.T) {
	home, err := config.OpenHome(filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	check(t, err)
	a := up(t, home, settings("a", 1))
	socket, err := os.Stat(home.Socket())
	check(t, err)
	equal(t, "the socket's mode", socket.Mode().Perm(), 0o600)
	if err := launch(t, Options{Home: home, Settings: settings("b", 1)}).result(); !errors.Is(err, ErrRunning) {
		t.Fatalf("a second node: %v", err)
	}
	check(t, launch(t, Options{Home: home, Background: true}).result())

	id := a.script(1, "sleep 600")
	a.awaitStatus(id, "the task runs", func(s api.Status) bool { return s.Running == 1 })
	check(t, a.Down(a.ctx))
	lock := flock.New(home.Lock())
	free, err := lock.TryLock()
	check(t, errors.Join(err, lock.Unlock(), a.result()))
	equal(t, "the home is free", free, true)
	if _, err := client.Dial(home); !errors.Is(err, client.ErrNoNode) {
		t.Fatalf("dialling a stopped node: %v", err)
	}

	a = up(t, home, settings("a", 0))
	status, err := a.Status(a.ctx, id)
	check(t, err)
	equal(t, "the stopped task", status.Progress, api.Progress{State: api.StateQueued, Total: 1, Queued: 1})
}

func TestAPlainRestartIsTheSameNodeInTheSamePlace(t *testing.T) {
	home := newHome(t)
	first := up(t, home, settings("a", 3))
	first.stop()
	second := up(t, home, config.Node{})
	second.stop()
	want := first.info
	equal(t, "the first start made the grid", want.Created, true)
	want.Created = false
	equal(t, "info", second.info, want)

	parts := strings.Split(first.info.Addrs[0], "/")
	squatter, err := net.Listen("tcp", net.JoinHostPort(parts[2], parts[4]))
	check(t, err)
	defer func() { check(t, squatter.Close()) }()
	third := up(t, home, config.Node{})
	if third.info.Addrs[0] == first.info.Addrs[0] || !strings.Contains(third.log.String(), "is taken") {
		t.Fatalf("with its port taken, the node listens on %v", third.info.Addrs)
	}
}

func TestABackgroundNodeStaysOnlyWhileItIsNeeded(t *testing.T) {
	const limit = time.Second
	bg := launch(t, Options{Home: newHome(t), Settings: settings("a", 1), Background: true, idleLimit: limit}).connected()
	if bg.info.InGrid || len(bg.info.Addrs) > 0 {
		t.Fatalf("a background node went on the network: %+v", bg.info)
	}
	_, err := bg.Invite(bg.ctx, api.Terms{})
	refused(t, err, api.Refused, "grove up")
	id := bg.script(1, "sleep 1.5")
	bg.Close()
	check(t, bg.result())

	status, err := up(t, bg.home, settings("a", 0)).Status(t.Context(), id)
	check(t, err)
	equal(t, "the job that outlasted the limit", status.State, api.StateSucceeded)
}

func TestABackgroundNodeGivesWayAndItsJobReachesTheNewGrid(t *testing.T) {
	bg := launch(t, Options{Home: newHome(t), Settings: settings("a", 0), Background: true}).connected()
	id := bg.script(3, "true")
	a := up(t, bg.home, config.Node{})
	check(t, bg.result())
	equal(t, "the node", a.info.ID, bg.info.ID)

	needConfinement(up(t, newHome(t), a.invited(api.Terms{}, settings("b", 1))))
	_, last := a.follow(id, api.ByArrival, api.Cursor{})
	equal(t, "succeeded", last.Succeeded, 3)
}

func TestKeepPorts(t *testing.T) {
	const lo = "/ip4/127.0.0.1/tcp/"
	got := keepPorts(
		[]string{lo + "0", lo + "0", lo + "7", "/ip6/::1/tcp/0", lo + "0"},
		[]string{lo + "7", lo + "41", lo + "42", "/ip4/127.0.0.2/tcp/43"})
	equal(t, "addresses", got, []string{lo + "41", lo + "42", lo + "7", "/ip6/::1/tcp/0", lo + "0"})
}

func TestCheckHomeNamesADamagedFile(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	check(t, CheckHome(home))
	up(t, home, settings("a", 0)).stop()
	check(t, CheckHome(home))
	for _, name := range []string{"node.key", "ledger.db"} {
		check(t, os.Truncate(filepath.Join(home.Dir, name), 10))
		if err := CheckHome(home); err == nil || !strings.Contains(err.Error(), name+" is damaged") {
			t.Errorf("with %s cut short: %v", name, err)
		}
	}
}
