package estimate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/balancer/saved/savedtest"
)

const second = balancer.Work(time.Second)

func named(t savedtest.Failer, name string) Model {
	t.Helper()
	m, err := Named(name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m
}

func wantWork(t *testing.T, m Model, f Features, seconds float64) {
	t.Helper()
	if got, _ := m.Predict(f); math.Abs(time.Duration(got.Work).Seconds()-seconds) > 1e-6 {
		t.Errorf("%+v: got %v, want %v s", f, time.Duration(got.Work), seconds)
	}
}

func TestIBLByHand(t *testing.T) {
	m := named(t, "ibl")
	m.Learn(Features{Submitter: "bo", Queue: "long", Tasks: 9}, 9999*second) // the sixth nearest
	m.Learn(Features{Submitter: "al", Tasks: 1}, 10*second)                  // at 0
	m.Learn(Features{Submitter: "al", Tasks: 3}, 20*second)                  // at 1/4
	m.Learn(Features{Submitter: "al", Tasks: 5}, 30*second)                  // at 1/2
	m.Learn(Features{Submitter: "bo", Tasks: 1}, 40*second)                  // at 1
	m.Learn(Features{Submitter: "bo", Tasks: 7}, 50*second)                  // at 5/4
	e := math.Exp
	wantWork(t, m, Features{Submitter: "al", Tasks: 1}, (10+20*e(-1)+30*e(-2)+40*e(-4)+50*e(-5))/(1+e(-1)+e(-2)+e(-4)+e(-5)))

	for range instanceCount {
		m.Learn(Features{Submitter: "cy"}, 7*second)
	}
	wantWork(t, m, Features{Submitter: "al", Tasks: 1}, 7)
}

func TestLastTwoByHand(t *testing.T) {
	m, al := named(t, "last2"), Features{Submitter: "al", Request: time.Minute}
	wantWork(t, m, al, 60)
	for _, step := range [][2]balancer.Work{{10, 10}, {20, 15}, {40, 30}} {
		m.Learn(al, step[0]*second)
		m.Learn(Features{Submitter: "bo"}, 500*second)
		wantWork(t, m, al, float64(step[1]))
	}
}

func TestLeastErrorByHand(t *testing.T) {
	// The weighted ratios to 1, 10 and 11 add up to 1.69, 2.06 and 2.05.
	if got := leastError([]vote{{work: 1, weight: 1.5}, {work: 10, weight: 1}, {work: 11, weight: 1}}); got != 10 {
		t.Errorf("got %v", got)
	}
}

func TestAnUnknownNameListsTheModels(t *testing.T) {
	if _, err := Named("oracle"); err == nil || !strings.Contains(err.Error(), "grove, ibl") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheSameCommandIsKnown(t *testing.T) {
	var h History
	render := Features{Submitter: "al", Program: "blender", Command: "blender -f {}", Arguments: "1-10", Input: 1e6, Tasks: 10}
	if _, known := h.Predict(render); known {
		t.Error("known without history")
	}
	h.Learn(render, 90*second)
	for _, change := range []func(*Features){
		func(f *Features) { f.Submitter = "bo" }, func(f *Features) { f.Program = "true" },
		func(f *Features) { f.Command = "blender -v" }, func(f *Features) { f.Input = 1e8 },
	} {
		other := render
		change(&other)
		if _, known := h.Predict(other); known {
			t.Errorf("%+v is known", other)
		}
	}

	// Other commands neither crowd it out nor sway it, however like the new job they are.
	again := render
	again.Arguments, again.Tasks, again.Input, again.At = "1-9000", 9000, 2e6, 1000*time.Hour
	for range 2 * depth {
		other := again
		other.Command = "blender -v"
		h.Learn(other, second)
	}
	if got, known := h.Predict(again); !known || got.Work != 90*second || got.Upper <= got.Work {
		t.Errorf("got %v, %v", got, known)
	}
}

func TestArgumentsInputAndRequestTellJobsApart(t *testing.T) {
	for _, pair := range [][2]Features{{{Arguments: "a"}, {Arguments: "b"}}, {{Input: 1e3}, {Input: 1e4}}, {{Request: time.Hour}, {Request: 9 * time.Hour}}} {
		var h History
		h.Learn(pair[0], second)
		h.Learn(pair[1], 100*second)
		wantWork(t, &h, pair[0], 1)
		wantWork(t, &h, pair[1], 100)
	}
}

func TestLearnsASequence(t *testing.T) {
	var h History
	for i := range 40 {
		seconds := []balancer.Work{5, 600}[i%2]
		if i > 20 {
			wantWork(t, &h, Features{}, float64(seconds))
		}
		h.Learn(Features{}, seconds*second)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var h History
	for i := range 3 * maxLines {
		h.Learn(Features{Submitter: strconv.Itoa(i)}, second)
		h.Learn(Features{Submitter: "regular"}, second)
	}
	if n := len(h.lines.examples(digest("regular"))); len(h.lines) != maxLines || n != depth || len(h.latest) != strangers {
		t.Errorf("%d lines, %d examples, %d strangers", len(h.lines), n, len(h.latest))
	}
}

func anyAmount() *rapid.Generator[int64] {
	return rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, 1e12))
}

func anyFeatures(t *rapid.T) Features {
	text, amount := rapid.SampledFrom([]string{"", "a"}), anyAmount()
	return Features{
		Submitter: text.Draw(t, "submitter"), Program: text.Draw(t, "program"), Command: text.Draw(t, "command"),
		Input: balancer.Bytes(amount.Draw(t, "input")), Request: time.Duration(amount.Draw(t, "request")),
		Tasks: int(amount.Draw(t, "tasks")), At: time.Duration(amount.Draw(t, "at")),
	}
}

func sane(t savedtest.Failer, e Estimate) {
	t.Helper()
	if e.Work < least || e.Upper < e.Work || e.Upper > most {
		t.Fatalf("predicts %v", e)
	}
}

func TestAnyJobsGiveEstimatesInRangeThatARestartDoesNotChange(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		models, restarted := []Model{}, new(History)
		for _, name := range Names() {
			models = append(models, named(t, name))
		}
		for range 30 {
			f, w := anyFeatures(t), balancer.Work(anyAmount().Draw(t, "work"))
			restarted = savedtest.Restart(t, restarted)
			for i, m := range models {
				e, known := m.Predict(f)
				sane(t, e)
				if again, still := restarted.Predict(f); i == 0 && (again != e || still != known) {
					t.Fatalf("got %v after a restart, want %v", again, e)
				}
				m.Learn(f, w)
			}
			restarted.Learn(f, w)
		}
	})
}

func FuzzStoredHistory(f *testing.F) {
	var seed History
	seed.Learn(Features{Request: time.Hour}, second)
	seed.Learn(Features{Tasks: 4, At: time.Minute}, 2*second)
	savedtest.Fuzz(f, historyFormat().Kind, &seed, func(t *testing.T, h *History) {
		e, _ := h.Predict(Features{Request: time.Minute})
		sane(t, e)
		h.Learn(Features{}, second)
	})
}

// BenchmarkPredict has a full history of jobs that are alike, so that nearly all vote.
func BenchmarkPredict(b *testing.B) {
	var h History
	random, f := rand.New(rand.NewPCG(1, 2)), Features{Submitter: "al", Program: "blender", Command: "blender -f {}"}
	for range depth {
		h.Learn(f, second+balancer.Work(random.Int64N(int64(second))))
	}
	for b.Loop() {
		h.Predict(f)
	}
}
