package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
)

const patience = 45 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func refused(t *testing.T, err error, kind api.Kind, words string) {
	t.Helper()
	if e, ok := errors.AsType[*api.Error](err); !ok || e.Kind != kind || !strings.Contains(e.Message, words) {
		t.Fatalf("got %v, want an error of kind %s that says %q", err, kind, words)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// peer is a real node in the test's process, with a client once it is ready.
type peer struct {
	*client.Client
	t     *testing.T
	ctx   context.Context
	home  config.Home
	info  api.Info
	log   logBuffer
	ready chan api.Info
	ended chan struct{}
	err   error
	quit  context.CancelFunc
}

func newHome(t *testing.T) config.Home {
	home, err := config.OpenHome(t.TempDir())
	check(t, err)
	return home
}

func settings(name string, slots config.Slots) config.Node {
	return config.Node{Name: name, Site: "site", Cluster: "lab", Slots: &slots, Listen: []string{"/ip4/127.0.0.1/tcp/0"}}
}

// launch starts a node without waiting for it.
func launch(t *testing.T, opts Options) *peer {
	if runtime.GOOS != "linux" {
		t.Skip("native tasks need Linux")
	}
	p := &peer{t: t, home: opts.Home, ready: make(chan api.Info, 1), ended: make(chan struct{})}
	opts.Settings.Dedicated = opts.senses == nil
	opts.Log = hclog.New(&hclog.LoggerOptions{Output: &p.log, Level: hclog.Debug})
	opts.Ready = func(info api.Info) { p.ready <- info }
	requests, cancel := context.WithTimeout(context.Background(), patience)
	life, quit := context.WithCancel(context.Background())
	p.ctx, p.quit = requests, quit
	go func() {
		p.err = Run(life, opts)
		close(p.ended)
	}()
	t.Cleanup(func() {
		cancel()
		quit()
		<-p.ended
		if t.Failed() {
			t.Logf("log of %q:\n%s", p.info.Name, p.log.String())
		}
	})
	return p
}

func (p *peer) connected() *peer {
	p.t.Helper()
	select {
	case p.info = <-p.ready:
	case <-p.ended:
		p.t.Fatalf("the node ended: %v", p.err)
	case <-p.ctx.Done():
		p.t.Fatal("the node did not start")
	}
	var err error
	p.Client, err = client.Dial(p.home)
	check(p.t, err)
	p.t.Cleanup(p.Close)
	return p
}

func up(t *testing.T, home config.Home, s config.Node) *peer {
	t.Helper()
	return launch(t, Options{Home: home, Settings: s}).connected()
}

// result waits for Run to return.
func (p *peer) result() error {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-p.ctx.Done():
		p.t.Fatal("the node did not end")
	}
	return p.err
}

func (p *peer) stop() {
	p.t.Helper()
	p.quit()
	check(p.t, p.result())
}

// invited returns s with a token from p.
func (p *peer) invited(terms api.Terms, s config.Node) config.Node {
	p.t.Helper()
	var err error
	s.Join, err = p.Invite(p.ctx, terms)
	check(p.t, err)
	return s
}

func (p *peer) sees(count int) (rows []api.Node) {
	p.t.Helper()
	eventually(p.t, "the grid is whole", func() bool {
		var err error
		rows, err = p.Nodes(p.ctx)
		check(p.t, err)
		live := 0
		for _, row := range rows {
			if row.State == api.NodeUp {
				live++
			}
		}
		return live == count && len(rows) == count
	})
	return rows
}

// script submits tasks that run a shell script.
func (p *peer) script(tasks uint32, text string) string {
	p.t.Helper()
	id, err := p.Submit(p.ctx, &job.Spec{
		Program: "/bin/sh", Args: []string{"sh", "-c", text, "sh", "{}"}, Path: "/usr/bin:/bin",
		Axes: []job.Axis{{First: 1, Step: 1, Count: tasks}},
	})
	check(p.t, err)
	return string(id)
}

func (p *peer) follow(ref string, order api.Order, from api.Cursor) (results []job.Result, last api.Progress) {
	p.t.Helper()
	check(p.t, p.Watch(p.ctx, ref, api.Watch{Order: order, Follow: true, From: from}, func(u client.Update) error {
		results, last = append(results, u.Results...), u.Progress
		return nil
	}))
	return results, last
}

func (p *peer) awaitStatus(ref, what string, holds func(api.Status) bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		status, err := p.Status(p.ctx, ref)
		check(p.t, err)
		return holds(status)
	})
}

func (p *peer) stdout(ref string, r job.Result) []byte {
	p.t.Helper()
	if r.Stdout.Hash == nil {
		return r.Stdout.Inline
	}
	content, err := p.Blob(p.ctx, job.ID(ref), *r.Stdout.Hash)
	check(p.t, err)
	data, err := io.ReadAll(content)
	check(p.t, errors.Join(err, content.Close()))
	return data
}

// indices returns the tasks of some results, each of which must be there once.
func indices(t *testing.T, results []job.Result) (set job.Set) {
	t.Helper()
	for _, r := range results {
		set.Insert(r.Index)
	}
	equal(t, "results against distinct tasks", len(results), set.Len())
	return set
}
