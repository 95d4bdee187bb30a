package report

import (
	"math"
	"testing"
)

func TestStudentTMatchesThePrintedTables(t *testing.T) {
	for freedom, want := range map[int]float64{1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 120: 1.980, 999: 1.962} {
		if got := studentT(freedom); math.Abs(got-want) > 0.0005 {
			t.Errorf("with %d degrees of freedom: got %.4f, want %.3f", freedom, got, want)
		}
	}
}

func TestHalfWidth(t *testing.T) {
	// The deviation of 10, 12, 14 is 2, and 4.3027 * 2 / sqrt(3) = 4.9683.
	if got := halfWidth([]float64{10, 12, 14}); math.Abs(got-4.9683) > 0.0001 {
		t.Errorf("got %v, want 4.9683", got)
	}
	for _, values := range [][]float64{{7}, {0.1, 0.1, 0.1}} {
		if got := halfWidth(values); got != 0 {
			t.Errorf("%v: got %v, want 0", values, got)
		}
	}
}

func TestPairingRemovesWhatSeedsDoToBoth(t *testing.T) {
	base := []float64{10, 20, 30}
	if ratio, half := pairedRatio([]float64{15, 30, 45}, base); ratio != 1.5 || half != 0 {
		t.Errorf("got %v ± %v, want 1.5 ± 0", ratio, half)
	}
	// Less twice the base, these leave 1, 0, -1, whose deviation is 1: 4.3027 / sqrt(3) / 20 = 0.1242.
	if ratio, half := pairedRatio([]float64{21, 40, 59}, base); ratio != 2 || math.Abs(half-0.1242) > 0.0001 {
		t.Errorf("got %v ± %v, want 2 ± 0.1242", ratio, half)
	}
}
