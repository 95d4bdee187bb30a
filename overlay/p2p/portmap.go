package p2p

import (
	"context"
	"net/netip"
	"slices"
	"time"
)

const (
	mappingLife = 10 * time.Minute // so that a node that crashes leaves no port open for long
	renewEvery  = time.Minute      // which also finds the router's new address
	remapAfter  = 5 * time.Minute  // a failure
	routerTime  = 10 * time.Second
)

// mapPort keeps a port of the router forwarded to the first IPv4 listener.
func (n *Network) mapPort(remap <-chan struct{}) {
	bound := n.bound()
	k := slices.IndexFunc(bound, func(b netip.AddrPort) bool { return b.Addr().Is4() && !b.Addr().IsLoopback() })
	if k < 0 {
		n.log.Warn("--port-map has no port to map: --listen on an IPv4 address other than loopback")
		return
	}
	for n.ctx.Err() == nil {
		err := n.holdMapping(bound[k].Port(), remap)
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

// holdMapping returns nil when the router may be another, or the Network ends.
func (n *Network) holdMapping(port uint16, remap <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(n.ctx, routerTime)
	r, err := findRouter(ctx, port)
	cancel()
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		r.release(ctx)
	}()
	for {
		ctx, cancel := context.WithTimeout(n.ctx, routerTime)
		outside, err := r.forward(ctx)
		cancel()
		if err != nil {
			return err
		}
		n.standing.setMapped(addrText(outside))
		select {
		case <-time.After(renewEvery):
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
