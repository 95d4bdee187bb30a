package scenario

import (
	"cmp"
	"slices"
	"time"
)

// A Fault befalls some nodes at a time. Every node is up at first.
type Fault struct {
	At    time.Duration
	Kind  FaultKind
	Nodes []int
}

// FaultKind is what happens in a fault.
type FaultKind int

// The kinds of fault.
const (
	Kill   FaultKind = iota // the nodes vanish without warning, and keep their disks
	Stop                    // they leave gracefully
	Start                   // they come back after Kill or Stop
	Freeze                  // they stand still, with their connections open
	Thaw                    // they carry on after Freeze
	Cut                     // they are parted from all the others, but not from each other
	Heal                    // they rejoin the others after Cut
)

var faultNames = []string{"kill", "stop", "start", "freeze", "thaw", "cut", "heal"}

func (k FaultKind) String() string { return faultNames[k] }

var remedies = map[FaultKind]FaultKind{Kill: Start, Stop: Start, Freeze: Thaw, Cut: Heal}

// A condition is what earlier faults have left of a node.
type condition struct{ down, frozen, cut bool }

// suffer applies a fault, and returns why it makes no sense, if so.
func (c *condition) suffer(kind FaultKind) (objection string) {
	was := *c
	switch kind {
	case Kill, Stop:
		c.down, c.frozen = true, false
	case Start:
		c.down = false
	case Freeze, Thaw:
		c.frozen = kind == Freeze && !c.down
	case Cut, Heal:
		c.cut = kind == Cut
	}
	if *c != was {
		return ""
	}
	return [...]string{
		Kill: "down already", Stop: "down already", Start: "up already", Freeze: "down or frozen already",
		Thaw: "not frozen", Cut: "cut off already", Heal: "not cut off",
	}[kind]
}

func readFaults(tables []*value, l *layout) []Fault {
	type entry struct {
		Fault
		table *value
	}
	var entries []entry
	struck := 0
	for _, t := range tables {
		t.allow("at", "kind", "nodes", "for")
		t.require("at", `"30s"`)
		t.require("kind", `"kill"`)
		t.require("nodes", `["site1/cluster1"]`)
		f := Fault{t.duration("at", 0), FaultKind(slices.Index(faultNames, t.word("kind", faultNames...))), l.selection(t, "nodes")}
		if struck += len(f.Nodes); struck > MaxFaults {
			t.fail("nodes", "the faults name over %d nodes in all", MaxFaults)
			return nil
		}
		entries = append(entries, entry{f, t})
		if remedy, ok := remedies[f.Kind]; !ok {
			t.forbid("on a "+f.Kind.String(), "for")
		} else if t.has("for") {
			entries = append(entries, entry{Fault{f.At + t.duration("for", 0), remedy, f.Nodes}, t})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.At, b.At) })
	var faults []Fault
	conditions := make([]condition, l.nodes)
	for _, e := range entries {
		for _, node := range e.Nodes {
			if objection := conditions[node].suffer(e.Kind); objection != "" {
				e.table.fail("nodes", "cannot %s them at %v: one of them is %s", e.Kind, e.At, objection)
			}
		}
		faults = append(faults, e.Fault)
	}
	return faults
}

// mergeFaults orders the file's faults among the churn. A world shares none of their memory.
func mergeFaults(named, churn []Fault) []Fault {
	all := churn
	for _, f := range named {
		all = append(all, Fault{f.At, f.Kind, slices.Clone(f.Nodes)})
	}
	slices.SortStableFunc(all, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return all
}
