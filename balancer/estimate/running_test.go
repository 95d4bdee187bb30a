package estimate

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

func observe(r *Running, n int, w balancer.Work) {
	for range n {
		r.Observe(w)
	}
}

func TestRunningByHand(t *testing.T) {
	var r Running
	if r.Expected() != 0 || r.Upper() != 0 {
		t.Errorf("expects %v with no sample", r.Expected())
	}
	r.Observe(2 * second)
	r.Observe(6 * second)
	// The mean, half as much again for having two samples, and two deviations.
	if r.Expected() != 4*second || r.Upper() != (4+2+4)*second || r.Samples() != 2 {
		t.Errorf("got %v and %v from %d", r.Expected(), r.Upper(), r.Samples())
	}
}

func TestAPriorFadesOrIsRefuted(t *testing.T) {
	prior := Estimate{10 * second, 15 * second}
	r := Running{Prior: prior}
	if got := (Estimate{r.Expected(), r.Upper()}); got != prior {
		t.Errorf("before any task: %v", got)
	}
	if r.Observe(16 * second); r.Expected() < 12*second || r.Expected() > 13*second {
		t.Errorf("after one task: %v", r.Expected())
	}
	if observe(&r, span, 16*second); r.Expected() != 16*second {
		t.Errorf("after many: %v", r.Expected())
	}
	for _, w := range []balancer.Work{second / 100, 100 * second} {
		r = Running{Prior: prior}
		if r.Observe(w); r.Expected() != w {
			t.Errorf("after one task of %v: %v", w, r.Expected())
		}
	}
}

func TestRunningFollowsDrift(t *testing.T) {
	var r Running
	observe(&r, 10000, second)
	if observe(&r, 100, 5*second); r.Expected() < 48*second/10 {
		t.Errorf("got %v", r.Expected())
	}
}

func TestUpperCoversMostTasks(t *testing.T) {
	var r Running
	random, over := rand.New(rand.NewPCG(1, 2)), 0
	for range 1000 {
		w := balancer.Work(random.ExpFloat64() * float64(second))
		if w > r.Upper() {
			over++
		}
		r.Observe(w)
	}
	if over < 20 || over > 100 {
		t.Errorf("%d of 1,000 were over", over)
	}
}

func TestAnyTasksGiveEstimatesInRangeThatSurviveARestart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		draw := func(name string) balancer.Work { return balancer.Work(anyAmount().Draw(t, name)) }
		r := Running{Prior: Estimate{draw("prior"), draw("upper")}}
		for range 50 {
			r.Observe(draw("work"))
			if sane(t, Estimate{r.Expected(), r.Upper()}); *savedtest.Restart(t, &r) != r {
				t.Fatalf("%v did not survive", r)
			}
		}
	})
}

func FuzzStoredRunning(f *testing.F) {
	seed := Running{Prior: Estimate{second, 2 * second}}
	seed.Observe(second)
	savedtest.Fuzz(f, runningFormat().Kind, &seed, func(t *testing.T, r *Running) {
		r.Observe(second)
		sane(t, Estimate{r.Expected(), r.Upper()})
	})
}
