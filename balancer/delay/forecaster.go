// Package delay forecasts the next round trip on a link from the last six, with a
// generalized neural network: one whose neurons learn their own response curves.
// It also holds that network as published, its baselines, and a link's bandwidth.
//
// It is pure and deterministic, and may import balancer and balancer/saved.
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
	recent   recent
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
	rtt = plausible(rtt)
	if f.recent.count == window {
		if f.panel == nil {
			f.panel = newPanel()
			f.panel.forecast(&f.recent)
		}
		f.panel.learn(float64(rtt))
	}
	f.recent.add(rtt)
	f.look()
}

// look makes the next forecast.
func (f *Forecaster) look() {
	if f.panel == nil {
		f.forecast = f.recent.median()
		return
	}
	f.forecast = time.Duration(math.Round(f.panel.forecast(&f.recent)))
}

func plausible(rtt time.Duration) time.Duration { return min(max(rtt, shortest), longest) }

// recent holds up to a window of delays.
type recent struct {
	delays [window]time.Duration // newest first
	count  int                   // of delays that are filled
}

func (r *recent) add(d time.Duration) {
	copy(r.delays[1:], r.delays[:])
	r.delays[0] = d
	r.count = min(r.count+1, window)
}

func (r *recent) median() time.Duration {
	sorted := r.delays
	slices.Sort(sorted[:r.count])
	return (sorted[(r.count-1)/2] + sorted[r.count/2]) / 2
}
