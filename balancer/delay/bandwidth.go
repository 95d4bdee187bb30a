package delay

import (
	"time"

	"github.com/grovegrid/grove/balancer"
)

const (
	// A transfer measures bandwidth only if it has leastTransfer bytes, and they add
	// at least half a round trip to its time. Any other is mostly latency and jitter.
	leastTransfer   balancer.Bytes = 128 << 10
	largestTransfer                = 1 << 50
	longestTransfer                = 1000 * time.Hour
	// A transfer displaces at most mostForgotten of the history, and at most
	// displaces times its own size, so many small ones do not soon undo a large one.
	mostForgotten = 0.4
	displaces     = 2
)

// Bandwidth learns a link's rate from its transfers: recent bytes over the time that
// they took beyond a round trip each. Its zero value is ready for use.
type Bandwidth struct{ bytes, seconds float64 }

// Observe learns from a transfer that ended, on a link whose round trip was rtt.
func (b *Bandwidth) Observe(size balancer.Bytes, took, rtt time.Duration) {
	if size <= 0 || size > largestTransfer || took < shortest || took > longestTransfer {
		return
	}
	bytes, rtt := float64(size), plausible(rtt)
	if size >= leastTransfer && took >= rtt+rtt/2 {
		took -= rtt
	} else if rate, known := b.Predict(); !known || bytes/took.Seconds() <= rate {
		// Its rate, latency and all, is only a floor, which is news if the forecast is below it.
		return
	}
	kept := 1 - min(mostForgotten, displaces*bytes/max(b.bytes, 1))
	b.bytes, b.seconds = kept*b.bytes+bytes, kept*b.seconds+max(took, shortest).Seconds()
}

// Predict returns the link's rate. It is unknown until a transfer has measured it.
func (b *Bandwidth) Predict() (bytesPerSecond float64, known bool) {
	if b.bytes < 1 || b.seconds < shortest.Seconds() {
		return 0, false
	}
	return b.bytes / b.seconds, true
}
