package backfill

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/estimate"
)

const s = time.Second

func exact(width int, since, run time.Duration) Task { return Task{width, since, run, run} }

// planner takes "" for the zero value.
func planner(t testing.TB, name string) *Planner {
	t.Helper()
	if name == "" {
		return new(Planner)
	}
	policy, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return &Planner{Policy: policy}
}

func TestReserveByHand(t *testing.T) {
	wide := Task{Width: 6, Since: 50 * s}
	for name, c := range map[string]struct {
		running []Task
		want    Reservation
	}{
		"it fits":                     {[]Task{exact(1, 0, 200*s)}, Reservation{0, 7, 1}},
		"the first end is enough":     {[]Task{exact(1, 0, 900*s), exact(4, 0, 130*s)}, Reservation{30 * s, 3, 1}},
		"it needs both":               {[]Task{exact(3, 0, 900*s), exact(2, 0, 130*s)}, Reservation{800 * s, 3, 2}},
		"ends are cautious":           {[]Task{{5, 90 * s, 20 * s, 40 * s}}, Reservation{30 * s, 3, 2}},
		"an old task overruns":        {[]Task{exact(5, 10*s, s)}, Reservation{90 * s, 3, 0}},
		"an old task has no estimate": {[]Task{{Width: 5}}, Reservation{100 * s, 3, 0}},
		"a task that passed overruns": {[]Task{exact(5, 60*s, s)}, Reservation{0, 3, 0}},
		"the pool has shrunk":         {[]Task{exact(8, 0, 110*s), exact(3, 0, 120*s)}, Reservation{20 * s, 0, 0}},
	} {
		if got := (Pool{100 * s, 8, c.running}).Reserve(wide); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if got := (Pool{Slots: 4}).Reserve(wide); got != (Reservation{0, 4, 4}) {
		t.Errorf("a task that can never run holds slots: %+v", got)
	}
}

func TestRoom(t *testing.T) {
	r := Reservation{In: 10 * s, Free: 7, Spare: 3}
	rooms := func() []int { return []int{r.Room(1, 10*s), r.Room(2, s), r.Room(2, 11*s), r.Room(1, 0)} }
	for _, step := range []struct {
		slots int
		run   time.Duration
		want  []int
	}{{0, 0, []int{7, 6, 2, 3}}, {1, 0, []int{6, 6, 2, 2}}, {2, s, []int{4, 4, 2, 2}}, {3, s, []int{1, 0, 0, 1}}} {
		if r.Take(step.slots, step.run); !slices.Equal(rooms(), step.want) {
			t.Errorf("after %+v: got %v", step, rooms())
		}
	}
}

func TestPlansByHand(t *testing.T) {
	pool := Pool{10 * s, 8, []Task{exact(4, 0, 110*s)}}
	waiting := []Task{
		exact(9, 1*s, s), // can never run
		exact(1, 2*s, 90*s),
		exact(8, 3*s, 70*s),
		exact(1, 4*s, 200*s), // would delay the one before
		{2, 5 * s, 60 * s, 300 * s},
		exact(2, 6*s, 50*s),
		exact(1, 7*s, 20*s),
	}
	for name, want := range map[string][]int{"fcfs": {1}, EASY: {1, 4, 6}, EASYPlusPlus: {1, 6, 5}, "": {1, 5, 6}, Default: {6, 5, 1}} {
		p := planner(t, name)
		p.Plan(Pool{Slots: 8}, pool.Running)
		if got := p.Plan(pool, waiting); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestTheDefaultTurnsToATaskThatHasWaitedLong(t *testing.T) {
	// Patience is about 2.25 × 100 s + 100 s / 3.
	for waited, want := range map[time.Duration][]int{200 * s: {2, 1}, 400 * s: {2}, 900 * s: {0}} {
		p := planner(t, Default)
		p.Plan(Pool{Slots: 2}, []Task{exact(2, 0, 100*s)})
		if got := p.Plan(Pool{Now: waited, Slots: 2}, []Task{exact(2, 0, 100*s), exact(1, waited, 20*s), exact(1, waited, s)}); !slices.Equal(got, want) {
			t.Errorf("after %v: got %v, want %v", waited, got, want)
		}
	}
}

func TestEstimates(t *testing.T) {
	for _, c := range []struct {
		policy                      string
		request, expected, cautious time.Duration
	}{
		{EASY, 90 * s, 90 * s, 90 * s}, {EASY, 0, usualRequest, usualRequest},
		{EASYPlusPlus, 90 * s, 40 * s, 90 * s}, {EASYPlusPlus, 30 * s, 30 * s, 30 * s}, {Default, 0, 40 * s, 60 * s},
	} {
		policy := planner(t, c.policy).Policy
		model, err := estimate.Named(policy.Model)
		if err != nil {
			t.Fatal(err)
		}
		model.Learn(estimate.Features{}, balancer.Work(40*s))
		if expected, cautious := policy.Estimates(model, estimate.Features{Request: c.request}); expected != c.expected || cautious != c.cautious {
			t.Errorf("%+v: got %v and %v", c, expected, cautious)
		}
	}
	if _, err := Named("sjf"); err == nil {
		t.Error("an unknown name is accepted")
	}
}

// stream is an endless supply of narrow tasks, each of which takes 1 to 20 ticks whatever
// its estimate says. A wide task joins it at tick 50, behind none of those that wait.
// It returns how many ticks that waited, and how many others started meanwhile.
func stream(t *testing.T, p *Planner, seed uint64, tick time.Duration) (waited, passed int) {
	t.Helper()
	const arrival = 50
	random := rand.New(rand.NewPCG(seed, 1))
	pool := Pool{Slots: 6 + random.IntN(10)}
	width, lie := pool.Slots-random.IntN(pool.Slots/2), random.IntN(4)
	var waiting []Task
	var ends []int
	for now := range 5000 {
		pool.Now = time.Duration(now) * tick
		for i, end := range slices.Backward(ends) {
			if end == now {
				ends, pool.Running = slices.Delete(ends, i, i+1), slices.Delete(pool.Running, i, i+1)
			}
		}
		if now == arrival {
			waiting = []Task{exact(width, pool.Now, 20*tick)}
		}
		for len(waiting) < 20 {
			guess := []time.Duration{0, 1, time.Duration(random.IntN(4)), time.Duration(random.IntN(20))}[lie] * tick
			waiting = append(waiting, Task{1 + random.IntN(2), pool.Now, guess, 2 * guess})
		}
		free, starts := pool.Free(), slices.Clone(p.Plan(pool, waiting))
		slices.Sort(starts)
		for _, i := range slices.Backward(starts) {
			task := waiting[i]
			if free -= task.Width; free < 0 {
				t.Fatalf("seed %d: oversubscribed at tick %d", seed, now)
			}
			if task.Width == width {
				return now - arrival, passed
			}
			if now >= arrival {
				passed++
			}
			task.Since, waiting = pool.Now, slices.Delete(waiting, i, i+1)
			pool.Running, ends = append(pool.Running, task), append(ends, now+1+random.IntN(20))
		}
	}
	return 5000, passed
}

func TestNoWideTaskStarvesAtAnyTimeScale(t *testing.T) {
	// In the caller's order it waits for what ran, and then for what passed it meanwhile,
	// at most two estimates. The default adds the wait after which it is strict.
	for name, most := range map[string]int{"": 20 + 2*40, Default: 20 + 2*40 + strictAfter*(patientTenures+backlogTenures)*20} {
		filled := 0
		for seed := range uint64(300) {
			waited, passed := stream(t, planner(t, name), seed, 1<<20)         // a millisecond
			slowWaited, slowPassed := stream(t, planner(t, name), seed, 1<<46) // a day
			if filled += passed; waited > most || slowWaited != waited || slowPassed != passed {
				t.Errorf("%q, seed %d: waited %d short ticks or %d long ones", name, seed, waited, slowWaited)
			}
		}
		if filled < 300 {
			t.Errorf("%q: only %d tasks filled gaps", name, filled)
		}
	}
}

func TestUnderestimatesStarveAWideTaskUnderEASY(t *testing.T) {
	longest := 0
	for seed := range uint64(30) {
		waited, _ := stream(t, planner(t, EASYPlusPlus), seed, s)
		longest = max(longest, waited)
	}
	if longest < 2000 {
		t.Errorf("the longest wait is %d ticks, so the stream puts no rule to the test", longest)
	}
}

func worker() (Pool, []Task) {
	pool := Pool{Now: 20 * s, Slots: 16}
	for i := range 12 {
		pool.Running = append(pool.Running, exact(1, time.Duration(i)*s, time.Duration(i*7%12)*5*s))
	}
	return pool, []Task{exact(1, 0, s), exact(12, 0, s), exact(2, 0, 99*s), exact(1, 0, 0), exact(2, 0, s)}
}

func TestPlanningDoesNotAllocate(t *testing.T) {
	pool, waiting := worker()
	for _, name := range append(Names(), "") {
		p := planner(t, name)
		if n := testing.AllocsPerRun(10, func() { p.Plan(pool, waiting); pool.Reserve(waiting[1]) }); n > 0 {
			t.Errorf("%q: %v allocations", name, n)
		}
	}
}

func BenchmarkWorker(b *testing.B) {
	pool, waiting := worker()
	var p Planner
	for b.Loop() {
		p.Plan(pool, waiting)
	}
}
