package scenario

import (
	"sort"
	"time"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/trace"
)

// A replay is a series that repeats for ever, each sample holding until the next.
// The zero value is always 0.
type replay struct {
	samples        trace.Series // the first is at 0
	period, offset time.Duration
}

// readReplays reads the series that a section lists. The last sample of each holds for
// the mean gap between samples.
func readReplays(t *value, read func(path string) (trace.Series, error)) []replay {
	var replays []replay
	for _, path := range t.texts("series") {
		samples, ok := readTrace(t, "series", path, read)
		if !ok {
			return nil
		}
		first := samples[0].At
		for i := range samples {
			samples[i].At -= first
		}
		last := samples[len(samples)-1].At
		replays = append(replays, replay{samples: samples, period: last + max(last/time.Duration(max(len(samples)-1, 1)), 1)})
	}
	return replays
}

// deal gives the i-th user a series. They go out in turn; one that is already taken
// starts at a random point, so that no two users move in step.
func deal(replays []replay, i int, d dice) replay {
	r := replays[i%len(replays)]
	if i >= len(replays) {
		r.offset = time.Duration(d.unit() * float64(r.period))
	}
	return r
}

// find returns the sample that holds at a time, and how much longer it holds.
func (r *replay) find(at time.Duration) (value float64, left time.Duration) {
	if len(r.samples) == 0 {
		return 0, overlay.Never
	}
	if len(r.samples) == 1 {
		return r.samples[0].Value, overlay.Never
	}
	at = (max(at, 0)%r.period + r.offset) % r.period
	next := sort.Search(len(r.samples), func(i int) bool { return r.samples[i].At > at })
	end := r.period
	if next < len(r.samples) {
		end = r.samples[next].At
	}
	return r.samples[next-1].Value, end - at
}

// integral returns the sum of value × nanoseconds over a span.
func (r *replay) integral(over span) float64 {
	sum := 0.0
	if length := over.end - over.start; r.period > 0 && length > r.period {
		rounds := length / r.period
		sum = float64(rounds) * r.integral(span{0, r.period})
		over.start += rounds * r.period
	}
	for at := over.start; at < over.end; {
		value, left := r.find(at)
		left = min(left, over.end-at)
		sum, at = sum+value*float64(left), at+left
	}
	return sum
}
