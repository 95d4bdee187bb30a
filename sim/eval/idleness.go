package eval

import (
	"math"
	"slices"

	"github.com/grovegrid/grove/balancer/idle"
	"github.com/grovegrid/grove/sim/trace"
)

// The measures of Idleness.
const (
	samplesPerMessage = iota
	pointsOff
	pointsOverEMA
	sampleCount
	messageCount
)

// Idleness scores the ways of smoothing and reporting a machine's idleness.
func Idleness() Kind {
	return Kind{
		Name: "idleness", Models: idle.Names(),
		Measures: []Measure{
			samplesPerMessage: {"samples_per_message", "samples per message", 1},
			pointsOff:         {"error_points", "error, points", 2},
			pointsOverEMA:     {"error_over_ema", "more than ema's", 2},
			sampleCount:       {"samples", "samples", 0},
			messageCount:      {"messages", "messages", 0},
		},
		Columns: []string{"idleness", "smoothed", "reported", "sent"},
		Chart:   Chart{Columns: []int{0, 1, 2}, Unit: "idleness, %"},
		Pooling: "samples pooled", replay: replayLoads, pool: poolLoads,
	}
}

func replayLoads(path string) ([]Outcome, error) {
	series, err := trace.ReadLoads(path)
	if err != nil {
		return nil, err
	}
	names := idle.Names()
	outcomes, err := replayAll(names, idle.Named, func(m idle.Model) Outcome { return report(m, series) })
	if err != nil {
		return nil, err
	}
	ema := outcomes[slices.Index(names, "ema")].Values
	for _, o := range outcomes {
		o.Values[pointsOverEMA] = o.Values[pointsOff] - ema[pointsOff]
	}
	return outcomes, nil
}

// report measures the distance from each raw sample to what the grid knows after it.
func report(m idle.Model, series trace.Series) Outcome {
	rows := make([][]float64, 4)
	var distance, messages float64
	for _, s := range series {
		idleness := 100 - s.Value
		reported, send := m.Observe(idleness)
		distance, messages = distance+math.Abs(reported-idleness), messages+indicator(send)
		for column, value := range [...]float64{idleness, m.Smoothed(), reported, indicator(send)} {
			rows[column] = append(rows[column], value)
		}
	}
	samples := float64(len(series))
	return Outcome{[]float64{
		samplesPerMessage: samples / messages, pointsOff: distance / samples, sampleCount: samples, messageCount: messages,
	}, rows}
}

func poolLoads(values [][]float64) []float64 {
	samples, messages := total(values, sampleCount), total(values, messageCount)
	pooled := []float64{samplesPerMessage: samples / messages, sampleCount: samples, messageCount: messages}
	for _, file := range values {
		pooled[pointsOff] += file[pointsOff] * file[sampleCount] / samples
		pooled[pointsOverEMA] += file[pointsOverEMA] * file[sampleCount] / samples
	}
	return pooled
}
