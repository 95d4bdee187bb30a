package admit

import (
	"fmt"
	"testing"
)

var (
	computing = load{cpu: 0.1, spread: 0.5}
	sleeping  = load{cpu: 0.001, sleep: 0.1}
	reading   = load{cpu: 0.004, disk: 0.06, spread: 0.5}
)

func named(t testing.TB, name string, cores int, seed uint64) Controller {
	t.Helper()
	c, err := Named(name, cores, seed)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// With -v, this prints the table in docs/learning.md.
func TestThroughputIsNearThatOfTheBestFixedNumber(t *testing.T) {
	const seeds uint64 = 8
	for _, c := range []struct {
		name        string
		cores       int
		load        func(float64) load
		span        float64
		ofBest      float64
		timesByCore float64
	}{
		{"compute", 2, steady(computing), 10, 0.9, 0},
		{"sleep 0.1 s", 2, steady(sleeping), 10, 0.9, 2},
		{"sleep 1 s", 2, steady(load{cpu: 0.001, sleep: 1}), 30, 0.9, 2},
		{"sleep, uneven", 2, steady(load{cpu: 0.001, sleep: 0.3, spread: 1}), 60, 0.9, 2},
		{"compute a fifth, sleep", 2, steady(load{cpu: 0.02, sleep: 0.08, spread: 0.5}), 10, 0.9, 2},
		{"disk", 2, steady(reading), 10, 0.9, 0},
		{"disk", 2, steady(reading), 60, 0.9, 0},
		{"disk", 8, steady(reading), 30, 0.9, 0},
		{"disk, little CPU", 2, steady(load{cpu: 0.0005, disk: 0.1, spread: 0.5}), 60, 0.9, 0},
		{"disk, 1 s tasks", 2, steady(load{cpu: 0.05, disk: 1, spread: 0.5}), 120, 0.85, 0},
		{"disk and sleep", 2, steady(load{cpu: 0.004, disk: 0.05, sleep: 0.1, spread: 0.5}), 60, 0.9, 2},
		{"compute, then sleep", 2, alternating(10, computing, sleeping), 60, 0.9, 2},
		{"compute, then disk", 2, alternating(10, computing, reading), 60, 0.9, 0},
		{"sleep, then disk", 2, alternating(15, sleeping, reading), 60, 0.9, 2},
		{"disk, sizes change tenfold", 2, alternating(3, reading, load{cpu: 0.004, disk: 0.06, size: 10, spread: 0.5}), 60, 0.9, 0},
	} {
		t.Run(fmt.Sprintf("%s on %d cores for %v s", c.name, c.cores, c.span), func(t *testing.T) {
			work := func(controller func(seed uint64) Controller) (mean float64) {
				for seed := range seeds {
					m := newMachine(c.cores, seed, c.load)
					m.run(controller(seed), c.span)
					mean += m.work / float64(seeds)
				}
				return mean
			}
			by := func(name string) float64 {
				return work(func(seed uint64) Controller { return named(t, name, c.cores, seed) })
			}
			best, bestLimit := 0.0, 0
			for _, perCore := range []float64{1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, mostPerCore} {
				limit := int(perCore * float64(c.cores))
				if w := work(func(uint64) Controller { return fixed(limit) }); w > best*1.001 {
					best, bestLimit = w, limit
				}
			}
			auto, lcs, byCore := by(Auto), by(LCS), by(Cores)
			t.Logf("best %d; of its throughput: auto %.2f, lcs %.2f, cores %.2f", bestLimit, auto/best, lcs/best, byCore/best)
			if auto < c.ofBest*best || auto < c.timesByCore*byCore {
				t.Errorf("want %v of the best, and %v times one for each core", c.ofBest, c.timesByCore)
			}
		})
	}
}
