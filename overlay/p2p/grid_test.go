package p2p

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

const anyPort = "/ip4/127.0.0.1/tcp/0"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testNode is a Network that writes down all that it is told.
type testNode struct {
	*Network
	t *testing.T

	mu     sync.Mutex
	events map[overlay.ID][]string
	heard  []string
	linked map[overlay.ID]overlay.Contact
	rtt    time.Duration
	role   overlay.Role
	logged bytes.Buffer
	hold   chan struct{} // if set, Received waits for it
}

func (n *testNode) note(peer overlay.ID, event string) {
	n.events[peer] = append(n.events[peer], event)
}

func (n *testNode) Linked(peer overlay.Contact, rtt time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.linked[peer.ID], n.rtt = peer, rtt
	n.note(peer.ID, "linked")
}

func (n *testNode) Unlinked(peer overlay.ID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.note(peer, "unlinked")
}

func (n *testNode) Received(from overlay.ID, role overlay.Role, frame []byte) {
	n.mu.Lock()
	n.role = role
	n.note(from, string(frame))
	hold := n.hold
	n.mu.Unlock()
	if hold != nil {
		<-hold
	}
}

func (n *testNode) Heard(from overlay.ID, role overlay.Role, group overlay.Group, data []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.heard = append(n.heard, said(from, role, group, string(data)))
}

func said(from overlay.ID, role overlay.Role, group overlay.Group, data string) string {
	return fmt.Sprintf("%.8s %s %s %s", from, role, group, data)
}

// Bulk reads a length, and echoes that many bytes.
func (n *testNode) Bulk(from overlay.ID, _ overlay.Role, rw io.ReadWriteCloser) {
	n.mu.Lock()
	n.note(from, "bulk")
	n.mu.Unlock()
	var size int64
	if _, err := fmt.Fscanln(rw, &size); err == nil {
		_, _ = io.CopyN(rw, rw, size)
	}
}

func (n *testNode) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.logged.Write(p)
}

func (n *testNode) id() overlay.ID { return n.identity.ID() }

func (n *testNode) contact() overlay.Contact { return overlay.Contact{ID: n.id(), Addrs: n.Addrs()} }

func (n *testNode) waitFor(what string, done func() bool) {
	n.t.Helper()
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		n.mu.Lock()
		ok, log := done(), n.logged.String()
		n.mu.Unlock()
		if ok {
			return
		}
		if time.Since(start) > 30*time.Second {
			n.t.Fatalf("gave up waiting for %s; the log has:\n%s", what, log)
		}
	}
}

// expect waits for exactly these events from a peer, since the last expect.
func (n *testNode) expect(peer overlay.ID, want ...string) {
	n.t.Helper()
	var got []string
	n.waitFor(fmt.Sprintf("%.20q", want[:min(len(want), 5)]), func() bool {
		if got = n.events[peer]; len(got) < len(want) {
			return false
		}
		delete(n.events, peer)
		return true
	})
	if !slices.Equal(got, want) {
		n.t.Fatalf("got events %.20q, want %.20q", got, want)
	}
}

// expectGossip waits for exactly these messages, in any order, since the last call.
func (n *testNode) expectGossip(want ...string) {
	n.t.Helper()
	var got []string
	n.waitFor(fmt.Sprint(len(want), " gossip messages"), func() bool {
		if got = n.heard; len(got) < len(want) {
			return false
		}
		n.heard = nil
		return true
	})
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		n.t.Fatalf("heard %.60q, want %.60q", got, want)
	}
}

func (n *testNode) expectLog(text string) {
	n.t.Helper()
	n.waitFor(text, func() bool { return strings.Contains(n.logged.String(), text) })
}

func (n *testNode) invite(terms trust.Terms) string {
	n.t.Helper()
	return must(n.identity.Invite(terms, n.Addrs()))
}

// redeem tries again as a real joiner does, since a loaded machine can time out.
func (n *testNode) redeem(token string) (inviter overlay.Contact, err error) {
	for range 5 {
		if inviter, err = n.Redeem(n.t.Context(), token); !errors.Is(err, ErrUnreachable) {
			break
		}
	}
	return inviter, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cfg Config) *testNode {
	t.Helper()
	n := &testNode{t: t, events: map[overlay.ID][]string{}, linked: map[overlay.ID]overlay.Contact{}}
	if cfg.Identity == nil {
		cfg.Identity = must(trust.Open(t.TempDir()))
	}
	if cfg.Listen == nil {
		cfg.Listen = []string{anyPort}
	}
	cfg.Handler, cfg.Log = n, hclog.New(&hclog.LoggerOptions{Output: n, Level: hclog.Debug})
	n.Network = must(Listen(cfg))
	t.Cleanup(func() { check(t, n.Close()) })
	return n
}

func founder(t *testing.T) *testNode {
	n := start(t, Config{})
	check(t, n.identity.CreateGrid())
	return n
}

// enrol makes an identity in admin's grid without using the network.
func enrol(admin *testNode, role overlay.Role) *trust.Identity {
	identity := must(trust.Open(admin.t.TempDir()))
	token := must(trust.ParseToken(admin.invite(trust.Terms{Role: role})))
	check(admin.t, identity.Accept(token, must(admin.identity.Grant(token.Secret, identity.ID()))))
	return identity
}

func member(admin *testNode) *testNode {
	return start(admin.t, Config{Identity: enrol(admin, overlay.RoleMember)})
}

func connect(from, to *testNode) {
	from.t.Helper()
	from.Send(to.contact(), []byte("hi"))
	from.expect(to.id(), "linked")
	to.expect(from.id(), "linked", "hi")
}

func numbers(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprint(i)
	}
	return all
}

func sendAll(from *testNode, to overlay.Contact, frames []string) {
	for _, f := range frames {
		from.Send(to, []byte(f))
	}
}
