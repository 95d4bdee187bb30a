package timeline

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

var start = time.Unix(1_800_000_000, 0)

func result(i int, cluster overlay.Group, node string, from, length time.Duration, outcome job.Outcome) *job.Result {
	return &job.Result{Index: job.Index(i), Cluster: cluster, Node: node, Outcome: outcome, Started: start.Add(from).UnixMicro(), Elapsed: length}
}

func TestTwoTasksWorkedByHand(t *testing.T) {
	const ms = time.Millisecond
	line := New(start)
	line.Add(result(2, "/s/c", "n", ms/2, 2*ms, job.Exited), start.Add(time.Hour))
	line.Add(result(1, "/s/c", "n", 0, ms, job.Succeeded), start.Add(time.Hour))
	v := line.View()
	lanes := []api.Lane{{Site: "s", Cluster: "c", Node: "n", Tasks: 2, Busy: []float64{1.5, 1, 0.5}, Failures: []int{0, 0, 1}}}
	spans := []api.Span{{Index: 1, EndSeconds: 0.001}, {Index: 2, StartSeconds: 0.0005, EndSeconds: 0.0025, Failed: true}}
	if !reflect.DeepEqual(v.Lanes, lanes) || !slices.Equal(v.Spans, spans) || !slices.Equal(v.Failed, []job.Index{2}) {
		t.Errorf("got %+v", v)
	}
}

func TestATimelineIsBoundedAndLosesNoTaskOrTime(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		line, tasks := New(start), rapid.SampledFrom([]int{0, 1, 50, MaxSpans, MaxSpans + 1}).Draw(t, "tasks")
		nodes, clusters, sites := rapid.IntRange(1, 200).Draw(t, "nodes"), rapid.IntRange(1, 60).Draw(t, "clusters"), rapid.IntRange(1, 60).Draw(t, "sites")
		unit, every := time.Duration(rapid.Int64Range(1, 1e7).Draw(t, "unit"))*time.Microsecond, rapid.IntRange(1, 30).Draw(t, "every")
		var ran float64
		var failed []job.Index
		for i := tasks; i > 0; i-- {
			node, outcome := i%nodes, job.Succeeded
			if i%every == 0 {
				outcome, failed = job.Exited, slices.Insert(failed, 0, job.Index(i))
			}
			r := result(i, overlay.Group(fmt.Sprintf("/s%d/c%d", node%clusters%sites, node%clusters)), fmt.Sprint(node), unit*time.Duration(i*37%101), unit*time.Duration(i%7), outcome)
			line.Add(r, start.Add(200*unit))
			ran += r.Elapsed.Seconds()
		}
		v := line.View()
		counted, failures, shown := 0, 0, 0.0
		for _, l := range v.Lanes {
			if counted += l.Tasks; len(l.Busy) > MaxSteps {
				t.Fatalf("%d steps", len(l.Busy))
			}
			for k := range l.Busy {
				shown, failures = shown+l.Busy[k]*v.StepSeconds, failures+l.Failures[k]
			}
		}
		if rounding := 0.0005 * v.StepSeconds * MaxSteps * float64(len(v.Lanes)); math.Abs(shown-ran) > rounding {
			t.Errorf("shows %v s of %v", shown, ran)
		}
		if counted != tasks || failures != len(failed) || len(v.Lanes) > MaxLanes || len(v.Spans) != tasks%(MaxSpans+1) {
			t.Errorf("%d tasks, %d failures, %d lanes, %d spans", counted, failures, len(v.Lanes), len(v.Spans))
		}
		if !slices.Equal(v.Failed, failed[:min(len(failed), MaxListed)]) {
			t.Errorf("lists %v of %v", v.Failed, failed)
		}
	})
}

func TestAWorkersClockMaySayAnything(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		line := New(start)
		exit := job.Exit{Started: rapid.Int64().Draw(t, "started"), Elapsed: time.Duration(rapid.Int64().Draw(t, "elapsed"))}
		line.Add(&job.Result{Index: 1, Exit: exit}, start.Add(time.Minute))
		if s := line.View().Spans[0]; s.StartSeconds < 0 || s.EndSeconds < s.StartSeconds || s.EndSeconds > 60 {
			t.Errorf("the task lies at %+v", s)
		}
	})
}
