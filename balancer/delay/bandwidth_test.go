package delay

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

// transfer sends size bytes over a link of the given rate with a 50 ms round trip.
func transfer(b *Bandwidth, size balancer.Bytes, rate float64) {
	b.Observe(size, 50*ms+time.Duration(float64(size)/rate*float64(time.Second)), 50*ms)
}

func wantRate(t *testing.T, b *Bandwidth, want, tolerance float64) {
	t.Helper()
	if got, known := b.Predict(); !known || math.Abs(got/want-1) > tolerance {
		t.Errorf("got %.0f, %v; want %.0f", got, known, want)
	}
}

func TestSmallTransfersDoNotMislead(t *testing.T) {
	var b Bandwidth
	chatter := func() {
		for i := range 1000 {
			b.Observe(2000, time.Duration(1+i%400)*ms, 50*ms)
			b.Observe(200_000, 60*ms, 50*ms)
		}
	}
	if chatter(); b != (Bandwidth{}) {
		t.Errorf("learned %v from latency", b)
	}
	transfer(&b, 50e6, 100e6)
	wantRate(t, &b, 100e6, 1e-6)
	chatter()
	wantRate(t, &b, 100e6, 1e-6)
	b.Observe(200_000, 200*ms, 50*ms) // all slow start
	wantRate(t, &b, 100e6, 0.25)
}

func TestBandwidthFollowsAChangeEitherWay(t *testing.T) {
	var b Bandwidth
	for _, rate := range []float64{10e6, 1e6, 10e6} {
		for range 10 {
			transfer(&b, 5e6, rate)
		}
		wantRate(t, &b, rate, 0.1)
	}
	// These are nearly all latency, but they prove a rate of 5e6 bytes in 55 ms.
	for range 20 {
		transfer(&b, 5e6, 1e9)
	}
	wantRate(t, &b, 5e6/0.055, 0.01)
}

func sane(t savedtest.Failer, b *Bandwidth) {
	if rate, known := b.Predict(); known != (rate > 0) || rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		t.Fatalf("predicts %v, %v", rate, known)
	}
}

func TestAnyTransfersGiveAFiniteRateThatSurvivesARestart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var b Bandwidth
		for range 50 {
			b.Observe(balancer.Bytes(anyDuration().Draw(t, "size")), anyDuration().Draw(t, "took"), anyDuration().Draw(t, "rtt"))
			if sane(t, &b); *savedtest.Restart(t, &b) != b {
				t.Fatalf("%v did not survive", b)
			}
		}
	})
}

func FuzzStoredBandwidth(f *testing.F) {
	savedtest.Fuzz(f, bandwidthFormat().Kind, &Bandwidth{1e6, 2}, func(t *testing.T, b *Bandwidth) {
		sane(t, b)
		transfer(b, 1e6, 1e6)
		sane(t, b)
	})
}
