package admit

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

var names = []string{Auto, LCS, Cores}

func TestNames(t *testing.T) {
	for _, name := range names {
		for _, cores := range []int{1, 6, 1000} {
			if got := named(t, name, cores, 1).Limit(); got != cores {
				t.Errorf("%s starts at %d on %d cores", name, got, cores)
			}
		}
	}
	if _, err := Named("best", 2, 1); err == nil || !strings.Contains(err.Error(), "auto, lcs or cores") {
		t.Errorf("got %v", err)
	}
	for cores, want := range map[int]int{0: 1, 1: 16, 2: 32, 64: 256, 384: 384} {
		if got := Most(cores); got != want {
			t.Errorf("Most(%d) is %d, want %d", cores, got, want)
		}
	}
}

func TestComputingTasksStayAtOneForEachCore(t *testing.T) {
	limits := newMachine(4, 1, steady(load{cpu: 30})).run(newClimber(4), 100)
	if slices.Min(limits) != 4 || slices.Max(limits) != 4 {
		t.Errorf("limits: %v", limits)
	}
}

func TestLongSleepersAreLetInSlowly(t *testing.T) {
	limits := newMachine(2, 1, steady(load{sleep: 600})).run(newClimber(2), 8)
	if afterTwoSeconds := limits[2*time.Second/Every]; afterTwoSeconds != 8 || limits[len(limits)-1] != 32 {
		t.Errorf("limits: %v", limits)
	}
}

func TestShortMemoryLowersTheLimitUntilItIsOver(t *testing.T) {
	for _, l := range []load{computing, sleeping} {
		m, c := newMachine(8, 1, steady(l)), newClimber(8)
		m.memory = 3
		m.run(c, 5)
		limits := m.run(c, 100)
		over := len(slices.DeleteFunc(slices.Clone(limits), func(limit int) bool { return limit <= m.memory }))
		if over > len(limits)/20 || slices.Max(limits) < m.memory {
			t.Errorf("%+v with room for 3: %v", l, limits)
		}
		m.memory = 0
		if m.run(c, 60); c.Limit() < 8 {
			t.Errorf("%+v: the limit is %d a minute after memory was freed", l, c.Limit())
		}
	}
}

func TestTheNextJobStartsAtOneForEachCore(t *testing.T) {
	c := newClimber(2)
	if newMachine(2, 1, steady(sleeping)).run(c, 5); c.Limit() != 32 {
		t.Fatalf("the limit is %d for sleeping tasks", c.Limit())
	}
	if c.Observe(Period{}); c.Limit() != 2 {
		t.Errorf("the limit is %d with no tasks", c.Limit())
	}
}

func TestTheRewardIgnoresTheSizeOfTasks(t *testing.T) {
	large := window{span: 10, taskTime: 40, cpu: 5, ended: 40, elapsed: 40}
	small := window{span: 10, taskTime: 80, cpu: 5, ended: 400, elapsed: 80}
	if e, known := gain(large, small); !known || e.value != 0 || !resized(large, small) {
		t.Errorf("ten times as many ends from the same computing gained %+v, %v", e, known)
	}
	// Without processor time, 8 tasks at 0.2 s each do ten times as many as 4 at 1 s.
	large.cpu, small.cpu = 0, 0
	if e, known := gain(large, small); !known || math.Abs(e.value-math.Log(10)) > 1e-9 || !resized(large, small) {
		t.Errorf("got %+v, %v", e, known)
	}
}

// anyPeriod mixes likely values, which reach every phase, with absurd ones.
func anyPeriod(t *rapid.T, limit int) Period {
	if rapid.IntRange(0, 4).Draw(t, "likely") > 0 {
		return Period{
			Span: Every * time.Duration(rapid.IntRange(1, 30).Draw(t, "span")), Running: float64(limit), Waiting: true,
			TaskCPU: time.Duration(rapid.IntRange(0, 1e9).Draw(t, "cpu")), IdleCPU: rapid.Float64Range(0, 1).Draw(t, "idle"),
			Ended: rapid.IntRange(0, 99).Draw(t, "ended"), Elapsed: time.Duration(rapid.IntRange(0, 1e10).Draw(t, "elapsed")),
		}
	}
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}))
	duration := func(label string) time.Duration { return time.Duration(rapid.Int64().Draw(t, label)) }
	return Period{
		duration("span"), number.Draw(t, "running"), rapid.Bool().Draw(t, "waiting"), duration("cpu"),
		number.Draw(t, "idle"), rapid.Bool().Draw(t, "short"), rapid.Int().Draw(t, "ended"), duration("elapsed"),
	}
}

// Stored numbers are checked when read, so this also shows that none is ever
// negative, infinite or not a number.
func TestARestartChangesNothingWhateverWasSeen(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		name, cores := rapid.SampledFrom(names).Draw(r, "name"), rapid.IntRange(1, 300).Draw(r, "cores")
		seed := rapid.Uint64().Draw(r, "seed")
		c, restarted := named(t, name, cores, seed), named(t, name, cores, seed)
		for range 100 {
			p := anyPeriod(r, c.Limit())
			c.Observe(p)
			restarted.Observe(p)
			data := savedtest.Marshal(r, restarted)
			restarted = named(t, name, cores, 0)
			if err := restarted.UnmarshalBinary(data); err != nil {
				r.Fatal(err)
			}
			if c.Limit() < 1 || c.Limit() > Most(cores) || c.Limit() != restarted.Limit() || !bytes.Equal(data, savedtest.Marshal(r, c)) {
				r.Fatalf("the limit is %d, and %d with restarts", c.Limit(), restarted.Limit())
			}
		}
	})
}

func TestStateFromAnotherMethodOrMachine(t *testing.T) {
	large := newClimber(64)
	data := savedtest.Marshal(t, large)
	if err := named(t, LCS, 64, 1).UnmarshalBinary(data); err == nil {
		t.Error("the classifier system read the default's state")
	}
	if small := newClimber(1); small.UnmarshalBinary(data) != nil || small.Limit() > Most(1) {
		t.Errorf("the limit is %d on one core", small.Limit())
	}
}

func survives(t *testing.T, c Controller) {
	for _, limit := range newMachine(2, 1, steady(reading)).run(c, 6) {
		if limit < 1 || limit > Most(2) {
			t.Fatalf("the limit is %d", limit)
		}
	}
}

func FuzzStoredClimber(f *testing.F) {
	c := newClimber(2)
	newMachine(2, 1, steady(reading)).run(c, 5)
	savedtest.Fuzz(f, format(Auto).Kind, c, func(t *testing.T, c *climber) {
		c.cores = 2
		survives(t, c)
	})
}

func FuzzStoredClassifier(f *testing.F) {
	savedtest.Fuzz(f, format(LCS).Kind, newClassifier(2, 1), func(t *testing.T, c *classifier) {
		c.most = Most(2)
		survives(t, c)
	})
}
