package main

import (
	"os"
	"syscall"
)

// endedPeak is peakRSS for a process that has ended. It is at least what this one had when it started that.
func endedPeak(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss << 10 }
