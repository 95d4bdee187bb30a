package scenario

import (
	"math"
	"testing"
)

func TestDistributionsHaveTheirMediansAndMeans(t *testing.T) {
	for _, c := range []struct {
		text         string
		q            quantity
		median, mean float64
	}{
		{"1.5 min", times, 90e9, 90e9},
		{"0", sizes, 0, 0},
		{"2MiB", sizes, 2 << 20, 2 << 20},
		{"1Gbit", rates, 125e6, 125e6},
		{"1_000", speeds, 1000, 1000},
		{"uniform(10%, 30%)", shares, 0.2, 0.2},
		{"Log-Uniform(1, 100)", speeds, 10, 99 / math.Log(100)},
		{"exponential(2s)", times, 2e9 * math.Ln2, 2e9},
		{"exponential(1s, 1s, 1h)", times, 1e9 + 1e9*math.Ln2, 2e9},
		{"lognormal(1MB, 2)", sizes, 1e6, 1e6 * math.Exp(math.Ln2*math.Ln2/2)},
		{"pareto(1, 1, 100)", speeds, 1 / 0.505, math.Log(100) / 0.99},
		{"choice(1: 3, uniform(4, 6))", speeds, 1, 2},
		{"uniform(1, 3)", slotCounts, 2, 2},
	} {
		d, err := parseDistribution(c.text, c.q)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if !near(d(0.5), c.median, 0.002) || !near(d.mean(), c.mean, 0.002) {
			t.Errorf("%s: median %v and mean %v, want %v and %v", c.text, d(0.5), d.mean(), c.median, c.mean)
		}
	}
}

func TestWholeNumbersAreEquallyLikely(t *testing.T) {
	d, _ := parseDistribution("uniform(1, 4)", slotCounts)
	for u, want := range map[float64]float64{0.01: 1, 0.24: 1, 0.26: 2, 0.74: 3, 0.76: 4, 0.99: 4} {
		if d(u) != want {
			t.Errorf("at %v: got %v, want %v", u, d(u), want)
		}
	}
}

func FuzzDistributionStaysWithinLimits(f *testing.F) {
	for _, text := range []string{
		"3", "uniform(0, 4)", "pareto(100, 1, 9)", "lognormal(1, 1.001, 900, 999)", "lognormal(2, 3)", "loguniform(1e-320s, 1h)",
		"exponential(1ms, 1h, 2h)", "choice(1: 2, choice(2, loguniform(1, 2)): 0.5)", "lognormal(1h, 1.001, 0, 0)",
	} {
		f.Add(text, uint64(0))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		for _, q := range []quantity{times, speeds, slotCounts, shares} {
			d, err := parseDistribution(text, q)
			if err != nil {
				continue
			}
			for _, from := range []dice{0, dice(seed), math.MaxUint64} {
				if n := d.draw(from); !(n >= q.least && n <= q.most) || q.whole && n != math.Trunc(n) {
					t.Fatalf("drew %v", n)
				}
			}
		}
	})
}
