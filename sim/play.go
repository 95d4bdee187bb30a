package sim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/scenario"
)

// Policy is a balancing policy that a scenario can be played under.
type Policy struct {
	Name string
	// New returns the maker of each node's instance, for one run. It is nil for
	// Grove's own. A policy that knows more than messages tell it may keep g.
	New func(g *Grid, w *scenario.World) func(core.Local) core.Policy
	// Instant plays the scenario on a network without delay or limit.
	Instant bool
}

// Grove is the policy of a live node.
var Grove = Policy{Name: "grove"}

// Options adjust a run.
type Options struct {
	Policy Policy
	Seed   uint64
	// Configure, if set, changes each node before it starts.
	Configure func(*core.Config)
	// Progress, if set, is told now and then how many tasks have a result.
	Progress func(done, total int)
}

const (
	// WarmUp is how long the nodes have to form their tree before a scenario's time 0.
	WarmUp = 10 * time.Second
	// stallLimit is how long a run may go without any task running.
	stallLimit = 24 * time.Hour
	// plenty is the memory of a node whose scenario sets no limit.
	plenty balancer.Bytes = 1 << 60
)

// play is one run of a scenario.
type play struct {
	*Grid
	world   *scenario.World
	seats   []overlay.Path // where the scenario puts each host, wherever that places itself
	instant bool
	tally   tally
}

// Play runs a scenario until every task has its result.
func Play(ctx context.Context, w *scenario.World, opts Options) (*Outcome, error) {
	wide := slices.IndexFunc(w.Jobs, func(j scenario.Job) bool { return j.Talk == nil && (j.CPUs > 1 || j.Memory > 0) })
	if wide >= 0 && opts.Policy.New != nil {
		return nil, fmt.Errorf("policy %s counts only slots, so it cannot deal the tasks of job %s: remove the stream's cpus and memory, or use policy %s",
			opts.Policy.Name, w.Jobs[wide].Name, Grove.Name)
	}
	if opts.Policy.New != nil && (w.HasVolunteers() || slices.ContainsFunc(w.Jobs, func(j scenario.Job) bool { return j.Verify > 1 })) {
		return nil, fmt.Errorf("policy %s trusts every node: remove [volunteers] and verify, or use policy %s", opts.Policy.Name, Grove.Name)
	}
	p := &play{world: w, instant: opts.Policy.Instant}
	p.Grid = NewGrid(p, opts.Seed)
	p.talk = func(m *job.Manifest) *scenario.Talk { return w.Jobs[JobOf(m)].Talk }
	p.build(opts)
	p.Run(WarmUp - p.now)
	p.tally.watch(p)
	p.schedule()
	for active := p.now; p.tally.done < p.tally.total; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		before, steps := p.tally.done, 0
		p.RunUntil(time.Hour, func() bool { steps++; return steps > 1<<16 || p.tally.done == p.tally.total })
		if opts.Progress != nil {
			opts.Progress(p.tally.done, p.tally.total)
		}
		if p.tally.done > before || p.tally.running > p.stalled() || p.now < p.lastChange() {
			active = p.now
		} else if p.now-active > stallLimit {
			return nil, fmt.Errorf("under policy %s, %d of %d tasks never ran: no live node can take them, or their origin never came back",
				opts.Policy.Name, p.tally.total-p.tally.done, p.tally.total)
		}
	}
	return p.tally.outcome(opts.Policy.Name), nil
}

// lastChange returns when the scenario's last job or fault comes.
func (p *play) lastChange() time.Duration {
	var last time.Duration
	if n := len(p.world.Jobs); n > 0 {
		last = p.world.Jobs[n-1].At
	}
	if n := len(p.world.Faults); n > 0 {
		last = max(last, p.world.Faults[n-1].At)
	}
	return WarmUp + last
}

// build starts the nodes. Each joins through the first node of its cluster, as
// if that one had invited it, and those through the first of their site or the grid.
func (p *play) build(opts Options) {
	first := map[overlay.Group]*Host{}
	var path overlay.Path
	for i, n := range p.world.Nodes {
		if i == 0 || n.Site != p.world.Nodes[i-1].Site || n.Cluster != p.world.Nodes[i-1].Cluster {
			path = overlay.NamedPath(n.Site, n.Cluster)
		}
		cfg := core.Config{
			Self: overlay.Contact{ID: overlay.ID(strconv.Itoa(i))}, Name: n.Name, Role: overlay.RoleMember, Path: path,
			Slots: n.Slots, Cores: n.Slots, Speed: n.Speed, Dedicated: n.Dedicated, Confined: true,
			Traits: job.Traits{CPUs: n.Slots, Memory: cmp.Or(n.Memory, plenty), Invitation: n.Name},
		}
		if n.Volunteer {
			cfg.Role = overlay.RoleVolunteer
		}
		switch p.seats = append(p.seats, path); n.Choice {
		case overlay.ChooseCluster:
			cfg.Path, cfg.Choice = overlay.StartingPlace(n.Site, "")
		case overlay.ChooseSite:
			cfg.Path, cfg.Choice = overlay.StartingPlace("", "")
		}
		if opts.Configure != nil {
			opts.Configure(&cfg)
		}
		h, founds := p.Add(cfg), 0
		for ; founds < len(path) && first[path[founds]] == nil; founds++ {
			first[path[founds]] = h
		}
		if founds < len(path) {
			h.Disk.peers = []overlay.Contact{first[path[founds]].Config.Self}
		}
		p.At(WarmUp*time.Duration(len(path)-founds)/time.Duration(2*len(path)), h.Start)
	}
	if opts.Policy.New != nil {
		policy := opts.Policy.New(p.Grid, p.world)
		for _, h := range p.Hosts {
			h.Config.Policy = policy
		}
	}
}

