package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A distribution maps a number between 0 and 1 to a value, so one draw is one hash.
type distribution func(u float64) float64

func constant(n float64) distribution { return func(float64) float64 { return n } }

func (d distribution) draw(from dice) float64           { return d(from.unit()) }
func (d distribution) duration(from dice) time.Duration { return time.Duration(d.draw(from)) }

func (d distribution) mean() float64 {
	const points = 4096
	sum := 0.0
	for i := range points {
		sum += d((float64(i) + 0.5) / points)
	}
	return sum / points
}

// A family is a kind of distribution. Its arguments are its shape's, then MIN and MAX.
type family struct {
	name, usage string
	shape       []quantity // a zero quantity stands for the key's own
	open        bool       // MIN and MAX may be left out
	positive    bool       // MIN must be above 0
	make        func(shape []float64, lo, hi float64) distribution
}

var families = []family{
	{name: "uniform", usage: "MIN, MAX", make: uniform},
	{name: "loguniform", usage: "MIN, MAX", positive: true, make: logUniform},
	{name: "exponential", usage: "MEAN[, MIN, MAX]", shape: []quantity{{}}, open: true, make: exponential},
	{name: "lognormal", usage: "MEDIAN, FACTOR[, MIN, MAX]", shape: []quantity{{}, {units: noUnit, least: 1.001, most: 1000}}, open: true, make: logNormal},
	{name: "pareto", usage: "SHAPE, MIN, MAX", shape: []quantity{{units: noUnit, least: 0.01, most: 100}}, positive: true, make: pareto},
}

func uniform(_ []float64, lo, hi float64) distribution {
	return func(u float64) float64 { return lo + u*(hi-lo) }
}

func logUniform(_ []float64, lo, hi float64) distribution {
	width := math.Log(hi) - math.Log(lo)
	return func(u float64) float64 { return lo * math.Exp(u*width) }
}

func exponential(shape []float64, lo, hi float64) distribution {
	mean := shape[0]
	inside := math.Expm1((lo - hi) / mean)
	return func(u float64) float64 { return lo - mean*math.Log1p(u*inside) }
}

func logNormal(shape []float64, lo, hi float64) distribution {
	median, scale := shape[0], math.Log(shape[1])*math.Sqrt2
	from, to := math.Erf(math.Log(max(lo, 0)/median)/scale), math.Erf(math.Log(hi/median)/scale)
	return func(u float64) float64 { return median * math.Exp(scale*math.Erfinv(from+u*(to-from))) }
}

func pareto(shape []float64, lo, hi float64) distribution {
	inside := 1 - math.Pow(lo/hi, shape[0])
	return func(u float64) float64 { return lo * math.Pow(1-u*inside, -1/shape[0]) }
}

const maxNesting = 8

// parseDistribution reads a constant, or a call such as "uniform(1s, 2min)". Every value
// of the result is within the limits of q.
func parseDistribution(text string, q quantity) (distribution, error) {
	name, rest, call := strings.Cut(strings.TrimSpace(text), "(")
	if !call {
		n, err := q.parse(text)
		return constant(n), err
	}
	args, err := splitArguments(rest)
	if err != nil {
		return nil, err
	}
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "")
	if name == "choice" {
		return parseChoice(args, q)
	}
	i := slices.IndexFunc(families, func(f family) bool { return f.name == name })
	if i < 0 {
		return nil, fmt.Errorf("unknown distribution %.40q: use uniform, loguniform, exponential, lognormal, pareto or choice", name)
	}
	return families[i].parse(args, q)
}

// splitArguments splits what follows an opening parenthesis at its outermost commas.
func splitArguments(text string) ([]string, error) {
	var args []string
	depth, start := 1, 0
	for i, r := range text {
		switch {
		case r == '(':
			if depth++; depth > maxNesting {
				return nil, fmt.Errorf("distributions nest at most %d deep", maxNesting)
			}
		case r == ')' && depth > 1:
			depth--
		case r == ')' && i == len(text)-1:
			return append(args, text[start:i]), nil
		case r == ',' && depth == 1:
			args, start = append(args, text[start:i]), i+1
		}
	}
	return nil, errors.New("the parentheses do not match, or text follows the last one")
}

func (f family) parse(args []string, q quantity) (distribution, error) {
	shapes := len(f.shape)
	if len(args) != shapes+2 && (!f.open || len(args) != shapes) {
		return nil, fmt.Errorf("wrong number of arguments: write %s(%s)", f.name, f.usage)
	}
	numbers := append(make([]float64, shapes), q.least, q.most)
	for i, arg := range args {
		kind := q
		if i < shapes {
			if kind.whole = false; f.shape[i].units != nil {
				kind = f.shape[i]
			}
		}
		var err error
		if numbers[i], err = kind.parse(arg); err != nil {
			return nil, fmt.Errorf("in %s(%s): %w", f.name, f.usage, err)
		}
	}
	lo, hi := numbers[shapes], numbers[shapes+1]
	switch {
	case lo > hi:
		return nil, fmt.Errorf("in %s(%s): MIN is above MAX", f.name, f.usage)
	case f.positive && lo == 0:
		return nil, fmt.Errorf("in %s(%s): MIN must be above 0", f.name, f.usage)
	case f.open && numbers[0] == 0:
		return nil, fmt.Errorf("in %s(%s): the first argument must be above 0", f.name, f.usage)
	}
	if !q.whole {
		d := f.make(numbers, lo, hi)
		return func(u float64) float64 { return min(max(d(u), lo), hi) }, nil
	}
	// Each whole number owns the half on either side of it, MIN and MAX too.
	d := f.make(numbers, lo-0.5, hi+0.5)
	return func(u float64) float64 { return min(max(math.Round(d(u)), lo), hi) }, nil
}

// parseChoice reads options that are distributions, each with an optional ": WEIGHT".
func parseChoice(args []string, q quantity) (distribution, error) {
	options := make([]distribution, len(args))
	edges := make([]float64, len(args)+1)
	for i, arg := range args {
		weight := 1.0
		var err error
		if colon := strings.LastIndex(arg, ":"); colon > strings.LastIndex(arg, ")") {
			if weight, err = factors.parse(arg[colon+1:]); err != nil {
				return nil, fmt.Errorf("in the weight of a choice: %w", err)
			}
			arg = arg[:colon]
		}
		if options[i], err = parseDistribution(arg, q); err != nil {
			return nil, err
		}
		edges[i+1] = edges[i] + weight
	}
	return func(u float64) float64 {
		x := u * edges[len(options)]
		i, _ := slices.BinarySearch(edges[1:], x)
		return options[i](min((x-edges[i])/(edges[i+1]-edges[i]), 1-0x1p-53))
	}, nil
}
