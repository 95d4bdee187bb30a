//go:build linux || darwin

package sensor

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadClock returns the CPU time of the calling thread.
func threadClock() time.Duration {
	var t unix.Timespec
	// It fails only for an unknown clock or a bad pointer.
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}
