package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

// An internet is a bridge between namespaces that have public addresses.
type internet struct {
	*testing.T
	hub   namespace
	hosts int
}

func newInternet(t *testing.T) *internet {
	needNamespaces(t, "nft")
	t.Parallel()
	net := &internet{T: t, hub: newNamespace(t)}
	net.hub.ip(t, "link add name hub type bridge\nlink set hub up")
	return net
}

// host returns a namespace whose interface wan has the returned address. What it
// sends to private addresses is lost.
func (net *internet) host() (namespace, string) {
	net.hosts++
	own, addr := newNamespace(net.T), fmt.Sprint("198.51.100.", net.hosts)
	net.hub.ip(net.T, "link add name port%d type veth peer name wan netns %d\nlink set port%[1]d master hub up", net.hosts, own)
	own.ip(net.T, "address add %s/24 dev wan\nlink set wan up\nlink set lo up\nroute add default via 198.51.100.254", addr)
	return own, addr
}

func (net *internet) public(m *machine) namespace {
	own, _ := net.host()
	m.moveInto(own)
	return own
}

// The kinds of NAT, as nftables' flags.
const (
	keepsPorts  = ""
	randomPorts = "fully-random"
)

// A household is a namespace behind a router that lets nothing in unasked. All have the same private network.
type household struct {
	inside, router namespace
	outside        string
}

func (net *internet) household(nat string, machines ...*machine) household {
	h := household{inside: newNamespace(net.T)}
	h.router, h.outside = net.host()
	h.router.ip(net.T, "link add name lan type veth peer name eth0 netns %d\naddress add 192.168.1.1/24 dev lan\nlink set lan up", h.inside)
	h.inside.ip(net.T, "address add 192.168.1.%d/24 dev eth0\nlink set eth0 up\nlink set lo up\nroute add default via 192.168.1.1", 10+net.hosts)
	h.router.execute(net.T, "echo 1 > /proc/sys/net/ipv4/ip_forward", "sh")
	h.router.execute(net.T, `table ip home {
		chain forwarded { type nat hook prerouting priority dstnat; }
		chain hide { type nat hook postrouting priority srcnat; oifname wan masquerade `+nat+`; }
		chain input { type filter hook input priority filter; iifname wan drop; }
		chain forward { type filter hook forward priority filter; ct status dnat accept; iifname wan ct state new drop; }
	}`, "nft", "-f", "-")
	for _, m := range machines {
		m.moveInto(h.inside)
	}
	return h
}

func forwardRule(outer uint16, inner string) string {
	return fmt.Sprintf("add rule ip home forwarded iifname wan tcp dport %d dnat to %s", outer, inner)
}

// counter returns a column of the line that starts with label, in a file of the namespace's /proc/net.
func (n namespace) counter(t *testing.T, file, label string, column int) int {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", n, file))
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > column && fields[0] == label {
			if count, err := strconv.Atoi(fields[column]); err == nil {
				return count
			}
		}
	}
	t.Fatalf("%s has no %s: %v", file, label, err)
	return 0
}

func needNamespaces(t *testing.T, programs ...string) {
	if os.Geteuid() != 0 {
		t.Skip("network namespaces need root")
	}
	for _, program := range append(programs, "ip", "nsenter") {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

// moveInto has the machine's node listen where it does by default.
func (m *machine) moveInto(n namespace) {
	m.via = n.enter()
	m.env = slices.DeleteFunc(m.env, func(variable string) bool { return strings.HasPrefix(variable, "GROVE_LISTEN=") })
}

func (m *machine) reach() api.Reach {
	m.Helper()
	home, err := config.OpenHome(m.home())
	m.check(err)
	node, err := client.Dial(home)
	m.check(err)
	defer node.Close()
	reach, err := node.Reach(m.Context())
	m.check(err)
	return reach
}

func (m *machine) awaitReach(what string, condition func(api.Reach) bool) {
	m.Helper()
	if !comesTrue(func() bool { return condition(m.reach()) }) {
		m.Fatalf("%s should %s: %+v", m.name, what, m.reach())
	}
}

func (m *machine) awaitRelays(count int) {
	m.Helper()
	m.awaitReach(fmt.Sprint("be unreachable, with relays: ", count), func(r api.Reach) bool { return r.State == api.ReachUnreachable && len(r.Relays) == count })
}

func (m *machine) awaitLink(peer *machine, kind api.LinkKind) {
	m.Helper()
	m.awaitReach(fmt.Sprintf("have a %s link to %s", kind, peer.name), func(r api.Reach) bool {
		id := m.row(peer.name).ID
		return slices.ContainsFunc(r.Links, func(l api.Link) bool { return l.Peer == id && l.Kind == kind })
	})
}
