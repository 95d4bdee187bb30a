package place

import (
	"math"
	"slices"
	"strconv"
	"testing"
)

func TestAnUnknownJobStaysTogetherAndInOrder(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 6}, Hosts: []Host{
		{Slots: 4, Speed: 2, Site: "a"}, {Slots: 3, Speed: 1, Site: "b"}, {Slots: 4, Speed: 2, Site: "c"},
		{Slots: 8, Speed: 0.3, Site: "b"}, {Slots: 3, Speed: 1, Site: "b"},
	}}
	if got, want := placed(t, Method{}, p), (Plan{1, 1, 1, 4, 4, 4}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	p.Job.Steps = 1 // it hardly communicates
	if got := placed(t, Method{}, p); slices.ContainsFunc(got, func(h int) bool { return p.Hosts[h].Speed < 2 }) {
		t.Errorf("got %v, want only the fast hosts", got)
	}
}

func TestAMeshIsCutIntoSquares(t *testing.T) {
	p := &Problem{Job: Job{Ranks: 4096, Pattern: Mesh}, Hosts: slices.Repeat([]Host{{Slots: 16, Speed: 1}}, 300)}
	if got := predicted(t, p, placed(t, Method{}, p)).Cut; got != 2*15*64 {
		t.Errorf("%d edges are cut, want %d", got, 2*15*64)
	}
}

func TestTheDefaultIsCloseToTheOptimum(t *testing.T) {
	const ranks, hosts, problems = 5, 6, 100
	sum, worst, solved := 0.0, 1.0, 0
	for seed := range uint64(problems) {
		d := newDice(*from + seed)
		p := d.grid(2, 3, hosts, seed%2 == 1)
		p.Job = d.job(ranks, Pattern(seed%uint64(len(patternNames))))
		s, _ := p.setting()
		if s.fits() != nil {
			continue
		}
		m, plan, best := s.model(), make(Plan, ranks), math.Inf(1)
		for code := range int(math.Pow(hosts, ranks)) {
			for rank := range plan {
				plan[rank], code = code%hosts, code/hosts
			}
			if fitting(p, plan) {
				best = min(best, m.cost(plan).time())
			}
		}
		ratio := m.cost(placed(t, Method{}, p)).time() / best
		sum, worst, solved = sum+ratio, max(worst, ratio), solved+1
	}
	mean := sum / float64(solved)
	t.Logf("over %d problems, %.3f times the optimum on average and %.2f at worst", solved, mean, worst)
	if !(mean < 1.02 && worst < 1.3) {
		t.Error("that is too far")
	}
}

func TestTheSearchIsBounded(t *testing.T) {
	for pattern := range Pattern(len(patternNames)) {
		p := &Problem{Job: Job{Ranks: 4096, Pattern: pattern}}
		for i := range 600 {
			p.Hosts = append(p.Hosts, Host{Slots: 8 + i%9, Speed: 1, Site: strconv.Itoa(i / 2)})
		}
		s, _ := p.setting()
		if plan := s.search(); !fitting(p, plan) || s.spent > 2*buildStepsPerRank*4096 {
			t.Errorf("%s: the search took %d steps", pattern, s.spent)
		}
	}
}
