package pmi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/grovegrid/grove/overlay"
)

const (
	// maxCandidates is how many of a host's addresses are tried: a byte's bits.
	maxCandidates = 8
	// A host's addresses have probePatience to answer, and once one has, the rest have probeGrace.
	probePatience = 10 * time.Second
	probeGrace    = 250 * time.Millisecond
	tokenSize     = 8
)

// Meet waits for every rank, and returns an address and a free port for each.
// This rank's port is kept from other ranks until ctx ends. With probe, each
// host has connected to the address of every other.
func (l *Link) Meet(ctx context.Context, probe bool) ([]netip.AddrPort, error) {
	listener, err := reservePort(ctx)
	if err != nil {
		return nil, err
	}
	token := make([]byte, tokenSize)
	_, _ = rand.Read(token)
	defer func() { _ = listener.Close() }()
	go answer(listener, token)

	cards, err := l.gatherSized(binary.BigEndian.AppendUint16(token[:tokenSize:tokenSize], listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	if err != nil {
		return nil, err
	}
	port := func(rank int) uint16 { return binary.BigEndian.Uint16(cards[rank][tokenSize:]) }

	// For each host, a bit for each of its addresses that this rank vouches for.
	// A host's first rank does the trying, and is the one that is tried.
	hosts, ours := l.gang.Hosts, int(l.gang.Ranks[l.rank])
	first := func(host int) int { return slices.Index(l.gang.Ranks, uint32(host)) }
	reached := bytes.Repeat([]byte{1<<maxCandidates - 1}, len(hosts))
	var probing sync.WaitGroup
	for host := range hosts {
		if rank := first(host); probe && first(ours) == l.rank && host != ours && rank >= 0 {
			probing.Go(func() { reached[host] = try(ctx, candidates(hosts[host]), port(rank), cards[rank][:tokenSize]) })
		}
	}
	probing.Wait()
	reports, err := l.gatherSized(reached)
	if err == nil { // no task may start while a peer's port still leads to its node
		_ = listener.Close()
		_, err = l.Gather(nil)
	}
	if err != nil {
		return nil, err
	}

	addrs := make([]netip.Addr, len(hosts))
	for host, contact := range hosts {
		common := byte(1<<maxCandidates - 1)
		for _, report := range reports {
			common &= report[host]
		}
		known := candidates(contact)
		best := bits.TrailingZeros8(common)
		if best >= len(known) {
			return nil, fmt.Errorf("the other ranks cannot all connect to rank %d at any of %v; they need a direct route to its TCP ports", first(host), known)
		}
		addrs[host] = known[best]
	}
	peers := make([]netip.AddrPort, len(cards))
	for rank, host := range l.gang.Ranks {
		peers[rank] = netip.AddrPortFrom(addrs[host], port(rank))
	}
	return peers, nil
}

// gatherSized is Gather where every part has one size.
func (l *Link) gatherSized(part []byte) ([][]byte, error) {
	parts, err := l.Gather(part)
	if slices.ContainsFunc(parts, func(p []byte) bool { return len(p) != len(part) }) {
		return nil, errGarbled
	}
	return parts, err
}

// candidates returns the addresses at which a host listens, the best first. A
// loopback address works for all only if the gang is on one machine.
func candidates(host overlay.Contact) (addrs []netip.Addr) {
	for _, multiaddr := range host.Addrs {
		parts := strings.Split(multiaddr, "/")
		if len(parts) < 3 || slices.Contains(parts, "p2p-circuit") {
			continue
		}
		if addr, err := netip.ParseAddr(parts[2]); err == nil && (addr.IsLoopback() || addr.IsGlobalUnicast()) {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	distance := func(a netip.Addr) int {
		switch {
		case a.IsLoopback():
			return 0
		case a.IsPrivate():
			return 1
		}
		return 2
	}
	slices.SortFunc(addrs, func(a, b netip.Addr) int {
		return cmp.Or(a.BitLen()-b.BitLen(), distance(a)-distance(b), a.Compare(b))
	})
	addrs = slices.Compact(addrs)
	return addrs[:min(len(addrs), maxCandidates)]
}

// answer shows its token to whoever connects, since an address such as
// 172.17.0.1 may lead to another machine than the one that is meant.
func answer(listener net.Listener, token []byte) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			_ = conn.SetDeadline(time.Now().Add(probePatience))
			_, _ = conn.Write(token)
			_, _ = conn.Read(make([]byte, 1))
			hangUp(conn)
		}()
	}
}

// hangUp resets a connection, so that no trace of it keeps a task from binding the port.
func hangUp(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

// try returns a bit for each address at which the token is shown.
func try(ctx context.Context, addrs []netip.Addr, port uint16, token []byte) (reached byte) {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	results := make(chan byte)
	for i, addr := range addrs {
		go func() {
			var bit byte
			if shows(ctx, netip.AddrPortFrom(addr, port), token) {
				bit = 1 << i
				time.AfterFunc(probeGrace, cancel)
			}
			results <- bit
		}()
	}
	for range addrs {
		reached |= <-results
	}
	return reached
}

func shows(ctx context.Context, at netip.AddrPort, token []byte) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.String())
	if err != nil {
		return false
	}
	defer hangUp(conn)
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	shown := make([]byte, len(token))
	_, err = io.ReadFull(conn, shown)
	return err == nil && bytes.Equal(shown, token)
}
