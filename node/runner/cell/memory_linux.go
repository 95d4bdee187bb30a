package cell

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A task's memory is watched, because a cgroup needs root or delegation, and a
// limit on address space breaks every runtime that reserves more than it uses.
const (
	// fillRate is about how many bytes a second a few cores can touch for the first time.
	fillRate                 = 8 << 30
	minWeighGap, maxWeighGap = 5 * time.Millisecond, 250 * time.Millisecond
	// weighShare keeps the weighing to about this part of one core.
	weighShare = 20
)

// timeToFill returns how long a task can be left alone with that much to spare.
func timeToFill(room int64) time.Duration {
	return max(time.Duration(min(float64(room)/fillRate, maxWeighGap.Seconds())*float64(time.Second)), minWeighGap)
}

// weigh reports whether the task is within its limit, and when to look again.
func (s *server) weigh(limit int64) (next time.Time, within bool) {
	began := time.Now()
	var held int64
	aside(func() {
		processes := descendants([]int{os.Getpid()})
		// Counting each page once walks the page tables, so it waits until it matters.
		if held = s.memoryOf(processes, false); held > limit {
			held = s.memoryOf(processes, true)
		}
	})
	// The bound is for a weighing that was slow because the machine is busy.
	rest := min(weighShare*time.Since(began), 4*maxWeighGap)
	return time.Now().Add(max(timeToFill(limit-held), rest)), held <= limit
}

// memoryOf returns what only ending the task would free: its anonymous, shared
// and swapped memory, but no cached file. Unless exact, a page counts once for
// each process that maps it.
func (s *server) memoryOf(processes []process, exact bool) int64 {
	var private, shared int64
	for _, p := range processes {
		dir := "/proc/" + strconv.Itoa(p.pid)
		if exact {
			// A process can keep this file to itself, and is then counted in full.
			if maps, err := os.ReadFile(dir + "/smaps_rollup"); err == nil {
				private += counter(maps, "Pss_Anon:") + counter(maps, "SwapPss:")
				shared += counter(maps, "Pss_Shmem:")
				continue
			}
		}
		status, _ := os.ReadFile(dir + "/status")
		private += counter(status, "RssAnon:") + counter(status, "VmSwap:")
		shared += counter(status, "RssShmem:")
	}
	var files unix.Statfs_t
	if s.Mode == Namespaced {
		_ = unix.Statfs("/dev/shm", &files)
	}
	return private<<10 + max(shared<<10, int64(files.Blocks-files.Bfree)*int64(files.Bsize)) //nolint:unconvert // its type varies
}
