package testbed

import (
	"os/exec"
	"syscall"
)

var errUnsupported error

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// tether uses SIGKILL, which alone ends a frozen process. A process apart has its own session:
// where the kernel shares the processor by session, all nodes together would weigh as much as one cell.
func tether(cmd *exec.Cmd, apart bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: apart}
}

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func signalGroup(group int, s syscall.Signal) error { return syscall.Kill(-group, s) }
