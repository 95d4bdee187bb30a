package delay

import (
	"math"
	"slices"
)

// The advisers of a panel. A tie goes to the first.
const (
	byMedian = iota
	byNetwork
	byLast
	byLevel
	advisers
)

const (
	// recordWeight is the weight of the newest error in an adviser's record.
	recordWeight = 0.04
	// worstError caps a relative error, so that one freak sample does not decide a record.
	worstError = 2.0
	// spreadWeight is the weight of the newest sample in the spread.
	spreadWeight = 0.005
	// widest is the most spreads that one sample counts for, so a spike does not flatten the inputs.
	widest = 8.0
	// firstSpread and leastSpread are logarithms of ratios: about 5% and 0.01%.
	firstSpread = 0.05
	leastSpread = 0.0001
	// spreadsPerHalf is the number of spreads that squash maps to one half.
	spreadsPerHalf = 1.5
	// heaviest caps the weight of a sample far below the median.
	heaviest = 8.0
	// levelStep is the number of spreads by which one sample moves the level.
	levelStep = 0.1
)

// panel trains the network, and follows whichever of it, the median, the last value
// and the level has lately had the least relative error. The level creeps towards each
// sample, so it settles where mere noise moves a median of six. The network sees
// logarithms of ratios to the median in units of the link's own spread, so one set
// of parameters suits a steady fibre and a jittery radio alike.
type panel struct {
	network network
	spread  float64           // the mean absolute log ratio of a sample to the median before it
	advice  [advisers]float64 // for the next sample, in nanoseconds
	record  [advisers]float64 // recent mean relative error
}

func newPanel() *panel { return &panel{network: newNetwork(sines), spread: firstSpread} }

// forecast predicts the delay that follows r, in nanoseconds.
func (p *panel) forecast(r *recent) float64 {
	p.advice[byMedian] = float64(r.median())
	p.advice[byLast] = float64(r.delays[0])

	var inputs [window]float64
	for i, d := range r.delays {
		inputs[i] = squash(p.logRatio(float64(d)) / p.unit())
	}
	guess := p.advice[byMedian] * math.Exp(stretch(p.network.forward(inputs))*p.unit())
	least, greatest := float64(slices.Min(r.delays[:])), float64(slices.Max(r.delays[:]))
	p.advice[byNetwork] = min(max(guess, least), greatest)
	p.advice[byLevel] = min(max(p.advice[byLevel], least), greatest)

	return p.advice[slices.Index(p.record[:], slices.Min(p.record[:]))]
}

// learn scores the last forecast against the delay that came.
func (p *panel) learn(actual float64) {
	for a, guess := range p.advice {
		p.record[a] += recordWeight * (min(math.Abs(guess-actual)/actual, worstError) - p.record[a])
	}
	level := p.advice[byLevel]
	step := math.Exp(levelStep * p.spread * min(level/actual, heaviest))
	p.advice[byLevel] = min(max(actual, level/step), level*step)

	ratio := p.logRatio(actual)
	// The error that counts is relative, so a short delay weighs more than a long one.
	p.network.train(squash(ratio/p.unit()), min(p.advice[byMedian]/actual, heaviest))
	p.spread = max(p.spread+spreadWeight*(min(math.Abs(ratio), widest*p.spread)-p.spread), leastSpread)
}

func (p *panel) logRatio(delay float64) float64 { return math.Log(delay / p.advice[byMedian]) }

func (p *panel) unit() float64 { return spreadsPerHalf * p.spread }

// squash maps any number into (-1, 1), the period of the sine basis.
func squash(x float64) float64 { return x / (1 + math.Abs(x)) }

// stretch is the inverse of squash, kept finite at and beyond ±1.
func stretch(y float64) float64 { return y / max(1-math.Abs(y), 1e-3) }
