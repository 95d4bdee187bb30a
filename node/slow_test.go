package node

import (
	"context"
	"errors"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

// A gate holds up whoever passes it while it is shut.
type gate struct {
	sync.RWMutex
	waiting atomic.Int32
}

func (g *gate) pass() {
	g.waiting.Add(1)
	g.RLock()
	defer g.RUnlock()
	g.waiting.Add(-1)
}

// shut lasts until open is called or the test ends.
func (g *gate) shut(t *testing.T) (open func()) {
	g.Lock()
	open = sync.OnceFunc(g.Unlock)
	t.Cleanup(open)
	return open
}

func TestAHungDiskStopsOnlyWhatMustBeStored(t *testing.T) {
	t.Parallel()
	var disk gate
	a := launch(t, Options{Home: newHome(t), Settings: settings("a", 0), beforeCommit: disk.pass, diskSpace: func(dir string) (int64, int64, error) {
		disk.pass()
		return diskSpace(dir)
	}}).connected()
	id := a.script(3, `printf %9000s $1`)
	joiner := a.invited(api.Terms{}, settings("b", 1))
	needConfinement(a)
	open := disk.shut(t)

	b := launch(t, Options{Home: newHome(t), Settings: joiner, retention: keepsNoCopy}).connected()
	a.sees(2)
	eventually(t, "the tasks have been leased and run", func() bool { return countBlobs(t, b) == 3 && disk.waiting.Load() > 1 })
	status, err := a.Status(a.ctx, id)
	check(t, err)
	equal(t, "results shown before they are on disk", status.Succeeded, 0)
	a.sees(2)
	open()
	equal(t, "outputs", a.outputs(id), []string{"1", "2", "3"})
}

func TestANodeWhoseLedgerIsFullHearsNothingButStillAnswers(t *testing.T) {
	var disk gate
	l, err := ledger.Open(filepath.Join(t.TempDir(), "ledger.db"), hclog.NewNullLogger())
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	l.BeforeCommit = disk.pass
	open := disk.shut(t)
	results := make([]job.Result, 100)
	for k := range results {
		results[k].Stdout.Inline = make([]byte, job.MaxInline)
	}
	for mark := uint64(1); !l.Full(); mark++ {
		l.Apply([]core.Write{core.PutResults{Job: "gone", Results: results}}, mark)
		equal(t, "under 25 MB wait for the disk", mark < 30, true)
	}

	path, _ := overlay.StartingPlace("site", "lab")
	n := &node{ledger: l, loop: newLoop(), ctx: t.Context(), life: t.Context()}
	n.core = core.New(core.Config{Self: overlay.Contact{ID: "a"}, Path: path}, core.Memory{})
	for range inboxSize {
		n.post(core.Woke{})
	}
	for range 20 {
		go func() { _ = n.do(t.Context(), func() {}) }()
		n.turn(time.NewTimer(time.Hour), n.calls, nil)
	}
	equal(t, "events left waiting", len(n.inbox), inboxSize)
	open()
	eventually(t, "the ledger has room", func() bool { return !l.Full() })
}

func TestAHungLookupHoldsUpNeitherALinkNorAJob(t *testing.T) {
	var lookups atomic.Int32
	usual := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = usual })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		lookups.Add(1)
		<-t.Context().Done()
		return nil, errors.New("the test is over")
	}}
	named := settings("a", 0)
	named.Announce = []string{"/dns4/hung.invalid/tcp/7420"}
	a := up(t, newHome(t), named)
	b := needConfinement(up(t, newHome(t), a.invited(api.Terms{}, settings("b", 1))))
	equal(t, "the other node's job", a.outputs(a.script(1, `echo far`)), []string{"far"})

	a.stop() // which leaves b only the name to try
	equal(t, "its own job", b.outputs(b.script(1, `echo near`)), []string{"near"})
	equal(t, "a lookup began", lookups.Load() > 0, true)
}

// gatedConn is a link to a peer that takes in and sends nothing while its gate is shut.
type gatedConn struct {
	net.Conn
	gate *gate
}

func (c gatedConn) Read(p []byte) (int, error) {
	defer c.gate.pass()
	return c.Conn.Read(p)
}

func (c gatedConn) Write(p []byte) (int, error) {
	c.gate.pass()
	return c.Conn.Write(p)
}

