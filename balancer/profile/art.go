package profile

import (
	"cmp"
	"math"
	"slices"
)

// The thesis's parameters.
const (
	// Vigilance is the least cosine between a sample and the class that takes it.
	Vigilance = 0.9
	// MaxClasses bounds a network.
	MaxClasses = 15

	learningRate = 0.7
	// labelShare is how much of a prototype the attributes that name it make up.
	labelShare = 0.51
)

// Network is ART-2A (Carpenter, Grossberg and Rosen): it sorts patterns into
// classes by their direction alone, one pattern at a time. All patterns must
// have the same length. Values that are negative or not finite count as 0.
type Network struct {
	Vigilance float64
	// Floor is the noise floor, at most NoiseFloor: the parts of a pattern of
	// length 1 that are smaller count as 0.
	Floor float64
	// Prototypes has a vector of length 1 for each class.
	Prototypes [][]float64
}

// NoiseFloor returns the published floor for patterns of n attributes.
func NoiseFloor(n int) float64 { return 1 / math.Sqrt(float64(n)) }

// Learn returns the class of a pattern and moves that class towards it. A
// pattern that is near none founds a class, or, if there are MaxClasses, joins
// the nearest without moving it. A pattern of zeros has no direction: it gets -1.
func (n *Network) Learn(pattern []float64) int {
	input := n.prepare(pattern)
	if input == nil {
		return -1
	}
	class, match := n.nearest(input)
	if class < 0 || match < n.Vigilance-rounding {
		if len(n.Prototypes) == MaxClasses {
			return class
		}
		n.Prototypes = append(n.Prototypes, input)
		return len(n.Prototypes) - 1
	}
	// An attribute that a class has lost never comes back, which keeps classes stable.
	prototype := n.Prototypes[class]
	for i, w := range prototype {
		if w == 0 {
			input[i] = 0
		}
	}
	normalize(input)
	for i := range prototype {
		prototype[i] = learningRate*input[i] + (1-learningRate)*prototype[i]
	}
	normalize(prototype)
	return class
}

// Classify returns the class nearest to a pattern, or -1, and learns nothing.
func (n *Network) Classify(pattern []float64) int {
	input := n.prepare(pattern)
	if input == nil {
		return -1
	}
	class, _ := n.nearest(input)
	return class
}

// rounding lets a pattern match itself at vigilance 1, and keeps one whose parts
// are all equal from vanishing under the floor.
const rounding = 1e-12

func (n *Network) prepare(pattern []float64) []float64 {
	input := make([]float64, len(pattern))
	for i, x := range pattern {
		if x > 0 && x <= math.MaxFloat64 {
			input[i] = x
		}
	}
	normalize(input)
	for i, x := range input {
		if x < n.Floor-rounding {
			input[i] = 0
		}
	}
	if !normalize(input) {
		return nil
	}
	return input
}

func (n *Network) nearest(input []float64) (class int, match float64) {
	class = -1
	for j, prototype := range n.Prototypes {
		dot := 0.0
		for i, w := range prototype {
			dot += w * input[i]
		}
		if class < 0 || dot > match {
			class, match = j, dot
		}
	}
	return class, match
}

// normalize scales v to length 1, and reports false if it is all zeros.
func normalize(v []float64) bool {
	if len(v) == 0 {
		return false
	}
	// Dividing by the largest first keeps the squares in range.
	largest, squares := slices.Max(v), 0.0
	if largest == 0 {
		return false
	}
	for i := range v {
		v[i] /= largest
		squares += v[i] * v[i]
	}
	length := math.Sqrt(squares)
	for i := range v {
		v[i] /= length
	}
	return true
}

// Significant returns the attributes that name a class, largest first: the
// fewest that make up more than 51% of its prototype.
func Significant(prototype []float64) []int {
	order, total := make([]int, len(prototype)), 0.0
	for i, w := range prototype {
		order[i] = i
		total += w
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(prototype[b], prototype[a]) })
	sum := 0.0
	for k, i := range order {
		if sum += prototype[i]; sum > labelShare*total {
			return order[:k+1]
		}
	}
	return order
}
