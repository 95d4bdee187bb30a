package place

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
)

var (
	compared = flag.Int("problems", 12, "how many problems TestDefaultBeatsEveryBaseline draws for each column")
	from     = flag.Uint64("from", 0, "the seed of the first")
)

// drawn returns a job of 4 to 128 ranks, on 20 to 200 hosts in 1 to 8 sites that have room for it.
func drawn(seed uint64, oversubscribe bool) (*Problem, dice) {
	for d := newDice(seed); ; {
		sites := 1 + d.IntN(8)
		p := d.grid(sites, sites+d.IntN(2*sites+1), int(d.scale(20, 200)), oversubscribe)
		p.Job = d.job(int(d.scale(4, 129)), Pattern(seed%uint64(len(patternNames))))
		if s, _ := p.setting(); s.fits() == nil {
			return p, d
		}
	}
}

// Methods place on forecasts, and are judged by a replay of the truth.
func TestDefaultBeatsEveryBaseline(t *testing.T) {
	rows := Names()
	for _, column := range []struct{ oversubscribe, declared bool }{{false, true}, {false, false}, {true, true}, {true, false}} {
		logs, lost := make([]float64, len(rows)), make([]int, len(rows))
		for i := range *compared {
			truth, d := drawn(*from+uint64(i), column.oversubscribe)
			told := d.forecast(truth, column.declared)
			var own float64
			for m := range rows {
				took := replay(truth, placed(t, Method{m}, told))
				if m == 0 {
					own = took
				}
				if logs[m] += math.Log(took / own); own > 1.1*took {
					lost[m]++
				}
			}
		}
		for m, name := range Names() {
			ratio, least := math.Exp(logs[m]/float64(*compared)), 1.0
			if name == "random" {
				least = 2
			}
			if ratio < least {
				t.Errorf("%+v: jobs take %.2f times as long under %s as under the default, want at least %v", column, ratio, name, least)
			}
			rows[m] += fmt.Sprintf(" | %.2f (%.0f%%)", ratio, 100*float64(lost[m])/float64(*compared))
		}
	}
	t.Log("\n" + strings.Join(rows, "\n"))
}

func placed(t testing.TB, m Method, p *Problem) Plan {
	t.Helper()
	plan, err := m.Place(p)
	if err != nil {
		t.Fatal(m, err)
	}
	return plan
}
