package p2p

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/p2p/net/nat"
)

const remapAfter = 5 * time.Minute // a failure

// mapPort keeps a port forwarded by the router, over UPnP or NAT-PMP, to the first IPv4 listener.
func (n *Network) mapPort(remap <-chan struct{}) {
	bound := n.bound()
	k := slices.IndexFunc(bound, func(b netip.AddrPort) bool { return b.Addr().Is4() && !b.Addr().IsLoopback() })
	if k < 0 {
		n.log.Warn("--port-map has no port to map: --listen on an IPv4 address other than loopback")
		return
	}
	for n.ctx.Err() == nil {
		err := n.holdMapping(int(bound[k].Port()), remap)
		n.standing.setMapped("")
		if err == nil || n.ctx.Err() != nil {
			continue
		}
		n.log.Warn("the router forwards no port; turn on UPnP or NAT-PMP there, or forward one and give --announce", "error", err)
		select {
		case <-remap:
		case <-time.After(remapAfter):
		case <-n.ctx.Done():
		}
	}
}

// holdMapping returns nil when the router may be another.
func (n *Network) holdMapping(port int, remap <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(n.ctx, nat.DiscoveryTimeout)
	router, err := nat.DiscoverNAT(ctx)
	cancel()
	if err != nil {
		return err
	}
	// The library may be waiting for a router that is gone, which must not hold up
	// the node's exit. A mapping lapses by itself a minute after its last renewal.
	defer func() {
		closed, done := context.WithTimeout(context.Background(), flushTimeout)
		go func() {
			defer done()
			_ = router.Close() // never fails
		}()
		<-closed.Done()
	}()
	if err := router.AddMapping(n.ctx, "tcp", port); err != nil {
		return err
	}
	for {
		addr, ok := router.GetMapping("tcp", port)
		if !ok {
			return errors.New("it refused")
		}
		n.standing.setMapped(addrText(addr))
		select {
		case <-time.After(nat.CacheTime):
		case <-remap:
			return nil
		case <-n.ctx.Done():
			return nil
		}
	}
}

func (s *standing) setMapped(addr string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mapped = addr
}
