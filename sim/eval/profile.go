package eval

import (
	"math"

	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/sim/trace"
)

// The measures of Profile.
const (
	agreementPercent = iota
	classCount
	distanceWithin
	distanceBetween
	patternCount
)

// cycles is how often the thesis shows a table to the network.
const cycles = 10

// Profile scores ART-2A on tables of numbers. The model with the noise floor is
// what a node runs; the floor erases small attributes, which most tables need.
func Profile(vigilance float64) Kind {
	return Kind{
		Name: "profile", Models: []string{"art2a", "art2a-floor", "one-class"},
		Measures: []Measure{
			agreementPercent: {"agreement_percent", "agreement, %", 1},
			classCount:       {"classes", "classes", 0},
			distanceWithin:   {"distance_within", "distance within", 4},
			distanceBetween:  {"distance_between", "distance between", 4},
			patternCount:     {"rows", "rows", 0},
		},
		Columns: []string{"actual", "class"},
		Chart:   Chart{Columns: []int{0, 1}, Unit: "class"},
		Pooling: "means", pool: poolPatterns,
		replay: func(path string) ([]Outcome, error) {
			table, err := trace.ReadPatterns(path)
			if err != nil {
				return nil, err
			}
			return []Outcome{
				classify(profile.Network{Vigilance: vigilance}, table),
				classify(profile.Network{Vigilance: vigilance, Floor: profile.NoiseFloor(len(table.Rows[0]))}, table),
				classify(profile.Network{}, table),
			}, nil
		},
	}
}

// classify gives each row the class that took it in the last cycle.
func classify(network profile.Network, table *trace.Patterns) Outcome {
	var members [profile.MaxClasses][]int
	for cycle := range cycles {
		for row, pattern := range table.Rows {
			if class := network.Learn(pattern); class >= 0 && cycle == cycles-1 {
				members[class] = append(members[class], row)
			}
		}
	}
	actual, found := classNumbers(table), make([]float64, len(table.Rows))
	for row := range found {
		found[row] = math.NaN()
	}
	var centres [][]float64
	var agreeing, within, classed float64
	for _, rows := range members {
		if len(rows) == 0 {
			continue
		}
		centre, votes, most := centroid(table, rows), map[float64]float64{}, 0.0
		centres = append(centres, centre)
		for _, row := range rows {
			found[row] = float64(len(centres))
			within, classed = within+angular(table.Rows[row], centre), classed+1
			if table.Classes != nil {
				votes[actual[row]]++
				most = max(most, votes[actual[row]])
			}
		}
		agreeing += most
	}
	if table.Classes == nil {
		agreeing = math.NaN()
	}
	total := float64(len(table.Rows))
	return Outcome{[]float64{
		agreementPercent: 100 * agreeing / total, classCount: float64(len(centres)),
		distanceWithin: within / classed, distanceBetween: meanDistance(centres), patternCount: total,
	}, [][]float64{actual, found}}
}

// classNumbers numbers the table's own classes from 1, in order of first mention.
func classNumbers(table *trace.Patterns) []float64 {
	numbers, known := make([]float64, len(table.Rows)), map[string]float64{}
	for row := range numbers {
		numbers[row] = math.NaN()
	}
	for row, name := range table.Classes {
		if known[name] == 0 {
			known[name] = float64(len(known) + 1)
		}
		numbers[row] = known[name]
	}
	return numbers
}

// centroid is right only in its direction, which is all that angular sees.
func centroid(table *trace.Patterns, rows []int) []float64 {
	sum := make([]float64, len(table.Rows[0]))
	for _, row := range rows {
		for i, x := range table.Rows[row] {
			sum[i] += x
		}
	}
	return sum
}

func meanDistance(centres [][]float64) float64 {
	var sum, pairs float64
	for i, a := range centres {
		for _, b := range centres[:i] {
			sum, pairs = sum+angular(a, b), pairs+1
		}
	}
	return sum / pairs
}

// angular is 1 minus the cosine between two vectors that are not all zeros.
func angular(a, b []float64) float64 {
	var lengthA, lengthB, cosine float64
	for i := range a {
		lengthA, lengthB = math.Hypot(lengthA, a[i]), math.Hypot(lengthB, b[i])
	}
	for i := range a {
		cosine += a[i] / lengthA * (b[i] / lengthB)
	}
	return max(1-cosine, 0)
}

func poolPatterns(values [][]float64) []float64 {
	pooled := []float64{patternCount: total(values, patternCount)}
	for measure := range patternCount {
		pooled[measure] = mean(values, measure, func(x float64) float64 { return x })
	}
	return pooled
}
