package summary

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

func fail(s *Summary, index job.Index, exit job.Exit, stderr string) {
	tail := new(Tail)
	_, _ = tail.Write([]byte(stderr))
	s.AddFailure(job.Result{Index: index, Node: "n1", Exit: exit}, tail)
}

func numbered() *Summary {
	return New(&job.Spec{Args: []string{"p"}, TimeLimit: time.Minute, Axes: []job.Axis{{First: 101, Step: 1, Count: 5000}}})
}

func TestIdenticalFailuresAreGrouped(t *testing.T) {
	s := numbered()
	for index := job.Index(9); index > 2; index-- {
		fail(s, index, job.Exit{Outcome: job.Exited, Code: 3}, "\x1b[31mno input\n")
	}
	fail(s, 1, job.Exit{Outcome: job.TimedOut}, "")
	fail(s, 2, job.Exit{Outcome: job.NotStarted, Reason: "no such\nfile"}, "")
	status := api.Status{
		ID: "j1", State: api.StateFailed, Total: 5000, Succeeded: 4991, Failed: 9,
		Nodes:    []api.Share{{Node: "n1", Tasks: 4000}, {Node: "n2", Tasks: 1000}},
		Clusters: []api.Share{{Site: "s", Cluster: "a", Tasks: 4000}, {Site: "s", Cluster: "b", Tasks: 1000}},
	}
	want := `Failed: task 1 (101) on n1: ran past the time limit of 1m0s
Failed: task 2 (102) on n1: could not start: no such\nfile
Failed: 7 tasks: exit code 3
  task 3 (103) on n1
  task 4 (104) on n1
  task 5 (105) on n1
  task 6 (106) on n1
  task 7 (107) on n1
  and 2 more
  | \x1b[31mno input
Job j1: 5,000 tasks: 4,991 succeeded, 9 failed in 2.5s on 2 nodes (n1: 4,000, n2: 1,000) in 2 clusters (s/a: 4,000, s/b: 1,000)
To run what did not succeed: grove retry j1`
	if got := s.Text(status, 2512*time.Millisecond, "grove"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDifferentFailuresAreCapped(t *testing.T) {
	s := numbered()
	for index := range job.Index(5000) {
		fail(s, index+1, job.Exit{Outcome: job.Exited, Code: 1}, fmt.Sprint(index))
	}
	text := s.Text(api.Status{ID: "j1"}, 0, "grove")
	if strings.Count(text, "Failed:") != maxGroups || !strings.Contains(text, "4,990 more tasks failed in other ways: see grove status j1 --tasks") {
		t.Error(text)
	}
}

func TestTailKeepsTheLastLines(t *testing.T) {
	var tail Tail
	for n := range 10_000 {
		_, _ = fmt.Fprintf(&tail, "%d\r\n\n", n)
	}
	if got, want := tail.Lines(), []string{"9995", "9996", "9997", "9998", "9999"}; !slices.Equal(got, want) || len(tail.end) > tailBytes {
		t.Errorf("got %q from %d bytes", got, len(tail.end))
	}
}
