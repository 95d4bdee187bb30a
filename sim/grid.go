// Package sim runs the shipped core in virtual time. It models only what the
// live driver provides: a clock, links, a disk and processes. The protocol tests
// and the simulator both use it, and a seed replays any run exactly.
//
// It may import everything but cmd.
package sim

import (
	"math/rand/v2"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/scenario"
)

// Model is the world in which a Grid runs. Hosts are named by their index.
type Model interface {
	// RTT returns the round trip between two hosts.
	RTT(a, b int, at time.Duration) time.Duration
	// Route returns the way that bytes take from one host to another.
	Route(a, b int) Route
	// Task returns what one try of a task takes on a host, and how it ends.
	Task(host int, j *job.Manifest, t core.Task) (balancer.Work, job.Exit)
	// OwnerLoad returns the share of a host, from 0 to 100, that its owner
	// uses, and when that next changes.
	OwnerLoad(host int, at time.Duration) (load float64, until time.Duration)
}

// Route is the path between two hosts.
type Route struct {
	Pipe      int     // names the bottleneck, which transfers share
	Bandwidth float64 // in bytes a second; 0 is unlimited
	Loss      float64 // the share of packets that must be sent again
}

// Observer is told what happens in a Grid. Any of its functions may be nil.
type Observer struct {
	Sent     func(from, to *Host, m overlay.Message)
	Gossiped func(from *Host, news *overlay.News, receivers int)
	Started  func(h *Host, j *job.Manifest, t core.Task)
	// Stopped follows every Started; ended is false if the task was cut short.
	Stopped func(h *Host, j *job.Manifest, t core.Task, since time.Duration, ended bool)
	// Worked comes with every Stopped, and has what the attempt computed.
	Worked   func(j *job.Manifest, done balancer.Work)
	Recorded func(origin *Host, j *job.Manifest, r *job.Result)
	Copied   func(from, to *Host, size balancer.Bytes)
	// Acted comes before the effects of a step are carried out, and Writing before a write reaches the disk.
	Acted   func(h *Host, fx *core.Effects)
	Writing func(h *Host, w core.Write)
}

// Mischief is what the network does to messages beyond delaying them. Real
// streams lose messages only when they break, but the core must not rely on that.
type Mischief struct {
	Lose, Repeat, Hold float64 // the chance of each, for every message
	HoldFor            time.Duration
}

// Grid is a set of hosts on one virtual clock.
type Grid struct {
	Hosts    []*Host
	Observer Observer
	Mischief Mischief
	// SyncTime is how long a write takes to reach a disk.
	SyncTime time.Duration

	model  Model
	seed   uint64
	rand   *rand.Rand
	now    time.Duration
	agenda agenda
	byID   map[overlay.ID]*Host
	pipes  map[int]*pipe
	flood  uint64 // counts the gossip messages so far
	// talk, if set, returns how the ranks of a job communicate. Without it they do not.
	talk  func(*job.Manifest) *scenario.Talk
	teams []*team
}

// NewGrid returns a grid without hosts.
func NewGrid(model Model, seed uint64) *Grid {
	return &Grid{
		SyncTime: 2 * time.Millisecond,
		model:    model, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)),
		byID: map[overlay.ID]*Host{}, pipes: map[int]*pipe{},
	}
}

// Add adds a host that is switched off. It will join through peers.
func (g *Grid) Add(cfg core.Config, peers ...overlay.Contact) *Host {
	h := &Host{Config: cfg, Index: len(g.Hosts), grid: g, boot: cfg.Boot, wake: overlay.Never}
	h.Config.Seed = g.seed<<24 ^ uint64(h.Index)
	h.Disk.peers = peers
	g.Hosts = append(g.Hosts, h)
	g.byID[cfg.Self.ID] = h
	return h
}

// Host returns the host with that ID, or nil.
func (g *Grid) Host(id overlay.ID) *Host { return g.byID[id] }

// Now returns the virtual time.
func (g *Grid) Now() time.Duration { return g.now }

// At calls do at a virtual time.
func (g *Grid) At(at time.Duration, do func()) { g.agenda.push(max(at, g.now), happening{do: do}) }

// Run advances time by d.
func (g *Grid) Run(d time.Duration) { g.RunUntil(d, func() bool { return false }) }

// RunUntil advances time until done, and reports false if limit passes first.
func (g *Grid) RunUntil(limit time.Duration, done func() bool) bool {
	end := g.now + limit
	for !done() {
		if g.agenda.next() > end {
			g.now = end
			return false
		}
		var next happening
		if g.now, next = g.agenda.pop(); next.host != nil {
			next.host.happen(next)
		} else {
			next.do()
		}
	}
	return true
}
