//go:build linux

package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// pair is two nodes that can open streams to each other.
type pair [2]*node

var pairIDs = [2]overlay.ID{own, guest}

func newPair(t *testing.T, c confinement, options ...func(*Config)) (p pair) {
	for i := range p {
		p[i] = newNode(t, c, append(options, func(cfg *Config) {
			cfg.Self, cfg.AllowNet = pairIDs[i], true
			cfg.DialGang = func(context.Context, overlay.Contact) (io.ReadWriteCloser, error) {
				ours, theirs := net.Pipe()
				go p[1-i].ServeGang(pairIDs[i], theirs)
				return ours, nil
			}
		})...)
	}
	return p
}

// gangOf deals that many ranks to the two nodes in turn.
func gangOf(m *job.Manifest, ranks int) *core.Gang {
	m.Ranks = uint32(ranks)
	g := &core.Gang{Key: rand.Uint64()}
	for _, id := range pairIDs {
		g.Hosts = append(g.Hosts, overlay.Contact{ID: id, Addrs: []string{"/ip4/127.0.0.1/tcp/1"}})
	}
	for rank := range ranks {
		g.Ranks = append(g.Ranks, uint32(rank%2))
	}
	return g
}

func (p pair) start(m *job.Manifest, g *core.Gang, ranks ...int) {
	for _, rank := range ranks {
		p[rank%2].Start(core.Start{Slot: rank / 2, Job: m, Tasks: []core.Task{{Index: job.Index(rank + 1)}}, Gang: g})
	}
}

// runFour runs four ranks, rank 0 last, and returns their exits in rank order.
func (p pair) runFour(m *job.Manifest) (exits [4]job.Exit) {
	p.start(m, gangOf(m, 4), 3, 2, 1, 0)
	for rank := range exits {
		ended := p[rank%2].next().Ended[0]
		exits[ended.Index-1] = ended.Exit
	}
	return exits
}

// ring is a task that listens where GROVE_PEERS says, and sends its rank to the next.
func ring() error {
	rank, _ := strconv.Atoi(os.Getenv("GROVE_RANK"))
	peers := strings.Split(os.Getenv("GROVE_PEERS"), ",")
	l, err := net.Listen("tcp", peers[rank])
	if err != nil {
		return err
	}
	for ; ; time.Sleep(5 * time.Millisecond) {
		if next, err := net.Dial("tcp", peers[(rank+1)%len(peers)]); err == nil {
			_, _ = fmt.Fprint(next, rank)
			_ = next.Close()
			break
		}
	}
	previous, err := l.Accept()
	if err == nil {
		master := net.JoinHostPort(os.Getenv("MASTER_ADDR"), os.Getenv("MASTER_PORT"))
		fmt.Printf("%s/%s %s/%s %v ", os.Getenv("GROVE_RANK"), os.Getenv("GROVE_RANKS"), os.Getenv("RANK"), os.Getenv("WORLD_SIZE"), master == peers[0])
		_, err = io.Copy(os.Stdout, previous)
	}
	return err
}

func TestRanksReachEachOtherAtTheirAddresses(t *testing.T) {
	for _, c := range confinements[:2] {
		t.Run(c.name, func(t *testing.T) {
			p := newPair(t, c, shareProbe)
			for rank, exit := range p.runFour(online(p[0].probe(own, "ring"))) {
				if want := fmt.Sprintf("%d/4 %[1]d/4 true %d", rank, (rank+3)%4); string(exit.Stdout.Inline) != want {
					t.Errorf("rank %d: %s", rank, describeExit(exit))
				}
			}
			p[0].succeed(p[0].script(own, `test ! -e /proc/self/fd/3 -a -z "$GROVE_RANK"`))
		})
	}
}

func TestNoRankStartsWithoutTheOthers(t *testing.T) {
	p := newPair(t, confinements[0])
	m := p[0].command(own, "/bin/true")
	p.start(m, gangOf(m, 3), 0, 1)
	p[1].Stop(0)
	if ran := p[1].next(); len(ran.Unstarted) != 1 {
		t.Errorf("the stopped rank: %+v", ran)
	}
	p[0].Stop(0)
	if ran := p[0].next(); len(ran.Unstarted) != 1 && ran.Ended[0].Outcome != job.Abandoned {
		t.Errorf("the other: %+v", ran)
	}
}

func TestARankSaysWhyItCannotJoin(t *testing.T) {
	p := newPair(t, confinements[0])
	m := online(p[0].command(own, "/bin/true"))
	p[1].cfg.DialGang = func(context.Context, overlay.Contact) (io.ReadWriteCloser, error) { return nil, errors.New("no route") }
	p.start(m, gangOf(m, 2), 1)
	if exit := p[1].ended(); exit.Outcome != job.NotStarted || !strings.Contains(exit.Reason, "rank 0: no route") {
		t.Error(describeExit(exit))
	}
}

func TestMPIPrograms(t *testing.T) {
	const source = "../pmi/testdata/solver.c"
	compiler, err := exec.LookPath("mpicc.mpich")
	if _, missing := os.Stat(source); err != nil || missing != nil {
		t.Skip(err, missing)
	}
	dir := openDir(t)
	solver := dir + "/solver"
	if out, err := exec.Command(compiler, "-o", solver, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	share := func(cfg *Config) { cfg.Shares = []string{dir} }
	for _, c := range confinements {
		t.Run(c.name, func(t *testing.T) {
			p := newPair(t, c, share)
			for rank, exit := range p.runFour(online(p[0].command(own, solver))) {
				want := fmt.Sprintf("rank %d of 4: sum 14, from %d\n", rank, (rank+3)%4)
				if exit.Outcome != job.Succeeded || string(exit.Stdout.Inline) != want || exit.Stderr.Size+exit.Files.Size > 0 {
					t.Errorf("rank %d: %s", rank, describeExit(exit))
				}
			}
		})
	}
	t.Run("alone, without a network", func(t *testing.T) {
		p := newPair(t, confinements[0], share)
		m := p[0].command(guest, solver)
		p.start(m, gangOf(m, 1), 0)
		if exit := p[0].ended(); string(exit.Stdout.Inline) != "rank 0 of 1: sum 0, from 0\n" {
			t.Error(describeExit(exit))
		}
	})
	t.Run("late", func(t *testing.T) {
		p := newPair(t, confinements[0], share)
		for rank, exit := range p.runFour(online(p[0].command(own, solver, "late"))) {
			if exit.Outcome != job.Succeeded || exit.Stdout.Size+exit.Stderr.Size > 0 {
				t.Errorf("rank %d: %s", rank, describeExit(exit))
			}
		}
	})
	for cause, args := range map[string][]string{"MPI_Abort with code 7": {"abort"}, "without calling MPI_Finalize": {"vanish"}, "add --net": nil} {
		t.Run(cause, func(t *testing.T) {
			p := newPair(t, confinements[0], share)
			m := p[0].command(own, append([]string{solver}, args...)...)
			m.Needs.Net = args != nil
			p.start(m, gangOf(m, 2), 0, 1)
			exit := p[1].ended()
			if exit.Outcome != job.Exited || exit.Code == 0 || !strings.Contains(exit.Reason, cause) {
				t.Error(describeExit(exit))
			}
		})
	}
}
