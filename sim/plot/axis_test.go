package plot

import (
	"fmt"
	"math"
	"testing"
)

func TestTicksFallOnRoundValues(t *testing.T) {
	for _, c := range []struct {
		values      []float64
		logarithmic bool
		want        string
	}{
		{[]float64{0, 100}, false, "[{0 0} {20 20} {40 40} {60 60} {80 80} {100 100}]"},
		{[]float64{0, 0.1, 1000}, true, "[{0 0.1} {25 1} {50 10} {75 100} {100 1000}]"},
		{[]float64{1, math.NaN(), 10}, true, "[{0 1} {30 2} {70 5} {100 10}]"},
		{[]float64{3}, false, "[{10 2.6} {30 2.8} {50 3} {70 3.2} {90 3.4}]"},
	} {
		if got := fmt.Sprint(NewAxis([][]float64{c.values}, c.logarithmic, 0, 100).Ticks()); got != c.want {
			t.Errorf("%v: got %s, want %s", c.values, got, c.want)
		}
	}
}

func TestValuesOffTheAxisStayAtItsEnds(t *testing.T) {
	a := NewAxis([][]float64{{1, 10}}, true, 300, 0)
	if low, high := a.Place(0), a.Place(11); low != 300 || high != 0 {
		t.Errorf("got %d and %d", low, high)
	}
}
