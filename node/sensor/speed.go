package sensor

import (
	"math"
	"runtime"
	"time"

	"github.com/grovegrid/grove/balancer"
)

const (
	// referenceRound is how long a round takes at speed 1: on a current server core.
	referenceRound = 510 * time.Microsecond
	rounds         = 8
	roundSteps     = 100_000
	// A measurement beyond these bounds says more about the clock than the core.
	slowest, fastest = 0.01, 100
)

// Speed measures one core in a few milliseconds. It times the thread's own CPU
// time and keeps the best round, so other load on the machine matters little.
func Speed() balancer.Speed {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	best := time.Duration(math.MaxInt64)
	for range rounds {
		began := threadClock()
		runtime.KeepAlive(round())
		best = min(best, threadClock()-began)
	}
	return min(max(balancer.Speed(referenceRound)/balancer.Speed(best), slowest), fastest)
}

// round mixes integer, memory and floating-point work. Each step waits for the
// one before, so a busy sibling hyperthread slows it little.
//
//go:norace
//go:noinline
func round() float64 {
	var table [2048]uint64
	state, sum := uint64(1), 1.0
	for range roundSteps {
		state = state*6364136223846793005 + 1442695040888963407
		cell := &table[state>>53]
		*cell += state
		state ^= *cell >> 29
		sum = math.Sqrt(sum + float64(state>>56))
	}
	return sum
}
