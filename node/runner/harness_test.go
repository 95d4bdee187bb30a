//go:build linux

package runner

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

const (
	own   overlay.ID = "self"
	guest overlay.ID = "other"

	patience = time.Minute
)

type confinement struct {
	name        string
	mode        cell.Mode
	maxLandlock int
}

var confinements = []confinement{
	{"namespaces", cell.Namespaced, 0},
	{"filters", cell.Filtered, 0},
	{"namespaces-without-landlock", cell.Namespaced, 1},
	{"filters-on-linux-6.8", cell.Filtered, 4},
}

// node is a Runner with two slots and a home of its own.
type node struct {
	*Runner
	t       testing.TB
	reports chan core.Ran
	jobs    int
}

// eachWay runs a test with and without namespaces.
func eachWay(t *testing.T, test func(*testing.T, *node), options ...func(*Config)) {
	each(t, confinements[:2], test, options...)
}

func each(t *testing.T, ways []confinement, test func(*testing.T, *node), options ...func(*Config)) {
	for _, c := range ways {
		t.Run(c.name, func(t *testing.T) { test(t, newNode(t, c, options...)) })
	}
}

func newNode(t testing.TB, c confinement, options ...func(*Config)) *node {
	t.Helper()
	n := &node{t: t, reports: make(chan core.Ran, 64)}
	cfg := nodeConfig(openDir(t), c)
	cfg.Report = func(r core.Ran) { n.reports <- r }
	var log bytes.Buffer
	cfg.Log = hclog.New(&hclog.LoggerOptions{Output: &log})
	for _, option := range options {
		option(&cfg)
	}
	var err error
	n.Runner, err = New(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	if n.cells.mode != c.mode {
		t.Skipf("this system does not grant %s: %s", c.mode, &log)
	}
	return n
}

func nodeConfig(dir string, c confinement) Config {
	home := filepath.Join(dir, "home")
	blobs, err := blob.Open(filepath.Join(home, "blobs"))
	if err != nil {
		panic(err)
	}
	return Config{
		Dir: filepath.Join(home, "cells"), Home: home, Slots: 2, Self: own, Node: "n1", Cluster: "c1", Site: "s1",
		Dedicated: true, Blobs: blobs, NoNamespaces: c.mode != cell.Namespaced, maxLandlock: c.maxLandlock,
	}
}

// openDir returns a folder that permissions alone would let any user write.
func openDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "runner-test-")
	must(t, err)
	t.Cleanup(func() { must(t, cell.RemoveTree(dir)) })
	must(t, os.Chmod(dir, 0o777))
	return dir
}

func writeFile(t testing.TB, path, content string, mode os.FileMode) string {
	must(t, os.WriteFile(path, []byte(content), mode))
	must(t, os.Chmod(path, mode))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (n *node) command(origin overlay.ID, args ...string) *job.Manifest {
	n.jobs++
	return &job.Manifest{
		ID: job.ID(fmt.Sprint("job", n.jobs)), Origin: overlay.Contact{ID: origin},
		Program: args[0], Args: args, Path: "/usr/bin:/bin",
	}
}

// script passes its text in the environment, where braces are not placeholders.
func (n *node) script(origin overlay.ID, text string, args ...string) *job.Manifest {
	m := n.command(origin, append([]string{"/bin/sh", "-c", `eval "$SCRIPT"`, "sh"}, args...)...)
	m.Env = []string{"SCRIPT=" + text}
	return m
}

func (n *node) start(m *job.Manifest, indices ...job.Index) {
	start := core.Start{Job: m}
	for _, i := range indices {
		start.Tasks = append(start.Tasks, core.Task{Index: i, Try: 3})
	}
	n.Start(start)
}

func (n *node) next() core.Ran {
	n.t.Helper()
	select {
	case ran := <-n.reports:
		return ran
	case <-time.After(patience):
		n.t.Fatal("no report came")
		return core.Ran{}
	}
}

func (n *node) run(m *job.Manifest) job.Exit {
	n.t.Helper()
	n.start(m, 1)
	return n.ended()
}

func (n *node) ended() job.Exit {
	n.t.Helper()
	ran := n.next()
	if len(ran.Ended) != 1 || len(ran.Unstarted) != 0 {
		n.t.Fatalf("want one ended task, got %+v", ran)
	}
	return ran.Ended[0].Exit
}

// succeed runs a task that must succeed, and returns its stdout.
func (n *node) succeed(m *job.Manifest) string {
	n.t.Helper()
	exit := n.run(m)
	if exit.Outcome != job.Succeeded {
		n.t.Fatalf("%q %q: %s", m.Args, m.Env, describeExit(exit))
	}
	return string(n.read(m, exit.Stdout))
}

// fail runs a task that must start, and exit with an error.
func (n *node) fail(m *job.Manifest) {
	n.t.Helper()
	if exit := n.run(m); exit.Outcome != job.Exited {
		n.t.Errorf("%q %q should be refused: %s", m.Args, m.Env, describeExit(exit))
	}
}

func describeExit(e job.Exit) string {
	return fmt.Sprintf("outcome %d, code %d, reason %q, stdout %q, stderr %q", e.Outcome, e.Code, e.Reason, e.Stdout.Inline, e.Stderr.Inline)
}

func (n *node) read(m *job.Manifest, o job.Output) []byte {
	if o.Hash == nil {
		return o.Inline
	}
	f, err := n.cfg.Blobs.Open(m.ID, *o.Hash)
	must(n.t, err)
	defer func() { must(n.t, f.Close()) }()
	content, err := io.ReadAll(f)
	must(n.t, err)
	return content
}

func (n *node) livingCells() []int {
	n.cells.meter.mu.Lock()
	defer n.cells.meter.mu.Unlock()
	return append([]int(nil), n.cells.meter.living...)
}

// tree is a script of three sleeping processes, one of them daemonized, that
// can be told from all others on the machine by how long they sleep.
type tree string

func newTree() tree {
	var b [4]byte
	_, _ = rand.Read(b[:])
	return tree(fmt.Sprintf("600.%03d%03d%03d%03d", b[0], b[1], b[2], b[3]))
}

func (tr tree) script() string {
	return fmt.Sprintf("trap '' TERM HUP; (setsid sleep %[1]s >/dev/null 2>&1 &); sleep %[1]s & sleep %[1]s", tr)
}

// count returns how many of its processes have a status that holds some text.
func (tr tree) count(inStatus string) (count int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if _, err := strconv.Atoi(e.Name()); err == nil {
			line, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline")
			if string(line) != "sleep\x00"+string(tr)+"\x00" {
				continue
			}
			if status, _ := os.ReadFile("/proc/" + e.Name() + "/status"); bytes.Contains(status, []byte(inStatus)) {
				count++
			}
		}
	}
	return count
}

func (tr tree) alive() int { return tr.count("") }

func (tr tree) stopped() int { return tr.count("(stopped)") }

func (tr tree) awaitGrown(t testing.TB) {
	t.Helper()
	eventually(t, "the task's processes run", func() bool { return tr.alive() == 3 })
}

func (tr tree) checkGone(t testing.TB) {
	t.Helper()
	if left := tr.alive(); left > 0 {
		t.Errorf("%d of the task's processes outlived it", left)
	}
}
