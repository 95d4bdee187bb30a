package stay

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer/saved"
)

// anyTime is from a nanosecond to decades, each order of magnitude as likely as another.
func anyTime(r *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(math.Pow(float64(most), r.Float64()))
}

// after returns a node that has had those spells, and has just started again.
func after(spells ...time.Duration) *Learner {
	l := &Learner{}
	for _, spell := range spells {
		l.Set(true, 0)
		l = l.Ended(spell)
	}
	l.Set(true, 0)
	return l
}

func repeated(spell time.Duration, count int) (spells []time.Duration) {
	for range count {
		spells = append(spells, spell)
	}
	return spells
}

func TestRisksAreChancesThatRiseWithTimeAndSurviveARestart(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		var spells []time.Duration
		for range r.IntN(3 * maxSpells) {
			spells = append(spells, anyTime(r, 20*longest))
		}
		l, age := after(spells...), anyTime(r, 20*longest)
		o, last := l.Outlook(age, true), 0.0
		for d := time.Duration(1); d < longest; d *= 3 {
			risk := o.Risk(d)
			if !(risk >= last && risk <= 1) {
				t.Fatalf("seed %d: the risk within %v is %v, after %v", seed, d, risk, last)
			}
			last = risk
		}
		data, _ := l.MarshalBinary()
		var restored Learner
		if err := restored.UnmarshalBinary(data); err != nil || len(data) > 600 {
			t.Fatalf("seed %d: %d bytes are stored, and read with error %v", seed, len(data), err)
		}
		if restored.Set(true, 0); *restored.Outlook(age, true) != *o {
			t.Fatalf("seed %d: the outlook has changed over a restart", seed)
		}
	}
}

func TestRisksMatchWhatHappens(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"memoryless":   (*rand.Rand).ExpFloat64,
		"heavy-tailed": func(r *rand.Rand) float64 { return math.Exp(1.6 * r.NormFloat64()) },
		"habitual":     func(r *rand.Rand) float64 { return 1 + r.Float64()/5 },
	} {
		for _, scale := range []time.Duration{10 * time.Minute, 8 * time.Hour} {
			r, l := rand.New(rand.NewPCG(1, 2)), after()
			var predicted, left float64
			for range 400 {
				spell, task := time.Duration(draw(r)*float64(scale)), scale/4
				for age := time.Duration(0); age < spell; age += task {
					predicted += l.Outlook(age, true).Risk(task)
				}
				left, l = left+1, l.Ended(spell)
				l.Set(true, 0)
			}
			if predicted < 0.6*left || predicted > 1.5*left {
				t.Errorf("%s spells of about %v: %.0f departures were predicted, and %.0f came", name, scale, predicted, left)
			}
		}
	}
}

func TestHabitAndAgeBothCount(t *testing.T) {
	office, newcomer := after(repeated(8*time.Hour, 30)...), after()
	if morning, evening := office.Outlook(time.Hour, true).Risk(time.Hour), office.Outlook(7*time.Hour, true).Risk(time.Hour); evening < 3*morning {
		t.Errorf("with days of 8 hours, the risk is %.2f in the second hour and %.2f in the last", morning, evening)
	}
	if young, old := newcomer.Outlook(0, true).Risk(time.Hour), newcomer.Outlook(48*time.Hour, true).Risk(time.Hour); young < 10*old {
		t.Errorf("without a history, the risk is %.2f at first and %.2f after two days", young, old)
	}
	if o := newcomer.Outlook(time.Hour, false); o != nil || o.Risk(time.Hour) != 0 {
		t.Errorf("a member that has never left has the outlook %v", o)
	}
}

func TestOldHabitIsForgotten(t *testing.T) {
	recent := repeated(100*time.Hour, maxSpells)
	if changed := after(append(repeated(time.Minute, 500), recent...)...); *changed.Outlook(0, true) != *after(recent...).Outlook(0, true) {
		t.Errorf("spells before the last %d still count", maxSpells)
	}
}

func TestPauseEndsASpellAndAClosedStartIsNone(t *testing.T) {
	l := after()
	l.Set(false, time.Millisecond)
	l.Set(true, time.Hour)
	l.Set(true, 2*time.Hour)
	l.Set(false, 3*time.Hour)
	if got := l.Ended(9 * time.Hour).spells; len(got) != 1 || got[0] != 2*time.Hour {
		t.Errorf("the spells are %v, want one of 2 hours", got)
	}
}

func FuzzUnmarshal(f *testing.F) {
	whole, _ := after(time.Minute, time.Hour).MarshalBinary()
	for i := range len(whole) + 1 {
		f.Add(whole[:i])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		l := after(5 * time.Hour)
		before := *l.Outlook(0, true)
		err := l.UnmarshalBinary(data)
		o := l.Outlook(0, true)
		if err != nil && (*o != before || !errors.Is(err, saved.ErrDamaged) && !errors.Is(err, saved.ErrNewer)) {
			t.Fatalf("after %q the outlook is %v, and was %v", err, o, before)
		}
		if risk := o.Risk(time.Hour); !(risk >= 0 && risk <= 1) {
			t.Fatalf("the risk is %v", risk)
		}
	})
}
