package profile

import (
	"math"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// Sample is what one task did during Span.
type Sample struct {
	Task uint32
	Span time.Duration
	// CPU is time in the task's own code. Time in the kernel is left out,
	// because that is where files and sockets are served.
	CPU           time.Duration
	File, Network balancer.Bytes // read and written
	Memory        balancer.Bytes // the most that it is known to have had resident
	OnDisk        bool           // at the end of Span it was blocked on a disk
}

// Label is what a task mostly does in a state. Each is an attribute of a pattern.
type Label uint8

// The labels.
const (
	Compute Label = iota
	IO
	Communication
	Waiting

	labels = 4
)

func (l Label) String() string {
	return [labels]string{"compute", "I/O", "communication", "waiting"}[l]
}

const (
	// So many bytes weigh as much as a second of computing.
	fileWorth    = 100e6
	networkWorth = 10e6
	// A task that moves fewer bytes a second, and computes for no more than one
	// tick of the system's clock and this share of the time, does nothing.
	trickle   = 16e3
	tick      = 10 * time.Millisecond
	idleShare = 0.02
)

// pattern weighs bytes against processor time, not against time on the clock,
// so a task looks the same however little of a core it gets.
func (s Sample) pattern() (p [labels]float64) {
	file, network := float64(max(s.File, 0)), float64(max(s.Network, 0))
	computes := s.CPU.Seconds() > tick.Seconds()+idleShare*s.Span.Seconds()
	switch {
	case file+network > trickle*s.Span.Seconds():
		file, network = file/fileWorth, network/networkWorth
		moving := 1.0
		if computes {
			// From 0 where the bytes weigh a tenth of the computing, to 1 at ten times.
			moving = min(max((1+math.Log10((file+network)/s.CPU.Seconds()))/2, 0), 1)
		}
		p[Compute], p[IO], p[Communication] = 1-moving, moving*file/(file+network), moving*network/(file+network)
	case computes:
		p[Compute] = 1
	case s.OnDisk:
		p[IO] = 1
	default:
		p[Waiting] = 1
	}
	return p
}
