package cell

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// becomeHost replaces a confined cell with a host, all of whose threads then
// have the confinement of the calling one. It returns only an error.
func becomeHost() error {
	err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
	for fd := 0; fd < 2 && err == nil; fd++ {
		err = unix.Dup3(socketFD, fd, 0)
	}
	if err == nil {
		err = syscall.Exec("/proc/self/exe", []string{HostName}, HostEnvironment())
	}
	return fmt.Errorf("run Grove's own executable, which on a node that is root must be open to all users: %w", err)
}

// allowExecutable lets the cell run its own file, wherever that is now.
func (r *ruleset) allowExecutable() error {
	fd, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return r.allowOpened(fd, "the executable", accessRead)
}
