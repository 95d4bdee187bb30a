package cell

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The runtime's monitor naps for 20 µs at a time whenever a thread makes system calls, which
// costs a cell as much as its tasks' pipes. With lax timers, it wakes once in a millisecond.
const (
	laxSlack   = time.Millisecond
	usualSlack = 50 * time.Microsecond // the kernel's
)

// WithLaxTimers calls start, which starts a cell from this thread. The goroutine must be locked to it.
func WithLaxTimers(start func() error) error {
	_ = setSlack(laxSlack) // the cell works without it
	defer func() { _ = setSlack(0) }()
	return start()
}

// setSlack takes 0 for the thread's first value.
func setSlack(slack time.Duration) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

// quieten gives the calling thread, and so its tasks, the usual timers. It also takes away the
// runtime's handler of SIGCHLD, which would run for each task and do nothing.
func quieten() error {
	const setSize = 8
	var byDefault [4]uint64 // the kernel's struct sigaction, with SIG_DFL
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&byDefault)), 0, setSize, 0, 0); errno != 0 {
		return errno
	}
	return setSlack(usualSlack)
}
