//go:build unix

package console

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// inForeground is false for a shell's background job, whose bar would overwrite the prompt.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err != nil || group == own
}

func awaitBrokenPipe(pipe *os.File) bool {
	fds := []unix.PollFd{{Fd: int32(pipe.Fd())}} // errors are reported without being asked for
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return err == nil && fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
