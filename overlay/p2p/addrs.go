package p2p

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/grovegrid/grove/overlay"
)

// A node's addresses are direct ones and then, if it cannot be dialled, those of its relays:
//
//	/ip4/192.0.2.7/tcp/7420
//	/dns4/lab.example.org/tcp/7420
//	/ip4/192.0.2.7/tcp/7420/p2p/RELAY/p2p-circuit
//	/p2p-circuit, while it has none
const (
	maxDirectAddrs = 12
	addrsPerRelay  = 2
	maxAddrs       = maxDirectAddrs + maxRelays*addrsPerRelay // that a node advertises
	maxDirectBytes = 120                                      // of one address, so that all fit in a greeting
	relaySuffix    = "/p2p-circuit"
	maxAnnounced   = 4
)

// CheckAddr reports whether addr is a multiaddr of the kind that a node can listen on.
func CheckAddr(addr string) error {
	_, err := parseAddr(addr)
	return err
}

// CheckAnnounce reports whether addrs can be Config.Announce.
func CheckAnnounce(addrs []string) error {
	if len(addrs) > maxAnnounced {
		return fmt.Errorf("there are %d addresses: the limit is %d", len(addrs), maxAnnounced)
	}
	for _, addr := range addrs {
		if _, err := parseDirect(addr); err != nil {
			return err
		}
	}
	return nil
}

func parseAddr(addr string) (ma.Multiaddr, error) {
	m, err := ma.NewMultiaddr(addr)
	if err != nil || len(m) != 2 || (m[0].Code() != ma.P_IP4 && m[0].Code() != ma.P_IP6) || m[1].Code() != ma.P_TCP {
		return nil, fmt.Errorf("%.80q is not a TCP multiaddr: write it like /ip4/0.0.0.0/tcp/4001", addr)
	}
	return m, nil
}

// parseDirect also takes a host's name.
func parseDirect(addr string) (ma.Multiaddr, error) {
	m, err := ma.NewMultiaddr(addr)
	hosts := []int{ma.P_IP4, ma.P_IP6, ma.P_DNS, ma.P_DNS4, ma.P_DNS6}
	if err != nil || len(addr) > maxDirectBytes || strings.ContainsFunc(addr, unicode.IsSpace) ||
		len(m) != 2 || !slices.Contains(hosts, m[0].Code()) || m[1].Code() != ma.P_TCP {
		return nil, fmt.Errorf("%.80q is not a host and a TCP port in at most %d bytes: write it like /ip4/192.0.2.7/tcp/7420", addr, maxDirectBytes)
	}
	return m, nil
}

// relayAddr is the address of a node that the relay at addr has a link to.
func relayAddr(addr string, relay overlay.ID) string {
	id, _ := peerID(relay) // it was made from a key
	return addr + "/p2p/" + id.String() + relaySuffix
}

func isRelayAddr(addr string) bool { return strings.HasSuffix(addr, relaySuffix) }

func parseRelayAddr(text string) (addr string, relay overlay.ID, ok bool) {
	addr, name, _ := strings.Cut(strings.TrimSuffix(text, relaySuffix), "/p2p/")
	if !isRelayAddr(text) || !isDirect(addr) {
		return "", "", false
	}
	id, err := peer.Decode(name)
	if err != nil {
		return "", "", false
	}
	key, err := id.ExtractPublicKey()
	if err != nil {
		return "", "", false
	}
	relay, ok = nodeID(key)
	return addr, relay, ok
}

func isDirect(addr string) bool {
	_, err := parseDirect(addr)
	return err == nil
}

func validAddrs(addrs []string) bool {
	return len(addrs) <= maxAddrs && !slices.ContainsFunc(addrs, func(addr string) bool {
		_, _, isRelay := parseRelayAddr(addr)
		return !isRelay && !isDirect(addr) && addr != relaySuffix
	})
}

// splitAddrs drops repeats, nonsense, and what is too much to dial.
func splitAddrs(addrs []string) (direct []string, relays []overlay.Contact) {
	for _, text := range addrs {
		addr, id, isRelay := parseRelayAddr(text)
		k := slices.IndexFunc(relays, func(r overlay.Contact) bool { return r.ID == id })
		switch {
		case !isRelay && len(direct) < 2*maxDirectAddrs && !slices.Contains(direct, text) && isDirect(text):
			direct = append(direct, text)
		case isRelay && k >= 0:
			relays[k].Addrs = append(relays[k].Addrs, addr)
		case isRelay && len(relays) < 2*maxRelays:
			relays = append(relays, overlay.Contact{ID: id, Addrs: []string{addr}})
		}
	}
	return direct, relays
}

func putFirst(addrs []string, first string) []string {
	return slices.Insert(slices.DeleteFunc(slices.Clone(addrs), func(a string) bool { return a == first }), 0, first)
}

// withWorked puts the address that this node dialled first: the peer may not know that it has it.
func (c *conn) withWorked(addrs []string) []string {
	if !c.dialled || c.circuit() != nil {
		return addrs
	}
	return putFirst(addrs, c.RemoteMultiaddr().String())
}

func addrPort(a net.Addr) netip.AddrPort {
	tcp := a.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(tcp.Addr().Unmap().WithZone(""), tcp.Port())
}

func multiaddr(a net.Addr) ma.Multiaddr { return ma.StringCast(addrText(addrPort(a))) }

func addrText(a netip.AddrPort) string {
	ip, family := a.Addr().Unmap(), "ip6"
	if ip.Is4() {
		family = "ip4"
	}
	return fmt.Sprintf("/%s/%s/tcp/%d", family, ip, a.Port())
}

// ipOf reports false for an address that names a host.
func ipOf(addr string) (netip.Addr, bool) {
	m, err := parseAddr(addr)
	if err != nil {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(m[0].RawValue())
}

func isLoopback(addr string) bool {
	ip, _ := ipOf(addr)
	return ip.IsLoopback()
}

// ListenAddrs returns Config.Listen with the ports that were picked.
func (n *Network) ListenAddrs() []string {
	var addrs []string
	for _, b := range n.bound() {
		addrs = append(addrs, addrText(b))
	}
	return addrs
}

func (n *Network) bound() (addrs []netip.AddrPort) {
	for _, l := range n.listeners {
		addrs = append(addrs, addrPort(l.Addr()))
	}
	return addrs
}

// advertise replaces each wildcard in bound with the local addresses of its family, loopback last.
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
	for _, a := range found {
		addrs = append(addrs, addrText(a))
	}
	return addrs
}

// interfaceIPs lists the addresses of the interfaces that are up. Those with no
// carrier, such as an unused container bridge, come last. It reads no routes, so it
// needs no default route.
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
