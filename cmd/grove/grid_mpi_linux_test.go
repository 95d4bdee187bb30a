package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// mpiMachines returns a submitter with a compiled MPI program in its folder, and
// two machines that can run two ranks each.
func mpiMachines(t *testing.T) []*machine {
	compiler, err := exec.LookPath("mpicc.mpich")
	if err != nil {
		t.Skip(err)
	}
	machines := []*machine{neighbour(t, "desk", 0), neighbour(t, "left", 2), neighbour(t, "right", 2)}
	for _, m := range machines {
		m.env = append(m.env, "GROVE_ALLOW_NET=true")
	}
	build := exec.Command(compiler, "-o", filepath.Join(machines[0].dir, "solver"), "../../node/pmi/testdata/solver.c")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return machines
}

func (m *machine) checkSolver() {
	m.Helper()
	var want strings.Builder
	for rank := range 4 {
		fmt.Fprintf(&want, "rank %d of 4: sum 14, from %d\n", rank, (rank+3)%4)
	}
	if got := m.run("run", "--keep-order", "--ranks", "4", "--net", "--", "./solver"); got != want.String() {
		m.Errorf("the solver printed:\n%s", got)
	}
}

// peerHosts returns the hosts in GROVE_PEERS, sorted, once it has checked that
// all ranks have the same list, of distinct addresses.
func (m *machine) peerHosts() (hosts []string) {
	m.Helper()
	lists := strings.Fields(m.run("run", "--ranks", "4", "--net", "--", "printenv", "GROVE_PEERS"))
	if len(lists) != 4 || len(slices.Compact(slices.Clone(lists))) != 1 {
		m.Fatalf("the ranks' peers: %q", lists)
	}
	for _, peer := range slices.Compact(slices.Sorted(strings.SplitSeq(lists[0], ","))) {
		host, _, _ := strings.Cut(peer, ":")
		hosts = append(hosts, host)
	}
	return hosts
}

func TestAnMPIProgramRunsAcrossNodes(t *testing.T) {
	t.Parallel()
	machines := mpiMachines(t)
	formGrid(machines...)
	desk := machines[0]
	desk.checkSolver()
	if hosts := desk.peerHosts(); !slices.Equal(hosts, slices.Repeat([]string{"127.0.0.1"}, 4)) {
		t.Errorf("the ranks are at %q", hosts)
	}

	// The other ranks are stopped, though they would wait for ever.
	desk.start("run", "--ranks", "4", "--net", "--", "./solver", "vanish").finish(1)
	if status := desk.status(); status.Failed != 4 {
		t.Errorf("after a rank vanished: %+v", status)
	}
}

// Each machine also has an address that leads the others nowhere, and one that
// they all have, as with a bridge for containers.
func TestAnMPIProgramRunsAcrossNetworkNamespaces(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("network namespaces need root")
	}
	for _, program := range []string{"ip", "nsenter", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	t.Parallel()
	machines := mpiMachines(t)
	hub := newNamespace(t)
	hub.ip(t, "link add name hub type bridge\nlink set hub up")
	for k, m := range machines {
		own := newNamespace(t)
		hub.ip(t, "link add name port%d type veth peer name wire netns %d\nlink set port%[1]d master hub up", k, own)
		own.ip(t, "address add 10.9.0.%d/24 dev wire\nlink set wire up\nlink set lo up", k+1)
		own.ip(t, "link add name inner type bridge\naddress add 10.0.0.1/24 dev inner\naddress add 10.1.%d.1/24 dev inner\nlink set inner up", k)
		// MPI looks for its network card in /sys, which must be the namespace's own.
		m.via = append(own.enter(), "unshare", "--mount", "sh", "-c", `mount -t sysfs sysfs /sys && exec "$@"`, "sh")
		m.env = slices.DeleteFunc(m.env, func(variable string) bool { return strings.HasPrefix(variable, "GROVE_LISTEN=") })
	}
	formGrid(machines...)
	machines[0].checkSolver()
	if hosts := machines[0].peerHosts(); !slices.Equal(hosts, []string{"10.9.0.2", "10.9.0.2", "10.9.0.3", "10.9.0.3"}) {
		t.Errorf("the ranks are at %q", hosts)
	}
}
