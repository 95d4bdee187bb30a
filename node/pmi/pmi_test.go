package pmi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// gangOf puts each rank on a host of its own, at these addresses.
func gangOf(addrs ...string) *core.Gang {
	g := &core.Gang{Key: 42}
	for rank, addr := range addrs {
		g.Hosts = append(g.Hosts, overlay.Contact{ID: overlay.ID(fmt.Sprint("host", rank)), Addrs: strings.Fields(addr)})
		g.Ranks = append(g.Ranks, uint32(rank))
	}
	return g
}

func join(t *testing.T, hubs *Hubs, peer overlay.ID, g *core.Gang, rank int) (*Link, io.Closer) {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	go hubs.Serve(peer, theirs)
	link, err := Join(ours, g, rank)
	if err != nil {
		t.Error(err)
	}
	return link, ours
}

// together runs each rank of a gang, whose hub opens only after they have joined.
func together(t *testing.T, g *core.Gang, run func(rank int, l *Link)) {
	var hubs Hubs
	var ranks sync.WaitGroup
	for rank, host := range g.Ranks {
		link, stream := join(t, &hubs, g.Hosts[host].ID, g, rank)
		ranks.Go(func() {
			defer func() { _ = stream.Close() }()
			run(rank, link)
		})
	}
	hubs.Open(t.Context(), g)
	ranks.Wait()
}

// converse returns the answers to some requests.
func converse(l *Link, requests string) (string, error) {
	var answers bytes.Buffer
	err := l.Manage(struct {
		io.Reader
		io.Writer
	}{strings.NewReader(requests), &answers}, func() {})
	return answers.String(), err
}

func TestWhatARankPutsIsThereAfterTheBarrier(t *testing.T) {
	together(t, gangOf("", "", ""), func(rank int, l *Link) {
		got, err := converse(l, fmt.Sprintf(`cmd=init pmi_version=1 pmi_subversion=1
cmd=get_universe_size
cmd=get kvsname=grove key=PMI_process_mapping
cmd=put kvsname=grove key=k%d value=a b=%[1]d
cmd=get kvsname=grove key=k%d
cmd=barrier_in
cmd=get kvsname=grove key=k%[2]d
cmd=put kvsname=grove key=long value=%s
cmd=barrier_in
cmd=finalize
`, rank, (rank+1)%3, strings.Repeat("x", maxValue+1)))
		want := fmt.Sprintf(`cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0
cmd=universe_size size=3 rc=0
cmd=get_result rc=0 msg=success value=(vector,(0,3,1))
cmd=put_result rc=0 msg=success
cmd=get_result rc=-1 msg=key_not_found value=unknown
cmd=barrier_out rc=0
cmd=get_result rc=0 msg=success value=a b=%d
cmd=put_result rc=-1 msg=over_the_limit
cmd=barrier_out rc=0
cmd=finalize_ack rc=0
`, (rank+1)%3)
		if got != want || err != nil {
			t.Errorf("rank %d: %v\n%s", rank, err, got)
		}
	})
}

func TestARankThatGoesEndsTheBarrier(t *testing.T) {
	for last, cause := range map[string]string{
		"":                           "without calling MPI_Finalize",
		"cmd=abort exitcode=7\n":     "MPI_Abort with code 7",
		"mcmd=spawn\n":               `"spawn", which Grove does not do`,
		strings.Repeat("x", maxLine): "more than 4096 bytes",
	} {
		together(t, gangOf("", ""), func(rank int, l *Link) {
			_, err := converse(l, "cmd=init\ncmd=barrier_in\n"+[]string{"cmd=barrier_in\n", last}[rank])
			if rank == 0 && !errors.Is(err, ErrLeft) || rank == 1 && !strings.Contains(fmt.Sprint(err), cause) {
				t.Errorf("rank %d, where one is %s: %v", rank, cause, err)
			}
		})
	}
}

func TestOnlyARanksHostWithTheKeyGetsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hubs Hubs
		g := gangOf("")
		hubs.Open(t.Context(), g)
		gathers := func(peer overlay.ID, key uint64, rank int) bool {
			link, _ := join(t, &hubs, peer, &core.Gang{Key: key, Ranks: g.Ranks}, rank)
			_, err := link.Gather([]byte("x"))
			return err == nil
		}
		if gathers("host0", 41, 0) || gathers("stranger", 42, 0) || gathers("host0", 42, 1) {
			t.Error("a wrong key, host or rank got in")
		}
		if !gathers("host0", 42, 0) || gathers("host0", 42, 0) {
			t.Error("the rank should get in, once")
		}
	})
}

func TestAPartPastTheLimitIsRefused(t *testing.T) {
	together(t, gangOf(""), func(_ int, l *Link) {
		if _, err := l.Gather(make([]byte, MaxPart+1)); err == nil {
			t.Error("it was taken")
		}
	})
}

func TestRanksMeetAtAddressesThatAnswer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("ranks run only on Linux")
	}
	g := gangOf("/ip4/127.0.0.1/tcp/1", "/ip4/127.0.0.2/tcp/1/p2p/relay/p2p-circuit /ip4/127.0.0.3/udp/1/quic-v1")
	g.Ranks = []uint32{0, 1, 1, 0}
	var met [4][]netip.AddrPort
	together(t, g, func(rank int, l *Link) {
		var err error
		if met[rank], err = l.Meet(t.Context(), true); err != nil {
			t.Error(err)
		}
	})
	ports := map[uint16]bool{}
	for rank, peer := range met[0] {
		if want := []string{"127.0.0.1", "127.0.0.3"}[g.Ranks[rank]]; peer.Addr().String() != want || ports[peer.Port()] || !slices.Equal(met[rank], met[0]) {
			t.Errorf("rank %d in %v", rank, met)
		}
		ports[peer.Port()] = true
	}
}

func TestAnotherListenerIsNotTakenForARank(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go answer(listener, []byte("theirs"))
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	for token, want := range map[string]byte{"theirs": 1, "ours..": 0} {
		if got := try(t.Context(), []netip.Addr{at.Addr()}, at.Port(), []byte(token)); got != want {
			t.Errorf("looking for %q: %b", token, got)
		}
	}
}

// scripted is a stream whose peer says these bytes and reads nothing.
type scripted struct{ io.Reader }

func (scripted) Write(p []byte) (int, error) { return len(p), nil }
func (scripted) Close() error                { return nil }

func FuzzManage(f *testing.F) {
	f.Add("cmd=init\ncmd=put key=a value=b\ncmd=barrier_in\ncmd=get key=c\n", appendFrame(nil, appendFrame(appendFrame(nil, []byte("c")), []byte("d"))))
	f.Fuzz(func(t *testing.T, requests string, round []byte) {
		answers, _ := converse(&Link{stream: scripted{bytes.NewReader(appendFrame(nil, round))}, gang: gangOf("")}, requests)
		for line := range strings.Lines(answers) {
			if !strings.HasPrefix(line, "cmd=") || len(line) > maxLine {
				t.Errorf("it answered %q", line)
			}
		}
	})
}

func FuzzServe(f *testing.F) {
	f.Add(appendFrame([]byte{version, 8: 42, 12: 0}, []byte("part")))
	f.Fuzz(func(t *testing.T, said []byte) {
		var hubs Hubs
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		hubs.Open(ctx, gangOf(""))
		if hubs.Serve("host0", scripted{bytes.NewReader(said)}); len(hubs.waiting) > 0 {
			t.Error("the stream still counts as waiting")
		}
	})
}
