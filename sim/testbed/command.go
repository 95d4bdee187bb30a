package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/grovegrid/grove/node/config"
)

// Env returns the environment in which `grove` is the testbed's program and talks to this node.
func (n *Node) Env() []string {
	path := filepath.Dir(n.bed.Binary())
	if rest := os.Getenv("PATH"); rest != "" {
		path += string(os.PathListSeparator) + rest
	}
	return append(os.Environ(), config.HomeVariable+"="+n.Home.Dir, "PATH="+path)
}

// Run runs a command on this process's standard streams, in the first node's Env.
// It returns the status as a shell would. One command may run at a time.
//
// At a terminal the command shares this process's group, so that it can use the
// terminal. Elsewhere it has its own, and all that it leaves there is killed.
func (b *Bed) Run(ctx context.Context, argv []string) (status int, err error) {
	program := argv[0]
	if program == filepath.Base(b.Binary()) {
		program = b.Binary()
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.Nodes[0].Env(), os.Stdin, os.Stdout, os.Stderr
	apart := !hasTerminal()
	cmd.WaitDelay = stopTimeout
	cmd.Cancel = func() error {
		if apart {
			return signalGroup(cmd.Process.Pid, syscall.SIGTERM)
		}
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	if err := b.forker.start(cmd, apart); err != nil {
		return 0, err
	}
	if apart {
		b.janitor.watch(cmd.Process.Pid)
	} else {
		b.janitor.watch(0)
	}
	err = cmd.Wait()
	if apart {
		_ = signalGroup(cmd.Process.Pid, syscall.SIGKILL) // usually nothing is left
		b.janitor.watch(0)
	}
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case cmd.ProcessState == nil:
		return 0, err
	}
	if ending, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ending.Signaled() {
		return 128 + int(ending.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}

// SystemPath returns a PATH that prefers the system's programs, which the tasks
// of any node may read, to the user's own.
func SystemPath() string {
	path := "/usr/bin:/bin"
	if rest := os.Getenv("PATH"); rest != "" {
		path += ":" + rest
	}
	return path
}
