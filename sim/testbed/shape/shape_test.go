//go:build unix

package shape

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTable returns a table whose hosts a, b and c all have the same route, and its
// path. It stays mapped, since a closed connection's lanes may still be draining.
func newTable(t testing.TB, rtt time.Duration, r Route, cuttable bool) (*Table, string) {
	path := filepath.Join(t.TempDir(), "links")
	table, err := Create(path, Layout{Hosts: []overlay.ID{"a", "b", "c"}, Pipes: 1, Cuttable: cuttable, Route: func(int, int) Route { return r }})
	check(t, err)
	table.SetRTT(0, 1, rtt)
	table.SetRTT(2, 1, rtt)
	return table, path
}

// dial connects a host to b, through its own view of the table as another process would.
func dial(t *testing.T, path string, from overlay.ID) (dialler, answerer net.Conn) {
	table, err := Open(path)
	check(t, err)
	dialler, answerer = net.Pipe()
	dialler = table.Shape(dialler, from, "b")
	t.Cleanup(func() { _, _ = dialler.Close(), answerer.Close() })
	return dialler, answerer
}

func roundTrip(t *testing.T, c net.Conn) time.Duration {
	t.Helper()
	start := time.Now()
	_, err := c.Write([]byte{1})
	check(t, err)
	_, err = io.ReadFull(c, make([]byte, 1))
	check(t, err)
	return time.Since(start)
}

func echo(c net.Conn) { _, _ = io.Copy(c, c) }

func TestOnlyLinksThatDifferFromLoopbackAreShaped(t *testing.T) {
	for _, c := range []struct {
		name             string
		rtt              time.Duration
		route            Route
		cuttable, shaped bool
		to               overlay.ID
	}{
		{name: "near", rtt: 300 * time.Microsecond, route: Route{Bandwidth: 125e6}, to: "b"},
		{name: "a stranger", rtt: time.Second, to: "z"},
		{name: "far", rtt: time.Millisecond, to: "b", shaped: true},
		{name: "slow", route: Route{Bandwidth: 1e6}, to: "b", shaped: true},
		{name: "lossy", route: Route{Loss: 0.01}, to: "b", shaped: true},
		{name: "cuttable", cuttable: true, to: "b", shaped: true},
	} {
		table, _ := newTable(t, c.rtt, c.route, c.cuttable)
		raw, _ := net.Pipe()
		got := table.Shape(raw, "a", c.to)
		if (got != raw) != c.shaped {
			t.Errorf("%s: shaped is %v", c.name, !c.shaped)
		}
		check(t, got.Close())
	}
}

func TestDelayIncludesConnectingAndFollowsDrift(t *testing.T) {
	const rtt = 40 * time.Millisecond
	table, path := newTable(t, rtt, Route{}, false)
	start := time.Now()
	a, b := dial(t, path, "a")
	go echo(b)
	if roundTrip(t, a); time.Since(start) < 2*rtt {
		t.Errorf("connecting and a round trip took %v", time.Since(start))
	}
	table.SetRTT(1, 0, 3*rtt)
	if took := roundTrip(t, a); took < 3*rtt {
		t.Errorf("a round trip of %v took %v", 3*rtt, took)
	}
}

func TestLossDelaysButLosesNothing(t *testing.T) {
	_, path := newTable(t, 0, Route{Loss: 1}, false)
	a, b := dial(t, path, "a")
	go echo(b)
	if took := roundTrip(t, a); took < 2*resendTime {
		t.Errorf("two resends took %v", took)
	}
}

func TestTransfersShareAPipeAndArriveWhole(t *testing.T) {
	_, path := newTable(t, 2*time.Millisecond, Route{Bandwidth: 2e6, Loss: 0.01}, false)
	data := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	start := time.Now()
	var transfers sync.WaitGroup
	for _, from := range []overlay.ID{"a", "c"} {
		sender, receiver := dial(t, path, from)
		if from == "c" { // the other direction is shaped too
			sender, receiver = receiver, sender
		}
		transfers.Go(func() {
			_, _ = sender.Write(data)
			_ = sender.Close()
		})
		transfers.Go(func() {
			if got, err := io.ReadAll(receiver); err != nil || !bytes.Equal(got, data) {
				t.Errorf("got %d bytes of %d, or not in order: %v", len(got), len(data), err)
			}
		})
	}
	transfers.Wait()
	if took := time.Since(start); took < 300*time.Millisecond {
		t.Errorf("600 kB passed a pipe of 2 MB a second in %v", took)
	}
}

func TestACutHoldsBytesUntilItHeals(t *testing.T) {
	table, path := newTable(t, 0, Route{}, true)
	a, b := dial(t, path, "a")
	go echo(b)
	table.SetSide(1, 1)
	_, err := a.Write([]byte("x"))
	check(t, err)
	check(t, a.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	got := make([]byte, 1)
	if _, err := a.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("reading across a cut: %v", err)
	}
	table.SetSide(1, 0)
	check(t, a.SetReadDeadline(time.Time{}))
	if _, err := a.Read(got); err != nil || string(got) != "x" {
		t.Fatalf("after healing: %q, %v", got, err)
	}
}

func TestADamagedTableIsRefused(t *testing.T) {
	_, path := newTable(t, 0, Route{}, false)
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path+"2", content[:len(content)-1], 0o600))
	if _, err := Open(path + "2"); err == nil || !strings.Contains(err.Error(), "not a table of links") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	table, _ := newTable(f, time.Second, Route{Bandwidth: 1}, false)
	f.Add(bytes.Clone(table.memory))
	f.Fuzz(func(_ *testing.T, data []byte) {
		aligned := append(make([]byte, 0, len(data)+64), data...)
		if table, err := parse(aligned); err == nil {
			for i := range table.routes {
				(&lane{table: table, route: &table.routes[i]}).book(1, 0)
			}
		}
	})
}
