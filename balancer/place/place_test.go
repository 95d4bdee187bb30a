package place

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
)

const second = balancer.Work(time.Second)

func named(t testing.TB, name string) Method {
	t.Helper()
	m, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func predicted(t testing.TB, p *Problem, plan Plan) Prediction {
	t.Helper()
	got, err := p.Predict(plan)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// awkward draws a small problem in which anything may be zero, unknown or too big.
func awkward(seed uint64) *Problem {
	d := newDice(seed)
	p := &Problem{Oversubscribe: d.IntN(3) == 0, Seed: seed, Job: Job{
		Ranks: 1 + d.IntN(20), Slots: d.IntN(3), Memory: balancer.Bytes(d.IntN(3)), Work: balancer.Work(d.IntN(3)) * second,
		Communication: float64(d.IntN(3)) / 2, Sent: balancer.Bytes(d.IntN(2) << 30),
		Pattern: Pattern(d.IntN(len(patternNames))), Steps: d.IntN(3), Message: balancer.Bytes(d.IntN(2) << 20),
	}}
	for range p.Job.Ranks * d.IntN(2) {
		p.Job.Works = append(p.Job.Works, balancer.Work(d.IntN(1+int(seed%4)))*second)
	}
	for range d.IntN(20) {
		p.Hosts = append(p.Hosts, Host{
			Slots: d.IntN(9), Running: d.IntN(4), Load: balancer.Work(d.IntN(3)) * second, Speed: balancer.Speed(d.scale(0.01, 100)),
			Memory: balancer.Bytes(d.IntN(9)), Site: strconv.Itoa(d.IntN(3)), Cluster: strconv.Itoa(d.IntN(3)),
		})
	}
	p.Origin = d.IntN(max(len(p.Hosts), 1))
	if d.IntN(2) == 0 {
		p.Network.Between = func(a, b int) Link {
			return Link{time.Duration(a*b%5-1) * time.Millisecond, [...]float64{0, 1e3, 1e9, math.NaN(), math.Inf(1)}[(a+b)%5]}
		}
	}
	return p
}

// holds reports whether a host may take so many ranks.
func holds(p *Problem, host, ranks int) bool {
	h, slots := p.Hosts[host], max(p.Job.Slots, 1)
	if p.Oversubscribe {
		return slots <= h.Slots
	}
	return ranks*slots <= h.Slots-h.Running && balancer.Bytes(ranks)*p.Job.Memory <= h.Memory
}

func fitting(p *Problem, plan Plan) bool {
	counts := make([]int, len(p.Hosts))
	for _, h := range plan {
		if counts[h]++; !holds(p, h, counts[h]) {
			return false
		}
	}
	return len(plan) == p.Job.Ranks
}

func TestEveryMethodPlacesWithinLimitsOrRefuses(t *testing.T) {
	for _, name := range Names() {
		m, problems, refused := named(t, name), uint64(500), uint64(0)
		if name == "gas" {
			problems = 50
		}
		for seed := range problems {
			p, room := awkward(seed), 0
			for h := range p.Hosts {
				for n := 1; n <= p.Job.Ranks && holds(p, h, n); n++ {
					room++
				}
			}
			plan, err := m.Place(p)
			if room < p.Job.Ranks {
				var short *Shortage
				if refused++; !errors.As(err, &short) || *short != (Shortage{p.Job.Ranks, room}) {
					t.Fatalf("%s, seed %d: with room for %d of %d ranks, got %v, %v", name, seed, room, p.Job.Ranks, plan, err)
				}
				continue
			}
			if err != nil || !fitting(p, plan) || predicted(t, p, plan).Time() < 0 {
				t.Fatalf("%s, seed %d: got %v, %v for %+v", name, seed, plan, err, p)
			}
			fresh := awkward(seed)
			if !reflect.DeepEqual(p.Job, fresh.Job) || !slices.Equal(p.Hosts, fresh.Hosts) {
				t.Fatalf("%s, seed %d: the problem was changed", name, seed)
			}
			if again := placed(t, m, fresh); !slices.Equal(plan, again) {
				t.Fatalf("%s, seed %d: got %v, then %v", name, seed, plan, again)
			}
		}
		if refused == 0 || refused > problems/2 {
			t.Errorf("%s refused %d of %d problems, so one side went untested", name, refused, problems)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Problem){
		"ranks, not 0":         func(p *Problem) { p.Job.Ranks = 0 },
		"ranks, not 4194305":   func(p *Problem) { p.Job.Ranks = MaxRanks + 1 },
		"but work for 1":       func(p *Problem) { p.Job.Works = []balancer.Work{1} },
		"cannot be negative":   func(p *Problem) { p.Job.Works = []balancer.Work{1, -1} },
		"not 0 and NaN":        func(p *Problem) { p.Job.Communication = math.NaN() },
		"no pattern number 9":  func(p *Problem) { p.Job.Pattern = 9 },
		"the origin is host 1": func(p *Problem) { p.Origin = 1 },
		"host 0 has speed 0":   func(p *Problem) { p.Hosts[0].Speed = 0 },
		"host 0 has negative":  func(p *Problem) { p.Hosts[0].Running = -1 },
		"memory for 0: wait":   func(p *Problem) { p.Hosts = nil },
	} {
		p := &Problem{Job: Job{Ranks: 2}, Hosts: []Host{{Slots: 2, Speed: 1}}}
		spoil(p)
		if _, err := (Method{}).Place(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	p := &Problem{Job: Job{Ranks: 2}, Hosts: []Host{{Slots: 2, Speed: 1}, {Speed: 1}}}
	for _, plan := range []Plan{{0}, {0, 1}, {0, 2}, {-1, 0}} {
		if _, err := p.Predict(plan); err == nil {
			t.Errorf("plan %v was accepted", plan)
		}
	}
	if _, err := Named("best"); err == nil || !strings.Contains(err.Error(), "use one of grove, unlearned, gas") {
		t.Errorf("an unknown method gave %v", err)
	}
	if _, err := PatternNamed("torus"); err == nil || !strings.Contains(err.Error(), "use one of all-to-all, ring") {
		t.Errorf("an unknown pattern gave %v", err)
	}
}
