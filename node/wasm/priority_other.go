//go:build unix && !linux

package wasm

import "golang.org/x/sys/unix"

func takeIdlePriority() error { return unix.Setpriority(unix.PRIO_PROCESS, 0, 20) }
