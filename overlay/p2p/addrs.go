package p2p

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const maxAddrs = 16 // that a node advertises, or that are dialled for one

// CheckAddr reports whether addr is a multiaddr of the kind that a node can listen on.
func CheckAddr(addr string) error {
	_, err := parseAddr(addr)
	return err
}

func parseAddr(addr string) (ma.Multiaddr, error) {
	m, err := ma.NewMultiaddr(addr)
	if err != nil || len(m) != 2 || (m[0].Code() != ma.P_IP4 && m[0].Code() != ma.P_IP6) || m[1].Code() != ma.P_TCP {
		return nil, fmt.Errorf("%.80q is not a TCP multiaddr: write it like /ip4/0.0.0.0/tcp/4001", addr)
	}
	return m, nil
}

// ListenAddrs returns Config.Listen with the ports that were picked.
func (n *Network) ListenAddrs() []string {
	var addrs []string
	for _, l := range n.listeners {
		addrs = append(addrs, l.Multiaddr().String())
	}
	return addrs
}

// Addrs returns where peers can dial this node now, loopback last. It reads the
// interfaces and not the routes, so it needs no default route.
func (n *Network) Addrs() []string {
	var bound []netip.AddrPort
	for _, l := range n.listeners {
		bound = append(bound, l.Addr().(*net.TCPAddr).AddrPort())
	}
	local, err := interfaceIPs()
	if err != nil {
		n.log.Warn("cannot list the network interfaces; name an address with --listen", "error", err)
	}
	return advertise(bound, local)
}

// advertise replaces each wildcard in bound with the local addresses of its family.
func advertise(bound []netip.AddrPort, local []netip.Addr) []string {
	var found []netip.AddrPort
	for _, b := range bound {
		ip := b.Addr().Unmap()
		if !ip.IsUnspecified() {
			found = append(found, netip.AddrPortFrom(ip, b.Port()))
			continue
		}
		for _, l := range local {
			// A link-local IPv6 address means nothing without the dialler's own zone.
			if l.Is4() == ip.Is4() && (l.Is4() || !l.IsLinkLocalUnicast()) {
				found = append(found, netip.AddrPortFrom(l, b.Port()))
			}
		}
	}
	remoteness := func(a netip.AddrPort) int {
		if a.Addr().IsLoopback() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b netip.AddrPort) int { return cmp.Compare(remoteness(b), remoteness(a)) })

	var addrs []string
	for _, a := range found[:min(len(found), maxAddrs)] {
		if m, err := manet.FromNetAddr(net.TCPAddrFromAddrPort(a)); err == nil {
			addrs = append(addrs, m.String())
		}
	}
	return addrs
}

// interfaceIPs lists the addresses of the interfaces that are up. Those with no
// carrier, such as an unused container bridge, come last.
func interfaceIPs() ([]netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var running, waiting []netip.Addr
	for _, in := range interfaces {
		if in.Flags&net.FlagUp == 0 {
			continue
		}
		addrs, err := in.Addrs()
		if err != nil {
			return nil, err
		}
		for _, a := range addrs {
			prefix, err := netip.ParsePrefix(a.String())
			switch {
			case err != nil:
			case in.Flags&net.FlagRunning != 0:
				running = append(running, prefix.Addr())
			default:
				waiting = append(waiting, prefix.Addr())
			}
		}
	}
	return append(running, waiting...), nil
}
