package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/api"
)

// No account or group of the machine needs to have these numbers.
const (
	nodeUID, aliceUID, bobUID, outsiderUID = 64001, 64002, 64003, 64004
	admittedGID                            = 64010
)

// A lab is one machine with several accounts.
type lab struct {
	*testing.T
	dir string
}

func newLab(t *testing.T) lab {
	if _, err := exec.LookPath("setpriv"); err != nil || os.Geteuid() != 0 {
		t.Skip("acting as several accounts needs root and setpriv")
	}
	t.Parallel()
	u := user{T: t}
	dir, err := os.MkdirTemp("", "lab") //nolint:usetesting // other accounts cannot enter t.TempDir
	u.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Chown(dir, nodeUID, admittedGID) != nil {
		t.Skip("this user namespace has no other accounts")
	}
	u.check(os.Chmod(dir, 0o755))
	program, err := exec.LookPath("grove")
	u.check(err)
	u.check(exec.CommandContext(t.Context(), "install", program, dir).Run())
	return lab{t, dir}
}

func (l lab) door() string { return filepath.Join(l.dir, "run") }

// account returns a user who names no home.
func (l lab) account(uid, group int) *machine {
	u := &user{T: l.T, dir: filepath.Join(l.dir, fmt.Sprint(uid))}
	u.check(os.Mkdir(u.dir, 0o700))
	u.check(os.Chown(u.dir, uid, uid))
	u.env = []string{"PATH=" + l.dir + ":/usr/bin:/bin", "HOME=" + u.dir, "GROVE_SYSTEM_DIR=" + l.door(), "GROVE_LISTEN=/ip4/127.0.0.1/tcp/0"}
	u.via = []string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), fmt.Sprint("--groups=", group), "--pdeathsig=keep"}
	l.Cleanup(func() {
		homes, _ := filepath.Glob(filepath.Join(u.dir, ".local/state/grove/*"))
		for _, home := range homes {
			_ = exec.Command("grove", "down", "--home", home).Run()
		}
	})
	return &machine{user: u}
}

// notes runs a command that has no result but a note.
func (m *machine) notes(note string, args ...string) {
	m.Helper()
	if c := m.start(args...); c.finish(0) != "" || !strings.Contains(c.stderr(), note) {
		m.Errorf("grove %s said %q, want only %q", args[0], c.stderr(), note)
	}
}

// ask makes a request of the system node as a program of that account would.
func (l lab) ask(uid uintptr, route api.Route, query string, body []byte) (int, []byte) {
	l.Helper()
	u := user{T: l.T}
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.LockOSThread() // the thread ends with the goroutine
			const same = ^uintptr(0)
			_, _, _ = unix.RawSyscall(unix.SYS_SETRESGID, same, admittedGID, same)
			if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, same, uid, same); errno != 0 {
				err = errno
				return
			}
			conn, err = net.Dial("unix", filepath.Join(l.door(), "node.sock"))
			_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, same, 0, same)
			_, _, _ = unix.RawSyscall(unix.SYS_SETRESGID, same, 0, same)
		}()
		<-done
		return conn, err
	}}
	method, path, _ := strings.Cut(string(route), " ")
	request, err := http.NewRequestWithContext(l.Context(), method, "http://grove"+path+"?"+query, bytes.NewReader(body))
	u.check(err)
	response, err := transport.RoundTrip(request)
	u.check(err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	u.check(err)
	return response.StatusCode, answer
}

// everyRoute reads the routes from their source, so that none can be added unseen.
func everyRoute(u *user) (routes []api.Route) {
	source, err := os.ReadFile("../../node/api/routes.go")
	u.check(err)
	for _, match := range regexp.MustCompile(`Route += "(.*?)"`).FindAllSubmatch(source, -1) {
		routes = append(routes, api.Route(match[1]))
	}
	if len(routes) < 20 {
		u.Fatalf("found only the routes %q", routes)
	}
	return routes
}

