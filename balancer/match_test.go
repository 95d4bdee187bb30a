package balancer

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func child(speed Speed, idle int, delay time.Duration) Child {
	return Child{Free: []Offer{{Class: speed.Class(), Slots: idle}}, Slots: idle, Nodes: 1, Delay: delay}
}

func wanting(tasks, share int, work time.Duration) Want {
	return Want{Tasks: tasks, Share: share, Work: Work(work), From: -1, Ceiling: Forever}
}

func TestMatch(t *testing.T) {
	own, choosy := wanting(1, 0, time.Minute), wanting(4, 0, time.Minute)
	own.From, choosy.Ceiling = 0, 40*time.Second
	for _, c := range []struct {
		name     string
		children []Child
		wants    []Want
		want     []Pairing
	}{
		{"long tasks go to the fast", []Child{child(1, 2, 0), child(4, 2, 100*ms)}, []Want{wanting(3, 0, time.Minute)}, []Pairing{{0, 1, 2}, {0, 0, 1}}},
		{"short tasks go to the near", []Child{child(1, 2, 0), child(4, 2, 100*ms)}, []Want{wanting(2, 0, 10*ms)}, []Pairing{{0, 0, 2}}},
		{"tasks stay among equals", []Child{child(1, 1, 0), child(1, 1, 0)}, []Want{own}, []Pairing{{0, 0, 1}}},
		{"the least share chooses first", []Child{child(1, 2, 0), child(2, 2, 0)}, []Want{wanting(9, 5, time.Minute), wanting(9, 1, time.Minute)}, []Pairing{{1, 1, 2}, {0, 0, 2}}},
		{"slots over the ceiling are left", []Child{child(1, 2, 0), child(2, 2, 0)}, []Want{choosy}, []Pairing{{0, 1, 2}}},
	} {
		if got := Match(c.children, c.wants, 0); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func randomChildren(r *rand.Rand) []Child {
	children := make([]Child, 1+r.IntN(6))
	for i := range children {
		for range r.IntN(4) {
			offer := Offer{Class: r.IntN(Classes), Slots: r.IntN(5), Volunteer: r.IntN(3) == 0}
			node := Supply{Free: []Offer{offer}, Slots: offer.Slots + r.IntN(3), Nodes: 1}
			if offer.Volunteer {
				node.Volunteered = node.Slots
			}
			children[i].Add(node)
		}
		children[i].Delay = between(r, time.Microsecond, time.Second)
	}
	return children
}

func volunteered(children []Child) (idle int) {
	for _, c := range children {
		for _, o := range c.Free {
			if o.Volunteer {
				idle += o.Slots
			}
		}
	}
	return idle
}

func TestMatchCountsEverySlotOnceAndLeavesNoneThatIsWanted(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for seed := range 5000 {
		children, wants, open := randomChildren(r), make([]Want, r.IntN(5)), 0
		for i := range wants {
			w := wanting(r.IntN(12), r.IntN(9), between(r, ms, time.Hour))
			w.From, w.Open, w.Refused = r.IntN(len(children)+1)-1, r.IntN(2)*r.IntN(w.Tasks+1), []int{r.IntN(12)}
			wants[i], open = w, open+w.Open
		}
		before, offered, idle := slices.Clone(wants), volunteered(children), make([]int, len(children))
		for i, c := range children {
			idle[i] = c.Idle()
		}
		for _, p := range Match(children, wants, r.IntN(3)) {
			if p.Slots <= 0 || slices.Contains(wants[p.Want].Refused, p.Child) {
				t.Fatalf("case %d: %+v for %+v", seed, p, wants[p.Want])
			}
			idle[p.Child] -= p.Slots
			before[p.Want].Tasks -= p.Slots
		}
		if took := offered - volunteered(children); took > open {
			t.Fatalf("case %d: volunteers got %d tasks, and %d were open to them", seed, took, open)
		}
		for i, c := range children {
			for k, w := range wants {
				if idle[i] != c.Idle() || idle[i] < 0 || before[k].Tasks != w.Tasks || w.Tasks < 0 {
					t.Fatalf("case %d: the plan does not add up to %+v and %+v", seed, c, w)
				}
				suits := func(o Offer) bool { return o.Slots > 0 && (!o.Volunteer || w.Open > 0) }
				if w.Tasks > 0 && !slices.Contains(w.Refused, i) && slices.ContainsFunc(c.Free, suits) {
					t.Fatalf("case %d: %+v waits beside %+v", seed, w, c)
				}
			}
		}
	}
}

func TestOwed(t *testing.T) {
	for _, c := range []struct{ tasks, has, slots, rivals, want int }{
		{100, 0, 16, 1, 8}, {100, 0, 16, 0, 8}, {100, 0, 16, 3, 4}, {100, 5, 16, 1, 3}, {100, 6, 16, 1, 0}, {2, 0, 16, 1, 2}, {100, 0, 2, 9, 1},
	} {
		if got := Owed(Need{Tasks: c.tasks, Slots: c.has}, c.slots, c.rivals); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestSpreadGoesRoundAndSkipsWhatDoesNotSuit(t *testing.T) {
	children := []Child{child(1, 4, 0), child(1, 4, 0), child(1, 4, 0), child(1, 4, 0)}
	children[2].Volunteered = 3
	if got := Spread(children, Want{Refused: []int{3}}, 7, 2); !slices.Equal(got, []Pairing{{0, 2, 1}, {0, 0, 4}, {0, 1, 2}}) {
		t.Errorf("got %v", got)
	}
}

func TestSupplyAddsUpFastestFirst(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	for range 2000 {
		var sum Supply
		idle, held := 0, r.IntN(10)
		for _, c := range randomChildren(r) {
			sum.Add(c.Supply)
			idle += c.Idle()
		}
		if sum.Idle() != idle || sum.Crossed(sum) || !slices.IsSortedFunc(sum.Free, func(a, b Offer) int { return b.Class - a.Class }) {
			t.Fatalf("%d idle slots add up to %+v", idle, sum)
		}
		if sum.Withhold(held); sum.Idle() != max(idle-held, 0) {
			t.Fatalf("%d of %d are withheld, and %+v is left", held, idle, sum)
		}
	}
}

func TestCrossed(t *testing.T) {
	supply := func(nodes, idle int, speed Speed) (s Supply) {
		s.Add(Supply{Free: []Offer{{Class: speed.Class(), Slots: idle}}, Slots: 64, Nodes: nodes})
		return s
	}
	for _, c := range []struct {
		told, now Supply
		want      bool
	}{
		{supply(8, 0, 1), supply(8, 1, 1), true},
		{supply(8, 1, 1), supply(8, 0, 1), true},
		{supply(8, 2, 1), supply(8, 8, 1), false},
		{supply(8, 2, 1), supply(8, 9, 1), true},
		{supply(1, 2, 1), supply(1, 3, 1), true},
		{supply(8, 2, 1), supply(8, 2, 2), true},
		{supply(8, 2, 1), supply(7, 2, 1), true},
	} {
		if got := c.now.Crossed(c.told); got != c.want {
			t.Errorf("from %+v to %+v: got %v", c.told, c.now, got)
		}
	}
}

func TestSpeedClasses(t *testing.T) {
	for class := range Classes {
		if got := (Offer{Class: class}).Speed().Class(); got != class {
			t.Errorf("the speed of class %d is in class %d", class, got)
		}
	}
	if slow, fast := Speed(0.001).Class(), Speed(1000).Class(); slow != 0 || fast != Classes-1 {
		t.Errorf("the extremes are in classes %d and %d", slow, fast)
	}
}
