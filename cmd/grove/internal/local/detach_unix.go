//go:build unix

package local

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// detach keeps the terminal's signals from the node, and the descriptors that this
// process inherited too: a pipe or a lock would stay open as long as the node ran.
func detach(node *exec.Cmd) {
	node.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
