package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

// A machine is a user whose node runs in the foreground.
type machine struct {
	*user
	name string
	node *typed
}

// newMachine gives a machine its settings, and starts nothing.
func newMachine(t *testing.T, name, site, cluster string, slots int) *machine {
	m := &machine{user: anotherUser(t), name: name}
	m.env = append(m.env, "GROVE_NAME="+name, "GROVE_SITE="+site, "GROVE_CLUSTER="+cluster, fmt.Sprint("GROVE_SLOTS=", slots))
	return m
}

// neighbour returns a machine in the one cluster that small grids have.
func neighbour(t *testing.T, name string, slots int) *machine {
	return newMachine(t, name, "campus", "lab", slots)
}

func (m *machine) launch(flags ...string) {
	m.Helper()
	m.adopt(m.start(append([]string{"up"}, flags...)...))
}

// adopt takes a grove up as the machine's node, whose log a failed test shows.
func (m *machine) adopt(node *typed) {
	m.node = node
	m.Cleanup(func() {
		if m.Failed() {
			m.Logf("the log of %s:\n%s", m.name, node.stderr())
		}
	})
}

func (m *machine) awaitUp() {
	m.Helper()
	m.node.awaitNote("is up")
}

func (m *machine) up(flags ...string) {
	m.Helper()
	m.launch(flags...)
	m.awaitUp()
}

func (m *machine) down() {
	m.Helper()
	m.run("down")
	m.node.finish(0)
}

func (m *machine) signal(s syscall.Signal) {
	m.Helper()
	m.check(m.node.Process.Signal(s))
}

func (m *machine) kill() {
	m.Helper()
	m.signal(syscall.SIGKILL)
	m.node.finish(-1)
}

func (m *machine) invite(flags ...string) string {
	m.Helper()
	return strings.TrimSpace(m.run(append([]string{"invite"}, flags...)...))
}

// refuses runs a command that Grove must turn down for the given cause.
func (m *machine) refuses(cause string, args ...string) {
	m.Helper()
	c := m.start(args...)
	if out := c.finish(3); out != "" || !strings.Contains(c.stderr(), cause) {
		m.Errorf("grove %s printed %q and %q, want only %q", args[0], out, c.stderr(), cause)
	}
}

func (m *machine) tree() (rows []api.Node) {
	m.Helper()
	m.check(json.Unmarshal([]byte(m.run("nodes", "--json")), &rows))
	return rows
}

// row returns the zero Node if the tree has none of that name.
func (m *machine) row(name string) api.Node {
	m.Helper()
	for _, row := range m.tree() {
		if row.Name == name {
			return row
		}
	}
	return api.Node{}
}

func (m *machine) tasks() []api.Task {
	m.Helper()
	var status struct{ Tasks []api.Task }
	m.check(json.Unmarshal([]byte(m.run("status", "last", "--tasks", "--json")), &status))
	return status.Tasks
}

// awaitTree waits until m sees just these nodes alive, and one manager for each
// of their groups. It returns their rows.
func (m *machine) awaitTree(alive ...*machine) (rows []api.Node) {
	m.Helper()
	settled := func() bool {
		rows = slices.DeleteFunc(m.tree(), func(row api.Node) bool { return row.State == api.NodeDown })
		for _, other := range alive {
			if !slices.ContainsFunc(rows, func(row api.Node) bool { return row.Name == other.name }) {
				return false
			}
		}
		return len(rows) == len(alive) && oneManagerEach(rows)
	}
	if !comesTrue(settled) {
		m.Fatalf("%s should see %d nodes, and a manager for each group:\n%s", m.name, len(alive), m.run("nodes"))
	}
	return rows
}

func oneManagerEach(rows []api.Node) bool {
	managers := map[string]int{}
	for _, row := range rows {
		for level, group := range map[string]string{"grid": "", "site": row.Site, "cluster": row.Site + "/" + row.Cluster} {
			count := managers[group]
			if slices.Contains(row.Manages, level) {
				count++
			}
			managers[group] = count
		}
	}
	for _, count := range managers {
		if count != 1 {
			return false
		}
	}
	return true
}

// formGrid starts the machines as one grid, which the first creates.
func formGrid(machines ...*machine) {
	first, rest := machines[0], machines[1:]
	first.Helper()
	first.up()
	if !first.row(first.name).Confined {
		first.Skip("this system cannot confine other nodes' tasks")
	}
	token := first.invite("--uses", fmt.Sprint(len(machines)))
	for _, m := range rest {
		m.launch("--join", token)
	}
	for _, m := range rest {
		m.awaitUp()
	}
	for _, m := range machines {
		m.awaitTree(machines...)
	}
}

// eightMachines returns two sites of two clusters of two machines, each with two
// slots. Machines 2k and 2k+1 share a cluster.
func eightMachines(t *testing.T) (machines []*machine) {
	for _, site := range []string{"north", "south"} {
		for _, cluster := range []string{"lab", "rack"} {
			for n := range 2 {
				machines = append(machines, newMachine(t, fmt.Sprintf("%s-%s-%d", site, cluster, n+1), site, cluster, 2))
			}
		}
	}
	return machines
}
