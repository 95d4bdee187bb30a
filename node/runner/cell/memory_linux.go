package cell

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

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
	inFiles := int64(files.Blocks-files.Bfree) * int64(files.Bsize) //nolint:unconvert // its type varies
	for _, size := range nameless(processes, true) {
		inFiles += size
	}
	return private<<10 + max(shared<<10, inFiles)
}