func TestTheSystemNodeKeepsItsCallersApart(t *testing.T) {
	l := newLab(t)
	system, root := l.account(nodeUID, admittedGID), l.account(0, 0)
	alice, bob, outsider := l.account(aliceUID, admittedGID), l.account(bobUID, admittedGID), l.account(outsiderUID, outsiderUID)
	flags := []string{"up", "--system", "--group", fmt.Sprint(admittedGID), "--home", system.home(), "--name", "shared", "--slots", "2", "--dedicated"}
	if refused := system.start(flags...); refused.finish(2) != "" || !strings.Contains(refused.stderr(), "--create") {
		t.Fatalf("a service without a grid said %q", refused.stderr())
	}
	system.env = append(system.env, "NODE_SETTING=hush-node")
	system.up(append(flags[1:], "--create", "--allow-net")...)
	if !alice.row("shared").Confined {
		t.Skip("an ordinary user cannot confine tasks here")
	}

	alice.check(os.WriteFile(filepath.Join(alice.dir, "hush.txt"), []byte("hush-input"), 0o644))
	if out := alice.run("run", "--name", "hush-done", "--", "cat", "hush.txt"); out != "hush-input" {
		t.Fatalf("Alice's task printed %q", out)
	}
	done := string(alice.status().ID)
	nap := newNap()
	running := strings.TrimSpace(alice.run("submit", "--name", "hush-running", "-i", "hush.txt", "--", "sleep", string(nap)))
	alice.awaitSleepers(nap, 1)

	t.Log("no route tells Bob of Alice's jobs, or acts on them")
	for _, route := range everyRoute(bob.user) {
		for _, ref := range []string{done, running, running[:4], "hush-done", "last"} {
			for _, all := range []string{"true", "false"} {
				code, answer := l.ask(bobUID, route, "force=true&task=1&stream=stdout&all="+all+"&job="+ref, nil)
				rest := strings.ReplaceAll(string(answer), ref, "") // an error repeats what was asked for
				if regexp.MustCompile("hush|" + done + "|" + running).MatchString(rest) {
					t.Errorf("%s of %s told Bob %q", route, ref, answer)
				}
				if _, path, _ := strings.Cut(string(route), " "); (path == "/job" || strings.HasPrefix(path, "/job/")) && code < 400 {
					t.Errorf("%s of %s answered Bob with %d", route, ref, code)
				}
			}
		}
	}
	if code, answer := l.ask(65534, api.RouteJobs, "", nil); code != http.StatusForbidden {
		t.Errorf("the ID of all unmapped accounts got %d %s", code, answer)
	}
	if after := bob.start("submit", "--after", done, "--", "true"); after.finish(2) != "" {
		t.Error("Bob's job may come after Alice's")
	}
	for _, args := range [][]string{
		{"invite"}, {"revoke", "shared"}, {"role", "shared", "member"}, {"pause"}, {"resume"}, {"drain"}, {"leave", "--force"}, {"down"}, {"jobs", "--all"},
	} {
		bob.refuses("sudo", args...)
	}

	t.Log("an input's hash is not enough to read it, or to learn that it is there")
	_, spec := l.ask(aliceUID, api.RouteSpec, "job="+done, nil)
	_, catalog := l.ask(aliceUID, api.RouteCatalog, "job="+done, nil)
	if code, wanted := l.ask(bobUID, api.RouteOffer, "", catalog); code != http.StatusOK || len(wanted) != 4 {
		t.Errorf("offered Alice's file by Bob, the node answered %d %q, and should ask for it", code, wanted)
	}
	if code, answer := l.ask(bobUID, api.RouteSubmit, "", spec); code != http.StatusBadRequest || !bytes.Contains(answer, []byte("inputs")) {
		t.Errorf("Bob's job with inputs that he never sent got %d %s", code, answer)
	}
	if _, wanted := l.ask(aliceUID, api.RouteOffer, "", catalog); len(wanted) != 0 {
		t.Error("Alice must send her file again")
	}

	const asJSON = `{"command": ["/bin/cat", "a"], "files": [{"path": "a", "text": "from Bob"}]}`
	if code, answer := l.ask(bobUID, api.RouteSubmitJSON, "", []byte(asJSON)); code != http.StatusOK || bob.run("wait", "last") != "from Bob" {
		t.Errorf("Bob's job in JSON got %d %s", code, answer)
	}

	t.Log("a caller's task has none of the node's rights")
	private := filepath.Join(system.dir, "private")
	system.check(os.WriteFile(private, []byte("hush-file"), 0o600))
	system.check(os.Chown(private, nodeUID, nodeUID))
	script := fmt.Sprintf("cat %s /proc/[0-9]*/environ /proc/[0-9]*/cwd/*.txt; grep -r -h hush- %s; ls %s; echo ran", private, system.home(), l.door())
	if out := bob.run("run", "--net", "--env", "S="+script, "--", "sh", "-c", `eval "$S" | grep -a -o -e 'hush-[a-z][a-z]*' -e '^node.sock' -e ran$`); out != "ran\n" {
		t.Errorf("Bob's task read %q", out)
	}
	if out := system.run("run", "--", "cat", private); out != "hush-file" {
		t.Errorf("a task of the node's own user read %q", out)
	}

	t.Log("an outsider gets a node of their own")
	outsider.notes("does not admit you", "jobs")

	t.Log("jobs stay their caller's across a restart, and root oversees them")
	root.run("down")
	system.node.finish(0)
	bob.notes("is not running", "jobs")
	system.up(flags[1:]...)
	bob.notes("your own background node", "down")
	if s := alice.status(); string(s.ID) != running || s.State.Ended() || strings.Contains(bob.run("jobs"), running) {
		t.Errorf("Alice's last job is %+v, and Bob sees %s", s, bob.run("jobs"))
	}
	if all := root.run("jobs", "--all"); !strings.Contains(all, done) || !strings.Contains(all, fmt.Sprint(":", aliceUID)) {
		t.Errorf("root sees %s", all)
	}
	root.run("cancel", running)
	alice.awaitSleepers(nap, 0)
	root.invite()
	system.down()
}