func TestAHungPeerHoldsUpNoJob(t *testing.T) {
	t.Parallel()
	var link gate
	a := up(t, newHome(t), settings("a", 1))
	shaper := func(c net.Conn, _, _ overlay.ID) net.Conn { return gatedConn{c, &link} }
	launch(t, Options{Home: newHome(t), Settings: a.invited(api.Terms{}, settings("b", 0)), Shaper: shaper}).connected()
	a.sees(2)
	a.awaitSafe(a.script(1, `true`)) // so it is sent a copy of each job
	link.shut(t)

	large := shell(1, `echo $1`)
	large.Env = slices.Repeat([]string{"A=" + strings.Repeat("a", 100_000)}, 10) // more than a stream's window
	equal(t, "output", a.outputs(a.submitWith(nil, large)), []string{"1"})
	eventually(t, "the peer has been sent something", func() bool { return link.waiting.Load() > 0 })
}

func TestASlowPeerTakesOnlyItsOwnLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLanes().outputs
		ctx, cancel := context.WithCancel(t.Context())
		var entered, refused atomic.Int32
		for range l.each + l.waiting + 3 {
			go func() {
				if leave, err := l.enter(ctx, "slow"); err == nil {
					entered.Add(1)
					<-ctx.Done()
					leave()
				} else if ctx.Err() == nil {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		equal(t, "entered, and refused", []int32{entered.Load(), refused.Load()}, []int32{int32(l.each), 3})
		leave, err := l.enter(ctx, "fast")
		check(t, err)
		leave()
		cancel()
		synctest.Wait()
		equal(t, "peers remembered", len(l.peers), 0)
	})
}

func TestAPeerThatStopsAskingOrReadingIsHungUpOn(t *testing.T) {
	o := stocked(t)
	o.put(parcelFor("origin", 1))
	request := append(append([]byte{byte(forOutputs), 1, 'j', 1}, printed.Hash[:]...), 0)
	for _, said := range [][]byte{nil, request[:3], request} {
		synctest.Test(t, func(t *testing.T) {
			n := &node{outbox: o, ready: make(chan struct{}), life: t.Context()}
			close(n.ready)
			near, far := net.Pipe()
			go func() { _, _ = near.Write(said) }()
			began := time.Now()
			if err := n.serveStream("origin", overlay.RoleMember, far); !errors.Is(err, io.ErrClosedPipe) || time.Since(began) != serveTimeout {
				t.Errorf("after %d bytes: %v, in %v", len(said), err, time.Since(began))
			}
		})
	}
}

func TestAJobPastTheLimitIsRefusedUntilOneEnds(t *testing.T) {
	t.Parallel()
	a := launch(t, Options{Home: newHome(t), Settings: settings("a", 0), maxJobs: 2}).connected()
	first := a.script(1, `true`)
	a.script(1, `true`)
	_, err := a.Submit(a.ctx, shell(1, `true`))
	refused(t, err, api.Refused, "2 unfinished jobs")
	_, err = a.Cancel(a.ctx, first)
	check(t, err)
	eventually(t, "there is room", func() bool { _, err := a.Submit(a.ctx, shell(1, `true`)); return err == nil })
}

func TestAnOutputThatArrivesAsItsJobIsRemovedIsNotLeftBehind(t *testing.T) {
	t.Parallel()
	var disk gate
	home := newHome(t)
	a := launch(t, Options{Home: home, Settings: settings("a", 0), tendEvery: time.Hour, diskSpace: func(dir string) (int64, int64, error) {
		if begun, _ := filepath.Glob(filepath.Join(dir, "blobs", "partial", "*")); len(begun) > 0 {
			disk.pass()
		}
		return diskSpace(dir)
	}}).connected()
	open := disk.shut(t)
	needConfinement(up(t, newHome(t), a.invited(api.Terms{}, settings("b", 1))))
	id := a.script(1, `printf %9000s late`)
	eventually(t, "the output is being written", func() bool { return disk.waiting.Load() > 0 })
	removed := make(chan error)
	go func() { _, err := a.Remove(a.ctx, id, true); removed <- err }()
	eventually(t, "the job is gone", func() bool {
		return len(a.lists(func(c *client.Client) ([]api.Status, error) { return c.Jobs(a.ctx) })) == 0
	})
	open()
	check(t, <-removed)
	a.stop()
	equal(t, "outputs", countBlobs(t, a), 0)
}
