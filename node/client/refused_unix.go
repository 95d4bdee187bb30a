//go:build unix

package client

import "syscall"

const errRefused = syscall.ECONNREFUSED
