package sim

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/place"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim/scenario"
)

const (
	// retime is how often a team's step is timed again, for links that drift.
	retime = time.Minute
	// The live runner's samples last a part of the task's age, within these limits.
	shortestSample, longestSample = 500 * time.Millisecond, 15 * time.Second
	partsOfAge                    = 20
)

// team is one try of a gang whose ranks communicate. They go through their steps
// together, and stand still while any is missing or out of reach.
type team struct {
	grid    *Grid
	key     uint64
	talk    *scenario.Talk
	ranks   []teammate
	present int
	replay  place.Replay

	done   float64 // steps, at asOf
	asOf   time.Duration
	rate   float64 // steps a second
	stale  bool    // a new rate is on the agenda
	timing uint32  // outdates what was last scheduled
}

type teammate struct {
	host   *Host
	run    *run          // nil before it starts and after it stops
	work   balancer.Work // of all steps
	abroad int           // how many of its peers are on other hosts
}

// enrol adds a rank that has just begun to its team.
func (g *Grid) enrol(h *Host, r *run, talk *scenario.Talk) {
	i := slices.IndexFunc(g.teams, func(t *team) bool { return t.key == r.Gang.Key })
	if i < 0 {
		i, g.teams = len(g.teams), append(g.teams, g.newTeam(r.Gang, talk))
	}
	t := g.teams[i]
	mate := &t.ranks[r.Job.Rank(r.Tasks[0].Index)]
	r.team, mate.run, mate.work = t, r, r.left
	t.present++
	t.sample(h, mate)
}

func (g *Grid) newTeam(gang *core.Gang, talk *scenario.Talk) *team {
	t := &team{grid: g, key: gang.Key, talk: talk, replay: place.Replay{Pattern: talk.Pattern, Message: talk.Message, Way: g.way}}
	for _, k := range gang.Ranks {
		h := g.byID[gang.Hosts[k].ID]
		t.ranks, t.replay.Plan = append(t.ranks, teammate{host: h}), append(t.replay.Plan, h.Index)
	}
	t.eachCrossing(func(from, _ *teammate) { from.abroad++ })
	return t
}

// eachCrossing visits the messages of one step that go from one host to another.
func (t *team) eachCrossing(visit func(from, to *teammate)) {
	graph := t.talk.Pattern.Among(len(t.ranks))
	var peers []int
	for rank := range t.ranks {
		peers = graph.AppendPeers(peers[:0], rank)
		for _, peer := range peers {
			if from, to := &t.ranks[rank], &t.ranks[peer]; from.host != to.host {
				visit(from, to)
			}
		}
	}
}

func (g *Grid) way(from, to int) place.Way {
	port, route := g.model.Route(from, from), g.model.Route(from, to)
	way := place.Way{Port: port.Bandwidth * (1 - port.Loss), Delay: g.model.RTT(from, to, g.now)}
	if route.Pipe != port.Pipe {
		way.Pipe, way.Rate = route.Pipe, route.Bandwidth*(1-route.Loss)
	}
	return way
}

// steps returns how many steps the team has taken.
func (t *team) steps() float64 {
	return min(t.done+t.rate*(t.grid.now-t.asOf).Seconds(), float64(t.talk.Steps))
}

// disturb has the step timed again, once all that happens in this instant is over.
func (t *team) disturb() {
	if !t.stale {
		t.stale = true
		t.grid.At(t.grid.now, t.time)
	}
}

func (t *team) whole() bool {
	return !slices.ContainsFunc(t.ranks, func(m teammate) bool {
		return m.run == nil || m.run.suspended || m.host.frozen || m.host.side != t.ranks[0].host.side
	})
}

// stalled returns how many ranks stand still.
func (g *Grid) stalled() (ranks int) {
	for _, t := range g.teams {
		if !t.whole() {
			ranks += t.present
		}
	}
	return ranks
}

func (t *team) time() {
	g := t.grid
	t.done, t.asOf, t.rate, t.stale = t.steps(), g.now, 0, false
	if t.timing++; !t.whole() {
		return
	}
	computes := make([]float64, len(t.ranks))
	for rank, m := range t.ranks {
		computes[rank] = t.stepWork(&m) / float64(m.run.speed)
	}
	t.rate = 1 / t.replay.Step(computes)
	left, timing := (float64(t.talk.Steps)-t.done)/t.rate, t.timing
	wait, next := retime, t.disturb
	if left <= retime.Seconds() {
		wait, next = time.Duration(left*float64(time.Second)), t.finish
	}
	g.At(g.now+wait, func() {
		if t.timing == timing {
			next()
		}
	})
}

// stepWork returns the seconds of a rank's work in one step.
func (t *team) stepWork(m *teammate) float64 {
	return time.Duration(m.work).Seconds() / float64(t.talk.Steps)
}

func (t *team) finish() {
	for _, m := range t.ranks {
		if m.run != nil {
			m.host.end(m.run)
		}
	}
}

// leave takes a rank out of its team, if it has one. The last to go accounts for the traffic.
func (r *run) leave() {
	t := r.team
	if t == nil {
		return
	}
	r.team, t.ranks[r.Job.Rank(r.Tasks[0].Index)].run = nil, nil
	t.disturb()
	if t.present--; t.present > 0 {
		return
	}
	g, sent := t.grid, balancer.Bytes(t.steps()*float64(t.talk.Message)+0.5)
	g.teams = slices.DeleteFunc(g.teams, func(o *team) bool { return o == t })
	if g.Observer.Copied != nil {
		t.eachCrossing(func(from, to *teammate) { g.Observer.Copied(from.host, to.host, sent) })
	}
}

// sample tells a rank's node what the live runner would see of it: its time on
// a core, and the bytes that it exchanges with other hosts.
func (t *team) sample(h *Host, m *teammate) {
	r, before, since := m.run, t.steps(), t.grid.now
	h.after(min(max((since-r.began)/partsOfAge, shortestSample), longestSample), func() {
		if m.run == nil {
			return
		}
		steps := t.steps() - before
		s := profile.Sample{
			Task: uint32(r.Tasks[0].Index), Span: t.grid.now - since, Memory: r.Job.Needs.Memory,
			CPU:     time.Duration(steps * t.stepWork(m) * float64(r.Job.Needs.Width()) / float64(h.Config.Speed) * float64(time.Second)),
			Network: balancer.Bytes(steps * 2 * float64(m.abroad) * float64(t.talk.Message)),
		}
		t.sample(h, m)
		h.Do(core.Behaved{Slot: r.Slot, Sample: s})
	})
}
