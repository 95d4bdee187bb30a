package demo

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/testbed"
)

func TestTheSieveCountsAcrossTheEdgesOfItsRanges(t *testing.T) {
	awk, err := findAwk()
	if err != nil {
		t.Skip(err)
	}
	c, sum := count{1000, 168}, 0
	spec := c.spec(awk, 40) // a range starts at the square 25
	for i := range spec.Total() {
		out, err := exec.Command(awk, job.NewTemplate(spec).Argv(job.Index(i + 1))[1:]...).Output()
		if err != nil {
			t.Fatal(err)
		}
		primes, _ := strconv.Atoi(strings.TrimSpace(string(out)))
		sum += primes
	}
	if sum != c.primes {
		t.Errorf("counted %d primes, want %d", sum, c.primes)
	}
}

func TestTheLongJobFitsTheMachine(t *testing.T) {
	for _, c := range []struct {
		small        time.Duration
		cores, limit int
	}{{time.Minute, 1, 2e6}, {time.Second, 2, 1e7}, {time.Second, 16, 5e7}, {0, 1, 2e8}} {
		if got := largeCount(c.small, c.cores).limit; got != c.limit {
			t.Errorf("%v on %d cores: the limit is %d, want %d", c.small, c.cores, got, c.limit)
		}
	}
}

func TestDrawTree(t *testing.T) {
	var nodes []*testbed.Node
	tasks := map[*testbed.Node]int{}
	for i, name := range []string{"xa1", "xa2", "xa3", "xb1", "ya1"} {
		nodes = append(nodes, &testbed.Node{Name: name, Site: name[:1], Cluster: name[1:2]})
		tasks[nodes[i]] = i + 1
	}
	got := strings.Join(drawTree(nodes, tasks, func(n *testbed.Node) string { return strconv.Itoa(tasks[n]) }), "\n")
	want := `   site x  10 ─┬─ cluster a   6 ─┬─ xa1  1
               │                 ├─ xa2  2
               │                 └─ xa3  3
               └─ cluster b   4 ─── xb1  4
   site y   5 ─── cluster a   5 ─── ya1  5`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
