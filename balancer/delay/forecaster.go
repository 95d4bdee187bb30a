// Package delay forecasts the next round trip on a link from the last six, with a
// generalized neural network: one whose neurons learn their own response curves.
//
// It is pure and deterministic, and imports no other part of Grove.
package delay

import (
	"math"
	"slices"
	"time"
)

// window is the number of delays that a forecast looks back on.
const window = 6

// Samples are clamped to this range, which keeps every logarithm finite.
const (
	shortest = time.Microsecond
	longest  = time.Hour
)

// Forecaster predicts the delay of one link. Most links of a large grid carry
// only a few messages, so it answers with the median, and allocates no weights,
// until it has a full window and a sample to learn from.
type Forecaster struct {
	recent   [window]time.Duration // newest first
	count    int                   // of recent that are filled
	forecast time.Duration
	panel    *panel
}

// New returns a Forecaster whose first sample is first, usually the round trip
// of the link's handshake.
func New(first time.Duration) *Forecaster {
	f := new(Forecaster)
	f.Observe(first)
	return f
}

// Predict returns the expected next round trip. Once there is a sample, it lies
// between the least and the greatest of the last six.
func (f *Forecaster) Predict() time.Duration { return f.forecast }

// Observe learns from a measured round trip.
func (f *Forecaster) Observe(rtt time.Duration) {
	rtt = min(max(rtt, shortest), longest)
	if f.count == window {
		if f.panel == nil {
			f.panel = newPanel()
			f.panel.forecast(&f.recent)
		}
		f.panel.learn(float64(rtt))
	}
	copy(f.recent[1:], f.recent[:])
	f.recent[0] = rtt
	f.count = min(f.count+1, window)

	if f.panel == nil {
		f.forecast = median(f.recent[:f.count])
		return
	}
	f.forecast = time.Duration(math.Round(f.panel.forecast(&f.recent)))
}

// median takes at most a window of delays.
func median(delays []time.Duration) time.Duration {
	var buffer [window]time.Duration
	sorted := buffer[:copy(buffer[:], delays)]
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
