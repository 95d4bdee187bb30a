package delay

import (
	"math"
	"time"
)

// mean is the mean of all delays so far, in nanoseconds.
type mean struct{ value, count float64 }

func (m *mean) add(d time.Duration) {
	m.count++
	m.value += (float64(d) - m.value) / m.count
}

// blend mixes the last delay with the mean of all.
type blend struct {
	lastShare float64
	last      time.Duration
	mean      mean
}

func (b *blend) Observe(rtt time.Duration) {
	b.last = plausible(rtt)
	b.mean.add(b.last)
}

func (b *blend) Predict() time.Duration {
	return time.Duration(math.Round(b.lastShare*float64(b.last) + (1-b.lastShare)*b.mean.value))
}

// smoothed is TCP's exponential average, which gives the newest delay an eighth.
type smoothed struct{ value time.Duration }

func (s *smoothed) Observe(rtt time.Duration) {
	if rtt = plausible(rtt); s.value == 0 {
		s.value = rtt
	}
	s.value += (rtt - s.value) / 8
}

func (s *smoothed) Predict() time.Duration { return s.value }

// middle is the median of the last six delays.
type middle struct{ recent recent }

func (m *middle) Observe(rtt time.Duration) { m.recent.add(plausible(rtt)) }
func (m *middle) Predict() time.Duration    { return m.recent.median() }
