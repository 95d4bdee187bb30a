package delay

import (
	"math"
	"time"
)

// squaredErrorGain scales the learning rates, which suit an error of size one, to
// the much smaller errors of least squares.
const squaredErrorGain = 4

// published is the network as its paper has it: the last six delays in, the next
// out, a squared error, and nothing to fall back on. The paper does not say how
// delays are scaled; here the mean of all so far maps to 0, and the rest into (-1, 1).
type published struct {
	recent   recent
	mean     mean
	network  network
	forecast time.Duration
}

func (p *published) Predict() time.Duration { return p.forecast }

func (p *published) Observe(rtt time.Duration) {
	if rtt = plausible(rtt); p.recent.count == window {
		p.network.propagate(squaredErrorGain * (p.scale(rtt) - p.network.answer))
	}
	p.recent.add(rtt)
	if p.mean.add(rtt); p.recent.count < window {
		p.forecast = rtt
		return
	}
	var inputs [window]float64
	for i, d := range p.recent.delays {
		inputs[i] = p.scale(d)
	}
	ratio := stretch((p.network.forward(inputs) + 1) / 2)
	p.forecast = plausible(time.Duration(math.Round(min(max(ratio*p.mean.value, 0), float64(longest)))))
}

func (p *published) scale(d time.Duration) float64 { return 2*squash(float64(d)/p.mean.value) - 1 }
