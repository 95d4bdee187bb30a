// Package idle smooths a machine's idleness and decides when the grid should hear
// of it: soon after it changes, and never while it is steady.
//
// It is pure, and may import balancer/saved.
package idle

import (
	"math"
	"time"
)

// SampleEvery is the interval between samples that the Reporter is tuned for.
const SampleEvery = 2 * time.Second

// OwnerLimit is the idleness below which a node takes no guests.
const OwnerLimit = 20.0

const (
	// hysteresis is how far above OwnerLimit idleness must rise to end a busy spell.
	hysteresis = 5.0
	// tolerance is the share of the last report by which the average may drift unreported.
	tolerance = 0.025
	// leastBand keeps that allowance from vanishing at low idleness.
	leastBand = 2.5
	// doubts is the number of its own standard errors by which the average may drift.
	doubts = 4.0
	// allowance is the same for the standard error of the last report. A report that
	// rested on one or two samples is not worth correcting if it was off by mere noise.
	allowance = 2.5
)

// Reporter turns samples into reports. Its zero value is ready for use.
type Reporter struct {
	average  average
	reported float64
	basis    int // the number of samples behind reported
}

// Observe takes a sample from 0 to 100. It returns the idleness that the grid
// should know, and whether that is news. The value changes only with a report,
// so a node and its peers agree on it. A sample that is not a number is ignored.
func (r *Reporter) Observe(sample float64) (value float64, send bool) {
	if math.IsNaN(sample) {
		return r.reported, false
	}
	first := r.average.count == 0
	r.average.add(percent(sample))
	if send = first || r.due(); send {
		r.reported, r.basis = r.average.value, r.average.count
	}
	return r.reported, send
}

// Smoothed returns the average, whether or not it has been reported.
func (r *Reporter) Smoothed() float64 { return r.average.value }

// percent also keeps rounding from taking an average out of range.
func percent(x float64) float64 { return min(max(x, 0), 100) }

// due compares with the last report, not the last average, so that slow drift adds up.
func (r *Reporter) due() bool {
	now := r.average.value
	doubt := doubts * r.average.standardError(r.average.count)
	if r.reported < OwnerLimit {
		return now >= OwnerLimit+max(hysteresis, doubt)
	}
	band := max(tolerance*r.reported, leastBand, doubt, min(allowance*r.average.standardError(r.basis), leastReach))
	return now < OwnerLimit || math.Abs(now-r.reported) > band
}
