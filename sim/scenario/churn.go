package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/sim/trace"
)

type churnPlan struct {
	portion
	at       position
	leave    FaultKind
	until    time.Duration // 0 for the end of the arrival period
	up, down distribution
	machines []trace.Machine
	clock    traceClock
}

// A traceClock turns a trace's times into the scenario's.
type traceClock struct {
	from  time.Duration
	scale float64
}

func readClock(t *value) traceClock {
	return traceClock{t.duration("from", 0), t.amount("time_scale", 1, factors)}
}

func (c traceClock) time(at time.Duration) time.Duration {
	return time.Duration(min(max(float64(at-c.from)*c.scale, 0), float64(maxTime)))
}

func readChurn(t *value, l *layout) churnPlan {
	t.allow("share", "nodes", "up", "down", "leave", "until", "sessions", "from", "time_scale")
	switch {
	case t.has("sessions"):
		t.forbid("beside sessions", "up", "down")
	case len(t.items) > 0:
		t.require("up", `"exponential(1h)"`)
		t.require("down", `"exponential(10min)"`)
		t.forbid("without sessions", "from", "time_scale")
	}
	p := churnPlan{
		portion: l.portion(t), at: t.position, clock: readClock(t), until: time.Duration(t.amount("until", 0, spells)),
		leave: FaultKind(slices.Index(faultNames, t.word("leave", "kill", "stop"))),
		up:    t.distribution("up", nil, spells), down: t.distribution("down", nil, spells),
	}
	var ok bool
	if p.machines, ok = readTrace(t, "sessions", t.text("sessions", ""), trace.ReadSessions); ok {
		p.clock.from += slices.MinFunc(p.machines, func(a, b trace.Machine) int {
			return cmp.Compare(a.Sessions[0].Up, b.Sessions[0].Up)
		}).Sessions[0].Up
	}
	return p
}

// choose parts the n nodes into those that churn and the rest. It spares origins, nodes
// that a fault names, and always at least one node, which jobs can then enter at.
func (p *churnPlan) choose(n int, origins [][]int, faults []Fault, d dice) (churning, steady []int) {
	spared := setOf(origins)
	for _, f := range faults {
		for _, node := range f.Nodes {
			spared[node] = true
		}
	}
	if churning = p.pick(n, spared, d); len(churning) == n {
		churning = churning[1:]
	}
	for node := range n {
		if _, churns := slices.BinarySearch(churning, node); !churns {
			steady = append(steady, node)
		}
	}
	return churning, steady
}

// build returns the comings and goings. Every node is back when churn ends.
func (p *churnPlan) build(nodes []int, arrivalsEnd time.Duration, d dice) ([]Fault, error) {
	until := p.until
	if until == 0 {
		if until = arrivalsEnd; until == 0 && len(nodes) > 0 {
			return nil, p.at.errorf(`churn: there is no arrival period to last for: add a line such as until = "10min"`)
		}
	}
	var faults []Fault
	machines := d.named("machines").order(len(p.machines))
	for i, node := range nodes {
		absent := func(from, to time.Duration) {
			if to = min(to, until); from < to {
				faults = append(faults, Fault{from, p.leave, []int{node}}, Fault{to, Start, []int{node}})
			}
		}
		var at time.Duration
		if p.machines != nil {
			for _, s := range p.machines[machines[i%len(machines)]].Sessions {
				absent(at, p.clock.time(s.Up))
				at = p.clock.time(s.Down)
			}
			absent(at, until)
		} else {
			for step := d.at(node); at < until && len(faults) <= MaxFaults; step = step.at(2) {
				leaves := at + p.up.duration(step.at(0))
				at = leaves + p.down.duration(step.at(1))
				absent(leaves, at)
			}
		}
		if len(faults) > MaxFaults {
			return nil, p.at.errorf("churn: nodes come and go over %d times: lengthen their sessions, or lower share or until", MaxFaults)
		}
	}
	return faults, nil
}
