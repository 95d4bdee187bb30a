//go:build unix

package runner

import "syscall"

// apart keeps the terminal's signals from a host. It stays in the node's session,
// so that the system hangs up on it if the node dies while it is stopped.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func tie(int) error { return nil }
