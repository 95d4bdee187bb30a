package delay

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

const ms = time.Millisecond

func TestAYoungLinkForecastsTheMedian(t *testing.T) {
	f := New(10 * ms)
	for _, step := range []struct{ sample, want time.Duration }{
		{30 * ms, 20 * ms}, {12 * ms, 12 * ms}, {900 * ms, 21 * ms}, {11 * ms, 12 * ms}, {14 * ms, 13 * ms},
	} {
		if f.Observe(step.sample); f.Predict() != step.want {
			t.Errorf("after %v: got %v, want %v", step.sample, f.Predict(), step.want)
		}
	}
}

func TestOnlyTheSeventhSampleAllocates(t *testing.T) {
	var f Forecaster
	observe := func(n int) func() {
		return func() {
			f = Forecaster{}
			for i := range n {
				f.Observe(time.Duration(1+i%7) * ms)
			}
		}
	}
	for n, want := range map[int]float64{window: 0, window + 1: 1, 500: 1} {
		if got := testing.AllocsPerRun(20, observe(n)); got != want {
			t.Errorf("%d samples made %v allocations, want %v", n, got, want)
		}
	}
}

func TestLearnsAPatternThatDefeatsBothFallbacks(t *testing.T) {
	pattern := []time.Duration{20 * ms, 30 * ms, 45 * ms}
	f, total := New(pattern[0]), 0.0
	for i := 1; i < 3000; i++ {
		actual := pattern[i%len(pattern)]
		if i >= 2700 {
			total += math.Abs(float64(f.Predict()-actual)) / float64(actual)
		}
		f.Observe(actual)
	}
	// The median is wrong by (1/2 + 0 + 1/3) / 3 = 0.28, and the last value by 0.64.
	if mean := total / 300; mean > 0.05 {
		t.Errorf("mean relative error is %.3f", mean)
	}
}

func TestIgnoresSpikesAndFollowsAShift(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	jitter := func(d time.Duration) time.Duration { return time.Duration(float64(d) * (0.98 + 0.04*random.Float64())) }
	f := New(40 * ms)
	for i := range 1001 {
		if f.Observe(jitter(40 * ms)); i%25 == 0 {
			f.Observe(800 * ms)
		}
	}
	if got := f.Predict(); got > 44*ms {
		t.Errorf("just after a spike on a 40 ms link: %v", got)
	}
	for range window {
		f.Observe(jitter(120 * ms))
	}
	if got := f.Predict(); got < 115*ms || got > 125*ms {
		t.Errorf("after a shift to 120 ms: %v", got)
	}
}

func TestAnySeriesGivesTheSameBoundedForecasts(t *testing.T) {
	sample := rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, int64(time.Second)))
	property.Check(t, func(t *rapid.T) {
		cycle := rapid.SliceOfN(sample, 1, 40).Draw(t, "cycle")
		var f, twin Forecaster
		var seen []time.Duration
		for i := range 1000 {
			d := time.Duration(cycle[i%len(cycle)])
			f.Observe(d)
			twin.Observe(d)
			seen = append(seen, min(max(d, shortest), longest))
			last := seen[max(len(seen)-window, 0):]
			if got := f.Predict(); got < slices.Min(last) || got > slices.Max(last) || got != twin.Predict() {
				t.Fatalf("after %v: got %v, and its twin %v", last, got, twin.Predict())
			}
		}
	})
}

func BenchmarkObserveAndPredict(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	f := New(40 * ms)
	for b.Loop() {
		f.Observe(40*ms + time.Duration(random.Int64N(int64(10*ms))))
		f.Predict()
	}
}
