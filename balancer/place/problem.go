// Package place chooses a host for each rank of a parallel job, and predicts how
// long the job then takes. A Problem goes in and a Plan comes out: the same one
// for the same seed, after a search that is bounded by steps.
//
// It imports only package balancer.
package place

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// Problem is a job, and the hosts that it may use.
type Problem struct {
	Job     Job
	Hosts   []Host
	Network Network
	// Oversubscribe lets ranks share slots and swap memory, and so run slower.
	// Without it, a host's free slots and memory are hard limits.
	Oversubscribe bool
	Origin        int // the host where the job was submitted; only published methods care
	Seed          uint64
}

// Job is a set of ranks that run together. Only Ranks is required: what is left
// at zero is unknown, and is assumed.
type Job struct {
	Ranks  int
	Slots  int             // that each rank takes; 0 means 1
	Memory balancer.Bytes  // that each rank takes
	Work   balancer.Work   // of each rank: its time in its slots at speed 1, without waiting for others
	Works  []balancer.Work // by rank, in place of Work where they differ

	// What has been learned: the shares of its time, as Shares gives them,
	// and the bytes that one rank sends in all.
	Compute, Communication float64
	Sent                   balancer.Bytes

	// What is declared. In each of Steps, every rank computes, then sends Message
	// to each of its peers in Pattern. If Steps is 0, Steps and Message follow
	// from what has been learned.
	Pattern Pattern
	Steps   int
	Message balancer.Bytes
}

// Host is a node. For an offer of free slots, leave Running and Load at zero.
type Host struct {
	Slots   int
	Running int           // tasks that are in those slots now; more than Slots if it is oversubscribed
	Load    balancer.Work // what those tasks have left to do
	Speed   balancer.Speed
	Memory  balancer.Bytes // free
	// Hosts with equal Site share a site, and with equal Cluster too, a cluster.
	Site, Cluster string
}

// Link is a forecast for the way between two hosts. A field at zero is unknown.
type Link struct {
	Delay     time.Duration // the round trip
	Bandwidth float64       // bytes a second, each way
}

// Network holds the forecasts. What Between leaves unknown is taken from the
// link's level, and what that leaves unknown from a typical network.
type Network struct {
	Cluster, Site, Grid Link // inside a cluster, between a site's clusters, and between sites
	// Between, if set, returns the link between two different hosts. It is asked of one
	// pair for each cluster, pair of a site's clusters and pair of sites. It is
	// asked often, so it must be quick.
	Between func(a, b int) Link
}

// Plan holds each rank's host, as a position in the Problem's Hosts.
type Plan []int

// Shortage is the error for a job that does not fit.
type Shortage struct{ Ranks, Room int }

func (s *Shortage) Error() string {
	return fmt.Sprintf("the job has %d ranks, but the nodes have slots and memory for %d: wait for more, or ask for fewer ranks, CPUs or memory", s.Ranks, s.Room)
}

// MaxRanks is the most ranks that a job may have.
const MaxRanks = 1 << 22

func (p *Problem) check() error {
	j := &p.Job
	switch {
	case j.Ranks < 1 || j.Ranks > MaxRanks:
		return fmt.Errorf("a job has 1 to %d ranks, not %d", MaxRanks, j.Ranks)
	case len(j.Works) > 0 && len(j.Works) != j.Ranks:
		return fmt.Errorf("the job has %d ranks, but work for %d", j.Ranks, len(j.Works))
	case j.Slots < 0 || j.Memory < 0 || j.Work < 0 || j.Sent < 0 || j.Steps < 0 || j.Message < 0 || len(j.Works) > 0 && slices.Min(j.Works) < 0:
		return errors.New("a job's slots, memory, work, steps and bytes cannot be negative")
	case !(j.Compute >= 0 && j.Compute <= 1 && j.Communication >= 0 && j.Communication <= 1):
		return fmt.Errorf("a job's shares of computing and communication are 0 to 1, not %v and %v", j.Compute, j.Communication)
	case int(j.Pattern) >= len(patternNames):
		return fmt.Errorf("there is no pattern number %d", j.Pattern)
	case p.Origin < 0 || p.Origin >= max(len(p.Hosts), 1):
		return fmt.Errorf("the origin is host %d, but there are %d hosts", p.Origin, len(p.Hosts))
	}
	for i, h := range p.Hosts {
		if !(h.Speed > 0) || math.IsInf(float64(h.Speed), 1) {
			return fmt.Errorf("host %d has speed %v: it must be a number above 0", i, h.Speed)
		}
		if h.Slots < 0 || h.Running < 0 || h.Load < 0 || h.Memory < 0 {
			return fmt.Errorf("host %d has negative slots, tasks, load or memory", i)
		}
	}
	return nil
}
