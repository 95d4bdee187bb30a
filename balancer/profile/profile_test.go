package profile

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

const ms = time.Millisecond

var (
	computing = Sample{Span: time.Second, CPU: time.Second, File: 2000, Memory: 120 << 20}
	writing   = Sample{Span: time.Second, CPU: 40 * ms, File: 400e6, Memory: 1 << 20}
	talking   = Sample{Span: time.Second, CPU: 200 * ms, File: 4e6, Network: 900e6}
	sleeping  = Sample{Span: time.Second, CPU: 10 * ms, File: 80}
)

func learned(samples ...Sample) *Profile {
	var p Profile
	for _, s := range samples {
		p.Observe(s)
	}
	return &p
}

func TestALabelHoldsOnAnyPartOfACore(t *testing.T) {
	for _, c := range []struct {
		name   string
		sample Sample
		want   Label
	}{
		{"arithmetic", computing, Compute},
		{"compression", Sample{Span: time.Second, CPU: time.Second, File: 40e6}, Compute},
		{"copying", writing, IO},
		{"small synced writes", Sample{Span: time.Second, CPU: 10 * ms, File: 800e3}, IO},
		{"a long flush", Sample{Span: time.Second, OnDisk: true}, IO},
		{"streaming", talking, Communication},
		{"small requests", Sample{Span: time.Second, CPU: 300 * ms, Network: 12e6}, Communication},
		{"sleeping", sleeping, Waiting},
	} {
		for _, part := range []int64{1, 3, 10} {
			s := c.sample
			s.CPU, s.File, s.Network = s.CPU/time.Duration(part), s.File/balancer.Bytes(part), s.Network/balancer.Bytes(part)
			if got := learned(s).Summary().States; len(got) != 1 || got[0].Label != c.want {
				t.Errorf("%s on 1/%d of a core: got %v, want %v", c.name, part, got, c.want)
			}
		}
	}
}

func TestInterleavedTasksKeepTheirOwnTransitions(t *testing.T) {
	var p Profile
	steps := []Sample{computing, computing, computing, writing}
	for now := range 6 {
		for task := range 3 {
			if step := now - task; step >= 0 && step < len(steps) {
				s := steps[step]
				s.Task = uint32(task)
				p.Observe(s)
			}
		}
	}
	want := Summary{
		States:      []State{{Compute, 9 * time.Second, 0.75}, {IO, 3 * time.Second, 0.25}},
		Transitions: [][]float64{{2.0 / 3, 1.0 / 3}, {0, 0}},
		Compute:     0.75, IO: 0.25, PeakMemory: 120 << 20,
	}
	if got := p.Summary(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestTwoPhasesAreTwoStatesWhereverTheBoundaryFalls(t *testing.T) {
	phases := []Sample{computing, writing, talking, sleeping}
	for i, a := range phases {
		for _, b := range phases[i+1:] {
			for percent := range int64(100) {
				mix := func(a, b int64) int64 { return (a*percent + b*(100-percent)) / 100 }
				boundary := Sample{
					Span: time.Second, CPU: time.Duration(mix(int64(a.CPU), int64(b.CPU))),
					File: balancer.Bytes(mix(int64(a.File), int64(b.File))), Network: balancer.Bytes(mix(int64(a.Network), int64(b.Network))),
				}
				if got := learned(a, a, boundary, b, b).Summary().States; len(got) != 2 {
					t.Fatalf("%+v, then %+v, parted at %d%%: %v", a, b, percent, got)
				}
			}
		}
	}
}

func TestDescriptions(t *testing.T) {
	long := computing
	long.Span, long.CPU = time.Minute, time.Minute
	for want, p := range map[string]*Profile{
		"":                               learned(),
		"CPU-bound; peak memory 120 MiB": learned(long, writing),
		"I/O-bound; peak memory 1.0 MiB": learned(writing),
		"communication-bound":            learned(talking),
		"mostly waits":                   learned(sleeping),
		"uses the network 50% of the time, reads and writes files 25%, waits 25%; peak memory 1.0 MiB": learned(talking, writing, talking, sleeping),
	} {
		if got := p.Summary().String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMoreTasksThanCanBeFollowedStillShowTransitions(t *testing.T) {
	var p Profile
	for _, s := range []Sample{computing, writing} {
		for s.Task = range uint32(3 * maxTasks) {
			p.Observe(s)
		}
	}
	if got := p.Summary(); len(p.latest) > maxTasks || got.Compute != 0.5 || got.Transitions[0][1] != 1 {
		t.Errorf("following %d tasks gave %#v", len(p.latest), got)
	}
}

func checkSummary(t savedtest.Failer, s Summary) {
	share := func(x float64) bool { return x >= 0 && x <= 1+1e-9 }
	sound := share(s.Compute) && share(s.IO) && share(s.Communication) && share(s.Compute+s.IO+s.Communication) && s.PeakMemory >= 0
	for i, state := range s.States {
		sum := 0.0
		for _, chance := range s.Transitions[i] {
			sound, sum = sound && share(chance), sum+chance
		}
		sound = sound && share(state.Share) && state.Time >= 0 && (sum == 0 || near([]float64{sum}, []float64{1}))
	}
	if !sound || (s.String() == "") != (len(s.States) == 0) {
		t.Fatalf("%#v", s)
	}
}

func TestASummaryIsSoundAndSurvivesARestartWhateverWasSeen(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		p := learned(rapid.SliceOfN(rapid.Make[Sample](), 0, 200).Draw(t, "samples")...)
		checkSummary(t, p.Summary())
		if got := savedtest.Restart(t, p).Summary(); !reflect.DeepEqual(got, p.Summary()) {
			t.Fatalf("%#v became %#v", p.Summary(), got)
		}
	})
}

func FuzzStoredProfile(f *testing.F) {
	savedtest.Fuzz(f, format().Kind, learned(computing, writing, talking), func(t *testing.T, p *Profile) {
		checkSummary(t, p.Summary())
		p.Observe(sleeping)
		p.Observe(computing)
		checkSummary(t, p.Summary())
	})
}

func BenchmarkObserve(b *testing.B) {
	p, s := learned(computing, writing, talking, sleeping), writing
	for b.Loop() {
		s.Task = (s.Task + 1) % 32
		p.Observe(s)
	}
}
