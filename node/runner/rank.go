package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pmi"
	"github.com/grovegrid/grove/node/runner/cell"
)

// rank is a task's part in its gang, from before it starts until it has ended.
type rank struct {
	number int
	net    bool
	link   *pmi.Link
	peers  []netip.AddrPort
	member context.Context
	leave  context.CancelFunc

	manager io.ReadWriteCloser // the node's end of the task's PMI_FD
	serving sync.WaitGroup
	served  error
}

// joinGang returns once every rank of the gang is ready to start.
func (s *slot) joinGang(o order) (*rank, error) {
	r := &rank{number: o.Job.Rank(o.Tasks[0].Index), net: o.Job.Needs.Net}
	r.member, r.leave = context.WithCancel(o.stopped)
	if r.number == 0 {
		s.gangs.Open(r.member, o.Gang)
	}
	waiting, cancel := context.WithTimeout(r.member, pmi.Patience)
	defer cancel()
	stream, err := s.dialHub(waiting, o)
	if err == nil {
		context.AfterFunc(r.member, func() { _ = stream.Close() })
		defer context.AfterFunc(waiting, r.leave)()
		r.link, err = pmi.Join(stream, o.Gang, r.number)
	}
	if err == nil {
		r.peers, err = r.link.Meet(r.member, r.net)
	}
	if err != nil {
		if errors.Is(waiting.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("the other ranks did not start within %v", pmi.Patience)
		}
		r.leave()
		return nil, err
	}
	return r, nil
}

func (s *slot) dialHub(ctx context.Context, o order) (io.ReadWriteCloser, error) {
	host := o.Gang.Hosts[o.Gang.Ranks[0]]
	if host.ID == s.cfg.Self {
		ours, hubs := net.Pipe()
		go s.gangs.Serve(host.ID, hubs)
		return ours, nil
	}
	stream, err := s.cfg.DialGang(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the node of rank 0: %w", err)
	}
	return stream, nil
}

// variables returns what tells a program its place in the gang. Each rank sees
// only its own GPUs and shared memory, so it is told that it has a machine to itself.
func (r *rank) variables() []string {
	number, size := strconv.Itoa(r.number), strconv.Itoa(len(r.peers))
	peers := make([]string, len(r.peers))
	for i, peer := range r.peers {
		peers[i] = peer.String()
	}
	env := []string{
		"GROVE_RANK=" + number, "GROVE_RANKS=" + size, "GROVE_PEERS=" + strings.Join(peers, ","),
		"RANK=" + number, "WORLD_SIZE=" + size, "LOCAL_RANK=0", "LOCAL_WORLD_SIZE=1",
		"MASTER_ADDR=" + r.peers[0].Addr().String(), "MASTER_PORT=" + strconv.Itoa(int(r.peers[0].Port())),
		"PMI_FD=" + strconv.Itoa(cell.ManagerFD), "PMI_RANK=" + number, "PMI_SIZE=" + size,
	}
	if !r.net {
		return append(env, "UCX_TLS=self")
	}
	env = append(env,
		"MPIR_CVAR_NOLOCAL=1", "UCX_TLS=tcp,self", "FI_PROVIDER=tcp", "NCCL_SHM_DISABLE=1", "NCCL_P2P_DISABLE=1",
		"UCX_TCP_PREFER_DEFAULT=n", // which would read /proc/net, closed to guests without namespaces
	)
	if name := interfaceOf(r.peers[r.number].Addr()); name != "" {
		for _, v := range []string{"UCX_NET_DEVICES=", "FI_TCP_IFACE=", "GLOO_SOCKET_IFNAME=", "NCCL_SOCKET_IFNAME=="} {
			env = append(env, v+name)
		}
	}
	return env
}

func interfaceOf(addr netip.Addr) string {
	all, _ := net.Interfaces()
	for _, candidate := range all {
		prefixes, _ := candidate.Addrs()
		for _, text := range prefixes {
			if prefix, err := netip.ParsePrefix(text.String()); err == nil && prefix.Addr() == addr {
				return candidate.Name
			}
		}
	}
	return ""
}

var errNeedsNet = errors.New("an MPI program needs the network: add --net")

// manage is the process manager of the task, which may never ask for one.
func (r *rank) manage(p *process) {
	r.manager = p.manager
	r.serving.Go(func() {
		if r.net || len(r.peers) == 1 {
			r.served = r.link.Manage(p.manager, func() { cell.AnswerFlushes(p.cmd.Process.Pid) })
		} else if n, _ := p.manager.Read(make([]byte, 1)); n > 0 {
			r.served = errNeedsNet
		}
		if errors.Is(r.served, pmi.ErrLeft) && r.member.Err() != nil {
			r.served = pmi.ErrUnfinished // it was this rank that left
		}
		if r.served != nil && !errors.Is(r.served, pmi.ErrUnfinished) {
			_ = p.send(cell.KindKill, nil) // a dead cell is noticed by the reader
		}
	})
}

// finish leaves the gang, and waits for the process manager.
func (r *rank) finish() {
	r.leave()
	if r.manager != nil {
		_ = r.manager.Close()
	}
	r.serving.Wait()
}

// judge adds what the process manager saw to how a task ended. An MPI program
// that goes without a word would leave the other ranks waiting for ever.
func (r *rank) judge(exit *job.Exit) {
	r.finish()
	ordinary := exit.Outcome == job.Exited || exit.Outcome == job.Signalled && !errors.Is(r.served, pmi.ErrUnfinished)
	if r.served == nil || exit.Outcome != job.Succeeded && !ordinary {
		return
	}
	var abort pmi.AbortError
	switch {
	case errors.Is(r.served, pmi.ErrLeft):
		exit.Outcome, exit.Code = job.Abandoned, 0
	case errors.As(r.served, &abort):
		exit.Outcome, exit.Code = job.Exited, max(int(uint8(abort)), 1)
	case exit.Outcome != job.Exited:
		exit.Outcome, exit.Code = job.Exited, 1
	}
	exit.Reason = r.served.Error()
}
