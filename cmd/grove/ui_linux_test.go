package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/web/browsertest"
)

func (u *user) dashboard() (ui *typed, address string) {
	u.Helper()
	ui = u.start("ui")
	address, err := bufio.NewReader(ui.stdout).ReadString('\n')
	u.check(err)
	return ui, strings.TrimSpace(address)
}

func TestTheDashboardIsOnLoopbackWithANewTokenEachRun(t *testing.T) {
	u := newUser(t)
	ui, address := u.dashboard()
	_, other := u.dashboard()
	first, err := url.Parse(address)
	u.check(err)
	if first.Hostname() != "127.0.0.1" || len(first.Fragment) < len("token=")+26 || strings.HasSuffix(other, first.Fragment) {
		t.Errorf("the addresses are %s and %s", address, other)
	}
	taken := u.start("ui", "--port", first.Port())
	if taken.finish(3); !strings.Contains(taken.stderr(), "another --port") {
		t.Errorf("on a port in use: %s", taken.stderr())
	}
	u.check(ui.Process.Signal(syscall.SIGINT))
	ui.finish(0)
}

func TestTheDashboardFollowsAndSteersAGrid(t *testing.T) {
	t.Parallel()
	page := browsertest.Start(t)
	a, b := neighbour(t, "alder", 0), neighbour(t, "birch", 2)
	formGrid(a, b)
	write := func(script string) { a.check(os.WriteFile(filepath.Join(a.dir, "task.sh"), []byte(script), 0o600)) }
	write(`echo "<b>$1</b>"; test "$1" != pear || { echo bruised >&2; exit 4; }`)
	a.start("run", "--name", "fruit", "--", "sh", "task.sh", "{}", ":::", "fig", "pear", "plum").finish(1)
	_, address := a.dashboard()
	page.Prefer("light")
	page.Open(address)
	page.AwaitText(".node", "birch")
	page.AwaitText("#migrations", "alder → birch")
	page.AwaitText("#links", "birch")
	page.AwaitText("#counts", "2 succeeded, 1 failed")
	page.Click("rect.failed")
	page.AwaitText("#stdout", "<b>pear</b>")
	page.AwaitText("#stderr", "bruised")
	page.AwaitText(".pager", "exit code 4")
	page.Press("]")
	page.AwaitText(".pager", "plum · on birch")

	write(`echo mended`)
	page.Press("r", "Tab", "Enter")
	page.AwaitText("dialog[open]", "task.sh was")
	page.Click(`dialog [data-with="refresh"]`)
	page.AwaitText("#counts", "3 succeeded")
	page.Press("[")
	page.AwaitText("#stdout", "mended")

	a.run("submit", "--name", "stuck", "--require", "disk=ssd", "--", "true")
	page.AwaitText(".row", "stuck")
	page.Press("k", "3")
	page.AwaitText("#panel", "without the label disk=ssd")
	page.Press("c", "Enter", "p") // Enter alone goes back
	page.AwaitText("#summary", "alder is paused")
	if job, node := a.status().State, a.row("alder").State; job != api.StateQueued || node != api.NodePaused {
		t.Errorf("the job is %s and the node %s", job, node)
	}
	page.Click("#pause")
	page.AwaitText("#pause", "Pause")
	page.Press("c", "Tab", "Enter")
	page.AwaitText("#counts", "1 cancelled")

	a.down()
	page.AwaitText("#trouble", "The node is not running")
	a.up()
	page.Await(`document.getElementById("trouble").textContent === ""`)
}

func TestASystemNodesCallersSeeOnlyTheirOwnTasksMove(t *testing.T) {
	l := newLab(t)
	system, alice, worker := l.account(nodeUID, admittedGID), l.account(aliceUID, admittedGID), neighbour(t, "worker", 1)
	system.up("--system", "--group", fmt.Sprint(admittedGID), "--home", system.home(), "--slots", "0", "--create")
	if worker.up("--join", system.invite()); !worker.row("worker").Confined {
		t.Skip("this system cannot confine other nodes' tasks")
	}
	alice.run("run", "--", "true")
	id := string(alice.status().ID)
	for uid, sees := range map[uintptr]bool{aliceUID: true, nodeUID: true, bobUID: false} {
		for _, route := range []api.Route{api.RouteMigrations, api.RouteTimeline} {
			code, answer := l.ask(uid, route, "job="+id, nil)
			if told := code == http.StatusOK && string(answer) != "[]\n"; told != sees {
				t.Errorf("%s answered account %d with %d %s", route, uid, code, answer)
			}
		}
	}
}
