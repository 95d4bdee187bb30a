package idle

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

// feed gives r n samples, and returns the values that it sent.
func feed(r Model, n int, sample func(i int) float64) (sent []float64) {
	for i := range n {
		if value, send := r.Observe(sample(i)); send {
			sent = append(sent, value)
		}
	}
	return sent
}

func level(x float64) func(int) float64 { return func(int) float64 { return x } }

func noisy(seed uint64, mean, deviation float64) func(int) float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(int) float64 { return mean + deviation*random.NormFloat64() }
}

func settled(x float64) *Reporter {
	r := new(Reporter)
	feed(r, 2*span, level(x))
	return r
}

func TestAverageByHand(t *testing.T) {
	var a average
	// The weights are 1, 2/3, 1/2 and 2/5.
	for _, step := range [][2]float64{{60, 60}, {66, 64}, {60, 62}, {67, 64}} {
		if a.add(step[0]); math.Abs(a.value-step[1]) > 1e-9 {
			t.Fatalf("after %v: got %v, want %v", step[0], a.value, step[1])
		}
	}
	// The weight stops at 2/41, and an outlier counts as 10 points.
	a = settled(50).average
	if a.add(100); math.Abs(a.value-(50+20.0/41)) > 1e-9 {
		t.Errorf("after an outlier: got %v", a.value)
	}
}

func TestTheFirstSampleIsSent(t *testing.T) {
	for _, x := range []float64{0, 10, 73, 100} {
		if sent := feed(new(Reporter), 100, level(x)); !slices.Equal(sent, []float64{x}) {
			t.Errorf("at %v: sent %v", x, sent)
		}
	}
}

func TestANoisyLoadWithBlipsIsQuiet(t *testing.T) {
	const machines, samples = 200, int(5 * time.Minute / SampleEvery)
	// The noisiest machine often has to correct a first sample that was far from its mean.
	for _, load := range []struct {
		mean, deviation float64
		most            int
	}{{98, 1, machines / 20}, {90, 3, machines / 4}, {60, 8, machines}, {5, 3, 0}} {
		extra := 0
		for seed := range uint64(machines) {
			steady := noisy(seed, load.mean, load.deviation)
			extra += len(feed(new(Reporter), samples, func(i int) float64 {
				if i%50 >= 48 {
					return 0
				}
				return steady(i)
			})) - 1
		}
		t.Logf("%v ± %v: %d further reports from %d machines in 5 minutes", load.mean, load.deviation, extra, machines)
		if extra > load.most {
			t.Error("that is too many")
		}
	}
}

func TestAStepIsSentOnceWithinSeconds(t *testing.T) {
	for _, step := range [][2]float64{{100, 50}, {100, 0}, {0, 100}, {60, 75}, {30, 15}} {
		r := settled(step[0])
		if sent := feed(r, int(6*time.Second/SampleEvery), level(step[1])); !slices.Equal(sent, step[1:]) {
			t.Errorf("from %v to %v: sent %v", step[0], step[1], sent)
		}
		if sent := feed(r, 200, level(step[1])); sent != nil {
			t.Errorf("from %v to %v: later sent %v", step[0], step[1], sent)
		}
	}
}

func TestSlowDriftIsReported(t *testing.T) {
	sent := feed(settled(90), 3000, func(i int) float64 { return 90 - float64(i)/100 })
	// Thirty points, in steps of just over 2.5.
	if len(sent) != 11 || sent[10] > 63 {
		t.Errorf("sent %v", sent)
	}
}

func TestTheOwnersLimitIsCrossedOnceEachWay(t *testing.T) {
	r := settled(OwnerLimit + 0.5)
	if sent := feed(r, 100, level(OwnerLimit-0.5)); len(sent) != 1 || sent[0] >= OwnerLimit {
		t.Fatalf("just below the limit: sent %v", sent)
	}
	for _, x := range []float64{0, OwnerLimit + hysteresis - 1, 10} {
		if sent := feed(r, 100, level(x)); sent != nil {
			t.Fatalf("at %v, still busy: sent %v", x, sent)
		}
	}
	if sent := feed(r, 100, level(OwnerLimit+hysteresis+1)); len(sent) != 1 || sent[0] < OwnerLimit {
		t.Fatalf("clear of the limit: sent %v", sent)
	}
}

func anySample() *rapid.Generator[float64] {
	return rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 100),
		rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
}

func TestAnySamplesGiveAValueInRangeThatOnlyAReportChanges(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOf(anySample()).Draw(t, "samples")
		for _, name := range Names() {
			m, known := named(t, name), 0.0
			for _, x := range samples {
				value, send := m.Observe(x)
				inRange := min(value, m.Smoothed()) >= 0 && max(value, m.Smoothed()) <= 100
				if !inRange || (!send && value != known) {
					t.Fatalf("%s after %v: got %v, %v; the grid knows %v", name, x, value, send, known)
				}
				known = value
			}
		}
	})
}
