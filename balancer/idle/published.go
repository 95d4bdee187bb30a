package idle

import "math"

// published pairs one of the paper's averages with a rule for sending it.
type published struct {
	smooth             func(sample float64) float64
	rule               func(now, previous, reported float64) bool
	smoothed, reported float64
	started            bool
}

func (p *published) Observe(sample float64) (value float64, send bool) {
	if math.IsNaN(sample) {
		return p.reported, false
	}
	previous := p.smoothed
	p.smoothed = percent(p.smooth(percent(sample)))
	if send = !p.started || p.rule(p.smoothed, previous, p.reported); send {
		p.reported, p.started = p.smoothed, true
	}
	return p.reported, send
}

func (p *published) Smoothed() float64 { return p.smoothed }

// exponential weighs the newest sample by 2 / (n + 1), where n counts samples up to most.
func exponential(most int) func(float64) float64 {
	value, count := 0.0, 0
	return func(sample float64) float64 {
		count = min(count+1, most)
		value = weight(count)*sample + (1-weight(count))*value
		return value
	}
}

// simple is the mean of the last span samples.
func simple() func(float64) float64 {
	var samples [span]float64
	count := 0
	return func(sample float64) float64 {
		samples[count%span] = sample
		count++
		sum := 0.0
		for _, s := range samples {
			sum += s
		}
		return sum / float64(min(count, span))
	}
}

func always(_, _, _ float64) bool { return true }

// sincePrevious is the rule as printed, which never notices slow drift.
func sincePrevious(now, previous, _ float64) bool { return moved(previous, now) }

// sinceSent is the rule as intended.
func sinceSent(now, _, reported float64) bool {
	return moved(reported, now) || (reported < OwnerLimit && now >= OwnerLimit)
}

func moved(from, to float64) bool {
	if to < OwnerLimit {
		return from >= OwnerLimit
	}
	return math.Abs(to-from) > tolerance*from
}
