package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/testbed"
)

// sieve prints how many primes lie among the size numbers that start at from. It
// is in awk because another node's tasks may read only the system's programs.
const sieve = `BEGIN {
	from = ARGV[1] + 0; to = from + ARGV[2]
	if (from < 2) from = 2
	for (d = 2; d * d < to; d += 1 + (d > 2)) {
		m = from + (d - from % d) % d
		for (m = m < d * d ? d * d : m; m < to; m += d)
			if (!((m - from) in struck)) { struck[m - from]; composites++ }
	}
	print to - from - composites
}`

// A count is a limit, and the known number of primes below it.
type count struct{ limit, primes int }

var (
	smallCount  = count{1_000_000, 78_498}
	largeCounts = []count{
		{2_000_000, 148_933}, {5_000_000, 348_513}, {10_000_000, 664_579}, {20_000_000, 1_270_607},
		{50_000_000, 3_001_134}, {100_000_000, 5_761_455}, {200_000_000, 11_078_937},
	}
)

// largeCount picks the job that keeps this machine's cores busy for a few
// seconds, given the processor time that smallCount took.
func largeCount(small time.Duration, cores int) count {
	const budget = 5 * time.Second
	picked := largeCounts[0]
	for _, c := range largeCounts {
		if small*time.Duration(c.limit/smallCount.limit) <= budget*time.Duration(cores) {
			picked = c
		}
	}
	return picked
}

// spec splits the count among tasks, whose number divides its limit.
func (c count) spec(awk string, tasks int) *job.Spec {
	size := c.limit / tasks
	return &job.Spec{
		Name: "primes", Program: awk, Args: []string{"awk", sieve, "{}", strconv.Itoa(size)}, Path: testbed.SystemPath(),
		Axes: []job.Axis{{Step: int64(size), Count: uint32(tasks)}},
	}
}

func findAwk() (string, error) {
	for _, dir := range filepath.SplitList(testbed.SystemPath()) {
		path := filepath.Join(dir, "awk")
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the demo's tasks need awk, which is not in %s: install it", testbed.SystemPath())
}
