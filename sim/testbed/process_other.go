//go:build !linux

package testbed

import (
	"errors"
	"os/exec"
	"syscall"
)

var errUnsupported = errors.New("a testbed needs Linux; `grove sim` runs a scenario anywhere")

const freezeSignal, thawSignal = syscall.Signal(0), syscall.Signal(0)

func tether(*exec.Cmd, bool) {}

func detach(*exec.Cmd) {}

func signalGroup(int, syscall.Signal) error { return errUnsupported }
