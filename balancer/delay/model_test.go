package delay

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

func anyDuration() *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, int64(time.Second))), func(n int64) time.Duration { return time.Duration(n) })
}

func named(t savedtest.Failer, name string, first time.Duration) Model {
	t.Helper()
	m, err := Named(name, first)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m
}

func TestBaselinesByHand(t *testing.T) {
	for name, want := range map[string]time.Duration{
		"rw": 90 * ms, "ha": 50 * ms, "iha": 78 * ms, "median": 50 * ms, "": 50 * ms,
		"ewma": 24375 * time.Microsecond, // 10, 15, and 15 + 75/8
	} {
		m := named(t, name, 10*ms)
		m.Observe(50 * ms)
		if m.Observe(90 * ms); m.Predict() != want {
			t.Errorf("%q: got %v, want %v", name, m.Predict(), want)
		}
	}
}

func TestAnUnknownNameListsTheModels(t *testing.T) {
	if _, err := Named("lstm", ms); err == nil || !strings.Contains(err.Error(), "gnn, gnn-power") {
		t.Errorf("got %v", err)
	}
}

func TestOtherShapesByHand(t *testing.T) {
	n := neuron{shape: powers, weights: [terms]float64{1, 2, 4, 8, 16, 32}}
	near(t, "the sum of powers", n.respond(0.5), 6)
	near(t, "its slope", n.slope(), 2+4+6+8+10)
	n = neuron{shape: sigmoid, weights: [terms]float64{math.Ln2 - 0.5}}
	near(t, "tanh(ln 2)", n.respond(0.5), 0.6)
	near(t, "its slope", n.slope(), 0.64)
}

func TestThePublishedNetworksLearnAPatternAndSinesLearnItSoonest(t *testing.T) {
	pattern := []time.Duration{20 * ms, 30 * ms, 45 * ms}
	samples := map[string]int{}
	for _, name := range []string{"gnn", "gnn-power", "bp"} {
		m := named(t, name, pattern[0])
		for i := 1; i < 20000; i++ {
			actual := pattern[i%len(pattern)]
			if (m.Predict() - actual).Abs() > actual/20 {
				samples[name] = i
			}
			m.Observe(actual)
		}
	}
	if max(samples["gnn-power"], samples["bp"]) > 15000 || 2*samples["gnn"] > samples["bp"] {
		t.Errorf("samples until the error stays within 5%%: %v", samples)
	}
}

func TestEveryModelStaysInRange(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		cycle := rapid.SliceOfN(anyDuration(), 1, 40).Draw(t, "cycle")
		for _, name := range Names() {
			m := named(t, name, cycle[0])
			for i := range 300 {
				if got := m.Predict(); got < shortest || got > longest {
					t.Fatalf("%s predicts %v", name, got)
				}
				m.Observe(cycle[i%len(cycle)])
			}
		}
	})
}

func TestARestartChangesNoForecast(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		f, restarted := new(Forecaster), new(Forecaster)
		for _, d := range rapid.SliceOfN(anyDuration(), 20, 200).Draw(t, "delays") {
			if restarted = savedtest.Restart(t, restarted); restarted.Predict() != f.Predict() {
				t.Fatalf("got %v, want %v", restarted.Predict(), f.Predict())
			}
			f.Observe(d)
			restarted.Observe(d)
		}
		if size := len(savedtest.Marshal(t, f)); size > 1024 {
			t.Fatalf("stored in %d bytes", size)
		}
	})
}

func FuzzStoredForecaster(f *testing.F) {
	seed := New(ms)
	for i := range 50 {
		seed.Observe(time.Duration(1+i%7) * ms)
	}
	savedtest.Fuzz(f, forecasterFormat().Kind, seed, func(t *testing.T, read *Forecaster) {
		for i := range 10 {
			if read.Observe(time.Duration(i) * ms); read.Predict() < shortest || read.Predict() > longest {
				t.Fatalf("predicts %v", read.Predict())
			}
		}
	})
}
