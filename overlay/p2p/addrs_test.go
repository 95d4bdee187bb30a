package p2p

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestAdvertisedAddressesPutLoopbackLast(t *testing.T) {
	var local []netip.Addr
	for _, s := range []string{"127.0.0.1", "::1", "192.0.2.7", "fe80::1", "2001:db8::7"} {
		local = append(local, netip.MustParseAddr(s))
	}
	var bound []netip.AddrPort
	for _, s := range []string{"0.0.0.0:1", "[::]:2", "192.0.2.9:3"} {
		bound = append(bound, netip.MustParseAddrPort(s))
	}
	want := []string{"/ip4/192.0.2.7/tcp/1", "/ip6/2001:db8::7/tcp/2", "/ip4/192.0.2.9/tcp/3", "/ip4/127.0.0.1/tcp/1", "/ip6/::1/tcp/2"}
	if got := advertise(bound, local); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestListenSaysWhichAddressFailed(t *testing.T) {
	taken := founder(t).ListenAddrs()[0]
	for _, addr := range []string{taken, "", "127.0.0.1:4001", "/ip4/127.0.0.1", "/ip4/127.0.0.1/udp/0/quic-v1"} {
		_, err := Listen(Config{Identity: stranger(t), Listen: []string{anyPort, addr}})
		if err == nil || !strings.Contains(err.Error(), addr) {
			t.Errorf("listening on %q gave %v", addr, err)
		}
	}
}
