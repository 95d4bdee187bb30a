package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
)

var long = flag.Bool("long", false, "run the demonstrations at full size, which takes minutes")

func TestNodesBehindTwoNATsRunAJobWithFiles(t *testing.T) {
	t.Parallel()
	files, size, seconds := 4, 1_000_000, 0
	if *long {
		files, size, seconds = 10, 10_000_000, 14
	}
	for kind, nat := range map[api.LinkKind]string{api.LinkPunched: keepsPorts, api.LinkRelayed: randomPorts} {
		t.Run(string(kind), func(t *testing.T) {
			net := newInternet(t)
			server, desk, worker := neighbour(t, "server", 0), neighbour(t, "desk", 0), neighbour(t, "worker", 1)
			server.env = append(server.env, "GROVE_DISK=4MB") // too little to keep a copy, so it gets only what it relays
			public, office := net.public(server), net.household(nat, desk)
			net.household(nat, worker)
			formGrid(server, desk, worker)
			desk.run("run", "--", "true")
			desk.awaitLink(worker, kind)

			names, noise := make([]string, files), rand.NewChaCha8([32]byte{})
			for k := range names {
				content := make([]byte, size)
				_, _ = noise.Read(content) // never fails
				names[k] = fmt.Sprint("part", k)
				desk.write(names[k], string(content))
			}
			before, began := public.counter(t, "dev", "wan:", 1), time.Now()
			// Each file comes back changed, or the desk would have no need to fetch it.
			line := fmt.Sprintf(`sleep %d; (echo changed; cat "$0") > "$0.out"`, seconds)
			desk.run(slices.Concat([]string{"run", "-o", "{}.out", "--", "sh", "-c", line, "{}", ":::"}, names)...)
			relayed := public.counter(t, "dev", "wan:", 1) - before
			t.Logf("%d bytes went each way in %v, and the server received %d", files*size, time.Since(began).Round(time.Second), relayed)

			for _, name := range names {
				if desk.read(name+".out") != "changed\n"+desk.read(name) {
					t.Errorf("%s came back wrong", name)
				}
			}
			for _, task := range desk.tasks() {
				if task.Node != worker.name || task.Attempts != 1 {
					t.Errorf("a task ran on %s in %d attempts", task.Node, task.Attempts)
				}
			}
			if kind == api.LinkPunched && relayed > files*size/10 || kind == api.LinkRelayed && relayed < 2*files*size {
				t.Errorf("the server received %d bytes", relayed)
			}
			desk.awaitLink(worker, kind)
			desk.awaitRelays(1)
			if r := desk.reach(); len(r.Observed) == 0 || !strings.Contains(r.Observed[0], office.outside) || server.reach().State != api.ReachReachable {
				t.Errorf("the desk says %+v, and the server %+v", r, server.reach())
			}
			if sent := office.inside.counter(t, "snmp", "Udp:", 4); sent > 0 {
				t.Errorf("the desk sent %d datagrams, with neither --mdns nor --port-map", sent)
			}
		})
	}
}

func TestManyNodesJoinAtOnceFromBehindOneAddress(t *testing.T) {
	net, count := newInternet(t), 5
	if *long {
		count = 50
	}
	server, lab := neighbour(t, "server", 0), make([]*machine, count)
	for k := range lab {
		lab[k] = neighbour(t, fmt.Sprint("pc", k), 1)
	}
	net.public(server)
	net.household(keepsPorts, lab...)
	server.up()
	token, began := server.invite("--uses", fmt.Sprint(count)), time.Now()
	for _, m := range lab {
		m.launch("--join", token)
	}
	for _, m := range lab {
		m.awaitUp()
	}
	joined := time.Since(began)
	server.awaitTree(append([]*machine{server}, lab...)...)
	t.Logf("%d nodes had joined after %v, and were in one tree after %v", count, joined.Round(time.Millisecond), time.Since(began).Round(time.Millisecond))
	for _, m := range lab {
		m.awaitRelays(1)
	}
}

