package sim_test

import (
	"testing"

	"github.com/grovegrid/grove/balancer/place"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// BenchmarkPlacement gives each method's mean response on the same ten worlds.
func BenchmarkPlacement(b *testing.B) {
	const seeds = 10
	for _, name := range []string{"senger", "parallel"} {
		s, err := scenario.Load("../configs/" + name + ".toml")
		if err != nil {
			b.Fatal(err)
		}
		for _, method := range place.Names() {
			b.Run(name+"/"+method, func(b *testing.B) {
				var sum float64
				for b.Loop() {
					sum = 0
					for seed := range uint64(seeds) {
						sum += meanResponse(b, s, method, seed+1)
					}
				}
				b.ReportMetric(sum/seeds, "s-response")
			})
		}
	}
}

func meanResponse(b *testing.B, s *scenario.Scenario, method string, seed uint64) float64 {
	w, err := s.Build(seed)
	if err != nil {
		b.Fatal(err)
	}
	out, err := sim.Play(b.Context(), w, sim.Options{Policy: sim.Grove, Seed: seed, Configure: func(c *core.Config) { c.Learners.Placement = method }})
	if err != nil {
		b.Fatal(err)
	}
	return out.MeanResponse
}