func (p *play) schedule() {
	open := p.world.HasVolunteers()
	for i, j := range p.world.Jobs {
		origin := p.Hosts[j.Origin]
		m := &job.Manifest{
			ID: job.ID(strconv.Itoa(i)), Origin: origin.Config.Self, Submitter: origin.Config.Name, Submitted: (WarmUp + j.At).Milliseconds(),
			Name: j.Name, Args: command(j), Needs: job.Needs{CPUs: uint32(j.CPUs), Memory: j.Memory},
		}
		if m.Volunteers, m.Verify = open, uint32(j.Verify); j.Checkpoint {
			m.Checkpoint = "state"
		}
		if j.Talk != nil {
			m.Ranks = uint32(j.Tasks)
		} else {
			m.Axes = []job.Axis{{First: 1, Step: 1, Count: uint32(j.Tasks)}}
		}
		if j.SharedInput+j.TaskInput > 0 {
			m.Inputs = job.Inputs{Parts: []job.Part{{Hash: sha256.Sum256([]byte(m.ID)), Size: j.SharedInput}}, Own: j.TaskInput}
		}
		p.At(WarmUp+j.At, func() { p.submit(origin, m) })
	}
	for _, f := range p.world.Faults {
		p.At(WarmUp+f.At, func() { p.strike(f) })
	}
}

// command returns what a job's submitter typed. All jobs of a stream run one command.
func command(j scenario.Job) []string {
	return []string{j.Name[:strings.LastIndexByte(j.Name, '-')+1]}
}

// submit tries again, as a user would, until the origin has the job on disk.
func (p *play) submit(origin *Host, m *job.Manifest) {
	if origin.Disk.jobs[m.ID] != nil {
		return
	}
	if origin.Do(core.Submit{Manifest: m}); len(p.world.Faults) > 0 && p.now < p.lastChange()+time.Minute {
		p.At(p.now+time.Second, func() { p.submit(origin, m) })
	}
}

func (p *play) strike(f scenario.Fault) {
	var hosts []*Host
	for _, i := range f.Nodes {
		h := p.Hosts[i]
		hosts = append(hosts, h)
		switch f.Kind {
		case scenario.Kill:
			h.Kill()
		case scenario.Stop:
			h.Stop()
		case scenario.Start:
			h.Start()
		case scenario.Freeze, scenario.Thaw:
			h.Freeze(f.Kind == scenario.Freeze)
		}
	}
	switch f.Kind {
	case scenario.Cut:
		p.Cut(hosts...)
	case scenario.Heal:
		p.Cut()
	}
	for _, t := range p.teams {
		t.disturb()
	}
}

// JobOf returns the position in its scenario of a job that Play submitted.
func JobOf(m *job.Manifest) int {
	i, _ := strconv.Atoi(string(m.ID))
	return i
}

// RTT implements Model.
func (p *play) RTT(a, b int, at time.Duration) time.Duration {
	if p.instant {
		return 0
	}
	return p.world.RTT(a, b, max(at-WarmUp, 0))
}

// Route implements Model.
func (p *play) Route(a, b int) Route {
	if p.instant {
		return Route{}
	}
	r := p.world.Route(a, b)
	return Route{Pipe: r.Pipe, Bandwidth: r.Bandwidth, Loss: r.Loss}
}

// Task implements Model. The right answer is to print nothing.
func (p *play) Task(host int, m *job.Manifest, t core.Task) (balancer.Work, job.Exit) {
	exit := job.Exit{Outcome: job.Succeeded}
	if n := &p.world.Nodes[host]; n.Wrong {
		exit.Stdout = inline([]byte(n.Name))
	}
	return p.world.Work(JobOf(m), t.Index), exit
}

// OwnerLoad implements Model.
func (p *play) OwnerLoad(host int, at time.Duration) (float64, time.Duration) {
	at = max(at-WarmUp, 0)
	until := p.world.OwnerChange(host, at)
	if until != overlay.Never {
		until += WarmUp
	}
	return p.world.OwnerLoad(host, at), until
}
