package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/grovegrid/grove/balancer/lazy"
)

var hostName = lazy.Regexp(`^([\w-]+\.)*[A-Za-z][\w-]*\.?$`)

// parseAnnounce takes HOST:PORT or multiaddrs. For none, the list is empty but not nil.
func parseAnnounce(items []string) ([]string, error) {
	addrs := []string{}
	if len(items) == 1 && strings.EqualFold(items[0], "none") {
		return addrs, nil
	}
	for _, item := range items {
		addr, ok := announced(item)
		if !ok {
			return nil, fmt.Errorf("%q is no address that others can dial: write a host and a TCP port, such as 203.0.113.7:7420 or lab.example.org:7420", item)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

func announced(text string) (addr string, ok bool) {
	family := "tcp"
	if m, err := multiaddr.NewMultiaddr(text); err == nil && len(m) == 2 && m[1].Code() == multiaddr.P_TCP {
		if family, text, err = manet.DialArgs(m); err != nil {
			return "", false
		}
	}
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		return "", false
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return "", false
	}
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return fmt.Sprintf("/dns%s/%s/tcp/%d", strings.TrimPrefix(family, "tcp"), host, port), hostName().MatchString(host)
	}
	kind := "ip6"
	if ip = ip.Unmap(); ip.Is4() {
		kind = "ip4"
	}
	return fmt.Sprintf("/%s/%s/tcp/%d", kind, ip, port), !ip.IsUnspecified() && !ip.IsMulticast() && ip.Zone() == ""
}
