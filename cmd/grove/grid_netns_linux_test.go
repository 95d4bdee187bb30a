package main

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A namespace is a network namespace, named by the process that keeps it. It has
// no name in the file system, so it goes when the test does, however that ends.
type namespace int

func newNamespace(t *testing.T) namespace {
	t.Helper()
	keeper := exec.Command("cat")
	keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	stdin, err := keeper.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := keeper.Start(); err != nil {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = keeper.Wait()
	})
	return namespace(keeper.Process.Pid)
}

func (n namespace) enter() []string {
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/ns/net", n)}
}

// ip runs lines of ip(8) commands inside the namespace.
func (n namespace) ip(t *testing.T, format string, args ...any) {
	t.Helper()
	n.execute(t, fmt.Sprintf(format, args...), "ip", "-batch", "-")
}

// execute gives a script to a program that sets up the namespace.
func (n namespace) execute(t *testing.T, script string, program ...string) {
	t.Helper()
	argv := append(n.enter(), program...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(script + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Skipf("cannot build the network: %v: %s", err, out)
	}
}

// The nodes listen where they do by default, and their loopback is not even up.
func TestGridWorksAcrossNetworkNamespaces(t *testing.T) {
	needNamespaces(t)
	t.Parallel()
	hub := newNamespace(t)
	hub.ip(t, "link add name hub type bridge\nlink set hub up")
	machines := eightMachines(t)
	for k, m := range machines {
		own := newNamespace(t)
		hub.ip(t, "link add name port%d type veth peer name eth0 netns %d\nlink set port%[1]d master hub up", k, own)
		own.ip(t, "address add 10.0.0.%d/24 dev eth0\nlink set eth0 up", k+1)
		m.moveInto(own)
	}
	formGrid(machines...)
	checkLocalFirst(machines)
	checkThreeDeaths(machines)
}