func TestHiddenNodesOutliveTheirRelayAndTheirAddress(t *testing.T) {
	net := newInternet(t)
	first, second, desk, laptop := neighbour(t, "first", 0), neighbour(t, "second", 0), neighbour(t, "desk", 0), neighbour(t, "laptop", 1)
	net.public(first)
	net.public(second)
	net.household(randomPorts, desk)
	home := net.household(randomPorts, laptop)
	formGrid(first, second, desk, laptop)
	desk.run("run", "--", "true")
	desk.awaitRelays(2)

	first.kill()
	desk.run("run", "--", "true")
	desk.awaitTree(second, desk, laptop)
	if !slices.Contains(desk.row(second.name).Manages, "cluster") {
		t.Errorf("the one reachable node should manage:\n%s", desk.run("nodes"))
	}

	home.inside.ip(t, "address flush dev eth0\naddress add 192.168.1.200/24 dev eth0\nroute add default via 192.168.1.1")
	laptop.awaitReach("have its new address", func(r api.Reach) bool { return strings.Contains(r.Addrs[0], "192.168.1.200") })
	desk.run("run", "--", "true")
	desk.awaitLink(laptop, api.LinkRelayed)
}

// While the laptop is frozen, its router gets another address, which no packet tells it of.
func TestLaptopThatSleptThroughATaskComesBack(t *testing.T) {
	if !*long {
		t.Skip("waits for a keep-alive to fail: use -long")
	}
	net := newInternet(t)
	desk, laptop := neighbour(t, "desk", 0), neighbour(t, "laptop", 1)
	net.public(desk)
	home := net.household(keepsPorts, laptop)
	formGrid(desk, laptop)
	nap := newNap()
	job := desk.start("run", "--", "sh", "-c", fmt.Sprintf("sleep %s; echo done", nap))
	desk.awaitSleepers(nap, 1)

	laptop.signal(syscall.SIGSTOP)
	home.router.ip(t, "address flush dev wan\naddress add 198.51.100.200/24 dev wan")
	desk.awaitReach("lose its link", func(r api.Reach) bool { return len(r.Links) == 0 })
	laptop.signal(syscall.SIGCONT)
	woke := time.Now()
	desk.awaitLink(laptop, api.LinkDirect)
	t.Logf("the laptop was linked again %v after waking", time.Since(woke).Round(time.Millisecond))
	desk.await("the job", func() bool {
		for _, pid := range nap.sleepers() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // its node may have stopped it first
		}
		return desk.tasks()[0].Exit != nil
	})
	if out := job.finish(0); out != "done\n" {
		t.Errorf("the job printed %q", out)
	}
}

func TestAnnouncedPortLetsAHiddenAdminInvite(t *testing.T) {
	net := newInternet(t)
	admin, guest := neighbour(t, "admin", 0), neighbour(t, "guest", 1)
	office := net.household(randomPorts, admin)
	net.household(randomPorts, guest)
	office.router.execute(t, forwardRule(17420, "192.168.1.11:7420"), "nft", "-f", "-")
	admin.up("--listen", "/ip4/0.0.0.0/tcp/7420", "--announce", office.outside+":17420")
	admin.down()
	formGrid(admin, guest)
	guest.awaitLink(admin, api.LinkDirect)
}

func TestMDNSReunitesNodesWhoseAddressesAllChanged(t *testing.T) {
	net := newInternet(t)
	machines := []*machine{neighbour(t, "a", 1), neighbour(t, "b", 1)}
	places := []namespace{net.public(machines[0]), net.public(machines[1])}
	formGrid(machines...)
	for _, m := range machines {
		m.down()
	}
	for k, m := range machines {
		places[k].ip(t, "address flush dev wan\naddress add 203.0.113.%d/24 dev wan", k+1)
		m.up("--mdns")
	}
	machines[0].awaitTree(machines...)
}

func TestPortMapMakesANodeReachable(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(*gateway){"NAT-PMP": (*gateway).serveNATPMP, "UPnP": (*gateway).serveUPnP} {
		t.Run(name, func(t *testing.T) {
			net := newInternet(t)
			admin, guest := neighbour(t, "admin", 0), neighbour(t, "guest", 1)
			office := &gateway{T: t, household: net.household(randomPorts, admin)}
			net.household(randomPorts, guest)
			serve(office)
			admin.up("--port-map")
			admin.awaitReach("have a mapped port", func(r api.Reach) bool { return r.Addrs[0] == r.Mapped && strings.Contains(r.Mapped, office.outside) })
			guest.up("--join", admin.invite())
			guest.awaitLink(admin, api.LinkDirect)
			if admin.down(); !office.released.Load() {
				t.Error("the node left its port open")
			}
		})
	}
}
