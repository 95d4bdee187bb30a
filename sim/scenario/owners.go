package scenario

import (
	"time"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/trace"
)

// visits is how often a generated owner comes and goes before the pattern repeats.
const visits = 32

type ownerPlan struct {
	portion
	load, awayLoad, present, away distribution
	series                        []replay
}

func readOwners(t *value, l *layout) ownerPlan {
	t.allow("share", "nodes", "load", "present", "away", "away_load", "series")
	switch {
	case t.has("series"):
		t.forbid("beside series", "load", "present", "away", "away_load")
	case len(t.items) > 0:
		t.require("load", `"uniform(20%, 90%)"`)
		if t.has("away") {
			t.require("present", `"exponential(10min)"`)
		} else {
			t.forbid("without away", "away_load")
		}
	}
	return ownerPlan{
		portion: l.portion(t), series: readReplays(t, trace.ReadLoads),
		load: t.distribution("load", nil, shares), awayLoad: t.distribution("away_load", constant(0), shares),
		present: t.distribution("present", nil, spells), away: t.distribution("away", nil, spells),
	}
}

func (p *ownerPlan) build(w *World, d dice) {
	w.owners = make([]replay, len(w.Nodes))
	for i, node := range p.pick(len(w.Nodes), nil, d.named("who")) {
		w.Nodes[node].Dedicated = false
		if p.series != nil {
			w.owners[node] = deal(p.series, i, d.at(node))
		} else {
			w.owners[node] = p.generate(d.at(node))
		}
	}
}

func (p *ownerPlan) generate(d dice) replay {
	var r replay
	add := func(load, length distribution) {
		step := d.at(len(r.samples))
		r.samples = append(r.samples, trace.Sample{At: r.period, Value: 100 * load.draw(step.at(0))})
		r.period += length.duration(step.at(1))
	}
	if p.present == nil {
		add(p.load, constant(float64(maxTime)))
		return r
	}
	for range visits {
		if add(p.load, p.present); p.away != nil {
			add(p.awayLoad, p.away)
		}
	}
	// A random start finds each owner present as often as they are in the long run.
	r.offset = time.Duration(d.named("start").unit() * float64(r.period))
	return r
}

// OwnerLoad returns the percentage of a node that its owner uses at a time.
func (w *World) OwnerLoad(node int, at time.Duration) float64 {
	load, _ := w.owners[node].find(at)
	return load
}

// OwnerChange returns the first time after at when OwnerLoad may differ, or overlay.Never.
func (w *World) OwnerChange(node int, at time.Duration) time.Duration {
	_, left := w.owners[node].find(at)
	return at + min(left, overlay.Never-max(at, 0))
}
