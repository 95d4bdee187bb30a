package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

// A user types commands at one home, whose node is stopped when the test ends.
type user struct {
	*testing.T
	dir string
	env []string
	via []string // a command that executes grove in its own place, if any
}

func newUser(t *testing.T) *user {
	t.Parallel()
	return anotherUser(t)
}

func anotherUser(t *testing.T) *user {
	u := &user{T: t, dir: t.TempDir()}
	u.env = []string{"PATH=" + os.Getenv("PATH"), "GROVE_HOME=" + u.home(), "GROVE_SLOTS=2", "GROVE_DEDICATED=true", "GROVE_LISTEN=/ip4/127.0.0.1/tcp/0"}
	t.Cleanup(func() { _ = exec.Command("grove", "down", "--home", u.home()).Run() })
	return u
}

func (u *user) home() string { return filepath.Join(u.dir, "home") }

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) await(what string, condition func() bool) {
	u.Helper()
	if !comesTrue(condition) {
		u.Fatalf("still waiting for %s", what)
	}
}

// A typed command has a pipe for its stdout, and a file for its stderr.
type typed struct {
	*exec.Cmd
	user   *user
	stdout io.ReadCloser
	log    string
}

func (u *user) command(args ...string) *exec.Cmd {
	limit := 2 * patience
	if *long {
		limit = 10 * patience
	}
	ctx, cancel := context.WithTimeout(u.Context(), limit)
	u.Cleanup(cancel)
	argv := slices.Concat(u.via, []string{"grove"}, args)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u *user) start(args ...string) *typed {
	u.Helper()
	c := &typed{Cmd: u.command(args...), user: u}
	log, err := os.CreateTemp(u.dir, "stderr")
	u.check(err)
	c.Stderr, c.log = log, log.Name()
	c.stdout, err = c.StdoutPipe()
	u.check(err)
	u.check(c.Start())
	u.check(log.Close())
	u.Cleanup(func() { _ = c.Wait() }) // the end of the test's context has killed it
	return c
}

func (c *typed) stderr() string {
	text, err := os.ReadFile(c.log)
	c.user.check(err)
	return string(text)
}

func (c *typed) awaitNote(note string) {
	c.user.Helper()
	c.user.await(strconv.Quote(note), func() bool { return strings.Contains(c.stderr(), note) })
}

func (c *typed) read(size int) string {
	c.user.Helper()
	text := make([]byte, size)
	if _, err := io.ReadFull(c.stdout, text); err != nil {
		c.user.Fatalf("%v: %s", err, c.stderr())
	}
	return string(text)
}

// finish returns the rest of stdout.
func (c *typed) finish(code int) string {
	c.user.Helper()
	rest, _ := io.ReadAll(c.stdout) // a test may have closed it
	if err := c.Wait(); c.ProcessState.ExitCode() != code {
		c.user.Fatalf("%q: %v, want exit code %d\n%.2000s", c.Args, err, code, c.stderr())
	}
	return string(rest)
}

func (u *user) run(args ...string) string {
	u.Helper()
	return u.start(args...).finish(0)
}

func (u *user) status() (s api.Status) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.run("status", "last", "--json")), &s))
	return s
}

func (u *user) killNode() {
	u.Helper()
	home, err := config.OpenHome(u.home())
	u.check(err)
	node, err := client.Dial(home)
	u.check(err)
	defer node.Close()
	info, err := node.Info(u.Context())
	u.check(err)
	u.check(syscall.Kill(info.PID, syscall.SIGKILL))
}

var naps atomic.Int32

// A nap is a long time that no other sleep on the machine has for its argument.
type nap string

func newNap() nap { return nap(fmt.Sprintf("600.%07d%03d", os.Getpid(), naps.Add(1))) }

// sleepers returns the processes that are taking the nap.
func (n nap) sleepers() (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Equal(line, []byte("sleep\x00"+n+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (u *user) awaitSleepers(n nap, count int) {
	u.Helper()
	u.await(fmt.Sprint(count, " sleeping processes"), func() bool { return len(n.sleepers()) == count })
}

// wake ends the nap of the test's one sleeping task.
func (u *user) wake(n nap) {
	u.Helper()
	u.awaitSleepers(n, 1)
	u.check(syscall.Kill(n.sleepers()[0], syscall.SIGKILL))
}
