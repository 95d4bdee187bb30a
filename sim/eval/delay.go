package eval

import (
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer/delay"
	"github.com/grovegrid/grove/sim/trace"
)

// warmUp is the number of samples that the paper trains on before it scores.
const warmUp = 75

// The measures of Delay.
const (
	relativeError = iota
	overIHA
	overMedian
	squareError
	equality
	largestError
	scoredSamples
	delayMeasures
)

// Delay scores the forecasters of a link's round trip.
func Delay() Kind {
	return Kind{
		Name: "delay", Models: delay.Names(),
		Measures: []Measure{
			relativeError: {"rme", "mean relative error", 4},
			overIHA:       {"rme_over_iha", "over iha's", 3},
			overMedian:    {"rme_over_median", "over median's", 3},
			squareError:   {"rmse_ms", "RMSE, ms", 2},
			equality:      {"equality", "equality", 3},
			largestError:  {"max_relative_error", "largest error", 2},
			scoredSamples: {"scored", "scored", 0},
		},
		Columns: []string{"actual", "predicted"},
		Chart:   Chart{Columns: []int{0, 1}, Unit: "round trip, ms", Logarithmic: true},
		Pooling: "geometric means", replay: replayDelays, pool: poolDelays,
	}
}

func replayDelays(path string) ([]Outcome, error) {
	series, err := trace.ReadDelays(path)
	if err != nil {
		return nil, err
	}
	names := delay.Names()
	named := func(name string) (delay.Model, error) { return delay.Named(name, roundTrip(series[0])) }
	outcomes, err := replayAll(names, named, func(m delay.Model) Outcome { return forecast(m, series) })
	if err != nil {
		return nil, err
	}
	iha, median := outcomes[slices.Index(names, "iha")].Values, outcomes[slices.Index(names, "median")].Values
	for _, o := range outcomes {
		o.Values[overIHA] = ratio(o.Values[relativeError], iha[relativeError])
		o.Values[overMedian] = ratio(o.Values[relativeError], median[relativeError])
	}
	return outcomes, nil
}

func roundTrip(s trace.Sample) time.Duration {
	return time.Duration(math.Round(s.Value * float64(time.Millisecond)))
}

// ratio does not exist if the baseline made no error.
func ratio(own, baseline float64) float64 {
	if baseline == 0 {
		return math.NaN()
	}
	return own / baseline
}

// forecast takes a model that has seen the first sample.
func forecast(m delay.Model, series trace.Series) Outcome {
	actual, predicted := make([]float64, len(series)), make([]float64, len(series))
	actual[0], predicted[0] = series[0].Value, math.NaN()
	for i := 1; i < len(series); i++ {
		predicted[i] = float64(m.Predict()) / float64(time.Millisecond)
		actual[i] = series[i].Value
		m.Observe(roundTrip(series[i]))
	}
	from := warmUp
	if len(series) <= warmUp {
		from = 1
	}
	return Outcome{scoreForecasts(actual[from:], predicted[from:]), [][]float64{actual, predicted}}
}

func scoreForecasts(actual, predicted []float64) []float64 {
	var count, relative, squared, actualSquared, predictedSquared, largest float64
	for i, a := range actual {
		// A round trip below the clock's resolution has no relative error.
		if a < 1e-6 {
			continue
		}
		p := predicted[i]
		miss := math.Abs(p - a)
		count, relative, largest = count+1, relative+miss/a, max(largest, miss/a)
		squared, actualSquared, predictedSquared = squared+miss*miss, actualSquared+a*a, predictedSquared+p*p
	}
	values := slices.Repeat([]float64{math.NaN()}, delayMeasures)
	if values[scoredSamples] = count; count > 0 {
		values[relativeError], values[largestError] = relative/count, largest
		values[squareError] = math.Sqrt(squared / count)
		values[equality] = 1 - math.Sqrt(squared)/(math.Sqrt(actualSquared)+math.Sqrt(predictedSquared))
	}
	return values
}

func poolDelays(values [][]float64) []float64 {
	pooled := make([]float64, delayMeasures)
	for measure := range pooled {
		pooled[measure] = math.Exp(mean(values, measure, math.Log))
	}
	pooled[scoredSamples] = total(values, scoredSamples)
	return pooled
}
