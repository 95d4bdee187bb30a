package testbed

import (
	"os/exec"
	"runtime"
)

// forker starts processes that die with this one. The kernel kills a child when
// the thread that forked it ends, so one thread forks them all and lasts until close.
type forker chan func()

func newForker() forker {
	f := make(forker)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for fork := range f {
			fork()
		}
	}()
	return f
}

// start gives cmd a process group of its own if apart, out of reach of the terminal's Ctrl-C.
func (f forker) start(cmd *exec.Cmd, apart bool) error {
	tether(cmd, apart)
	started := make(chan error)
	f <- func() { started <- cmd.Start() }
	return <-started
}

func (f forker) close() { close(f) }
