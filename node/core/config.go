// Package core is a peer's whole behaviour, as one deterministic state machine:
// events go in with the current time, and effects come out. It does no I/O,
// starts no goroutine, reads no clock and never depends on map order, so the live
// node and the simulator run the same code.
//
// It may import node/job, overlay and balancer.
package core

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Config is what a node knows of itself when it starts.
type Config struct {
	Self overlay.Contact
	Name string
	Role overlay.Role
	// Path is where the node starts, unless Memory has a place that Choice allows.
	Path   overlay.Path
	Choice overlay.Choice

	Slots int
	// AutoSlots lets the number of slots move from Slots, which must be Cores.
	AutoSlots bool
	Cores     int
	Speed     balancer.Speed
	Dedicated bool
	Confined  bool
	Traits    job.Traits
	// Writable are those of Traits.Shares that tasks may change.
	Writable []string

	// Keepers is how many other members should hold a copy of each of its jobs.
	Keepers int

	// Boot rises with each of the node's starts, from 1.
	Boot uint32
	// Epoch is the wall clock, in Unix milliseconds, at the time 0 of Node.Step.
	Epoch int64
	Seed  uint64

	// Learners must pass its Check.
	Learners Learners
	// Policy makes the node's balancing policy. If it is nil, that is Grove's own.
	Policy func(Local) Policy
}
