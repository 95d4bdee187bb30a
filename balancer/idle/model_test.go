package idle

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

func named(t savedtest.Failer, name string) Model {
	t.Helper()
	m, err := Named(name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m
}

func TestSmoothingByHand(t *testing.T) {
	for name, want := range map[string][2]float64{"raw": {67, 91}, "ema": {64, 52}, "sma": {63.25, 51.025}} {
		m := named(t, name)
		sent := feed(m, 4, func(i int) float64 { return []float64{60, 66, 60, 67}[i] })
		feed(m, 1000, level(50))
		if late, _ := m.Observe(91); len(sent) != 4 || math.Abs(sent[3]-want[0])+math.Abs(late-want[1]) > 1e-9 {
			t.Errorf("%s sent %v and later %v, want %v", name, sent, late, want)
		}
	}
}

func TestThePrintedRuleMissesSlowDrift(t *testing.T) {
	// From 90 to 60 are sixteen steps of 2.5%, less the lag of the average.
	for name, want := range map[string]int{"paper": 1, "paper-sma": 1, "last-sent": 16} {
		if sent := feed(named(t, name), 3000, func(i int) float64 { return 90 - float64(i)/100 }); len(sent) != want {
			t.Errorf("%s sent %v", name, sent)
		}
	}
}

func TestThePrintedRuleSendsAJumpAndEntersTheLimitOnce(t *testing.T) {
	// The averages are 30, 30.33, 15.17, 9.1 and 36.07.
	sent := feed(named(t, "paper"), 5, func(i int) float64 { return []float64{30, 30.5, 0, 0, 90}[i] })
	for i := range sent {
		sent[i] = math.Round(sent[i])
	}
	if !slices.Equal(sent, []float64{30, 15, 36}) {
		t.Errorf("sent %v", sent)
	}
}

func TestAnUnknownNameListsTheModels(t *testing.T) {
	if _, err := Named("kalman"); err == nil || !strings.Contains(err.Error(), "grove, paper") {
		t.Errorf("got %v", err)
	}
}

func TestARestartChangesNoReport(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r, restarted := new(Reporter), new(Reporter)
		for _, x := range rapid.SliceOfN(anySample(), 20, 200).Draw(t, "samples") {
			r.Observe(x)
			restarted.Observe(x)
			if restarted = savedtest.Restart(t, restarted); *restarted != *r {
				t.Fatalf("got %v, want %v", restarted, r)
			}
		}
	})
}

func FuzzStoredReporter(f *testing.F) {
	savedtest.Fuzz(f, format().Kind, settled(70), func(t *testing.T, r *Reporter) {
		for _, value := range feed(r, 20, noisy(1, 50, 40)) {
			if inRange := value >= 0 && value <= 100; !inRange {
				t.Fatalf("sent %v", value)
			}
		}
	})
}
