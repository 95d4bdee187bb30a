package profile

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 })
}

func TestLearningByHand(t *testing.T) {
	n := Network{Vigilance: 0.9, Floor: NoiseFloor(4)}
	for _, step := range []struct {
		why       string
		pattern   []float64
		class     int
		prototype []float64
	}{
		{"the first founds a class", []float64{3, 4, 0, 0}, 0, []float64{0.6, 0.8, 0, 0}},
		// 0.7 × (0.8, 0.6) + 0.3 × (0.6, 0.8) is (0.74, 0.66), of length 0.99156.
		{"a cosine of 0.96 joins it", []float64{40, 30, 0, 0}, 0, []float64{0.7463, 0.6656, 0, 0}},
		{"noise is dropped, and the rest is too far", []float64{12, 5, 0, 0}, 1, []float64{1, 0, 0, 0}},
		{"equal parts do not vanish", []float64{2, 2, 2, 2}, 2, []float64{0.5, 0.5, 0.5, 0.5}},
	} {
		if got := n.Learn(step.pattern); got != step.class || !near(n.Prototypes[got], step.prototype) {
			t.Fatalf("%s: class %d of %v", step.why, got, n.Prototypes)
		}
	}
	if n.Learn(make([]float64, 4)) != -1 || n.Classify([]float64{0, 0, 1, 0}) != 2 || len(n.Prototypes) != 3 {
		t.Errorf("zeros, or classifying, changed the network: %v", n.Prototypes)
	}
}

func TestAClassNeverGainsAnAttribute(t *testing.T) {
	n := Network{Vigilance: 0.9}
	n.Learn([]float64{1, 0})
	if n.Learn([]float64{12, 5}) != 0 || !near(n.Prototypes[0], []float64{1, 0}) {
		t.Errorf("got %v", n.Prototypes)
	}
}

// The prototypes are from the thesis's tables 5.13 and 5.17.
func TestLabelling(t *testing.T) {
	for _, c := range []struct {
		prototype []float64
		want      []int
	}{
		{[]float64{0.05, 0, 0.95, 0, 0, 0, 0}, []int{2}},
		{[]float64{0.12, 0, 0, 0, 0.99, 0, 0}, []int{4}},
		{[]float64{0.09, 0, 0, 0.7, 0.7, 0, 0}, []int{3, 4}},
	} {
		if got := Significant(c.prototype); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.prototype, got, c.want)
		}
	}
}

func TestPrototypesAreFewAndOfLengthOneWhateverTheyAreFed(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 9), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), 0, math.MaxFloat64, 5e-324}))
	property.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 6).Draw(t, "size")
		n := Network{Vigilance: rapid.Float64Range(0, 1).Draw(t, "vigilance"), Floor: rapid.Float64Range(0, NoiseFloor(size)).Draw(t, "floor")}
		for range 60 {
			if class := n.Learn(rapid.SliceOfN(number, size, size).Draw(t, "pattern")); class >= len(n.Prototypes) || class >= MaxClasses {
				t.Fatalf("class %d of %d", class, len(n.Prototypes))
			}
		}
		for _, prototype := range n.Prototypes {
			length := 0.0
			for _, w := range prototype {
				length = math.Hypot(length, w)
			}
			if !near([]float64{length}, []float64{1}) || slices.Min(prototype) < 0 {
				t.Fatalf("prototype %v", prototype)
			}
		}
	})
}
