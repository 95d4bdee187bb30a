package idle

import "math"

const (
	// span is the number of samples at which the average stops growing longer.
	span = 40
	// A sample is an outlier if it is further from the average than both
	// leastReach points and reachInNoise times the noise.
	leastReach   = 10.0
	reachInNoise = 3.0
	// stepAfter outliers in a row, on one side, are a step in load. Fewer are a blip.
	stepAfter = 3
)

// average is an exponential average that shrugs off a blip and jumps to a step.
type average struct {
	value float64
	count int     // of samples since the last step, up to span
	noise float64 // the mean absolute difference between consecutive samples
	pairs int     // behind noise, up to span
	last  float64 // sample
	run   int     // outliers in a row: positive above the average, negative below
}

// weight is the share of the newest of count samples.
func weight(count int) float64 { return 2 / float64(count+1) }

func (a *average) add(sample float64) {
	previous := a.last
	a.last = sample
	if a.count == 0 {
		a.value, a.count = sample, 1
		return
	}
	reach := max(leastReach, reachInNoise*a.noise)
	a.pairs = min(a.pairs+1, span)
	a.noise += weight(a.pairs) * (min(math.Abs(sample-previous), reach) - a.noise)

	switch gap := sample - a.value; {
	case gap > reach:
		a.run = max(a.run, 0) + 1
	case gap < -reach:
		a.run = min(a.run, 0) - 1
	default:
		a.run = 0
	}
	if a.run == stepAfter || a.run == -stepAfter {
		// The run's first sample may straddle the step, so it is left out.
		a.value, a.count, a.run = (previous+sample)/2, 2, 0
		return
	}
	a.count = min(a.count+1, span)
	a.value = percent(a.value + weight(a.count)*min(max(sample-a.value, -reach), reach))
}

// standardError estimates how far a mean of count samples is from the true level.
func (a *average) standardError(count int) float64 { return a.noise / math.Sqrt(float64(count)) }
