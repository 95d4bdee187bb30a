//go:build !linux && !darwin

package sensor

import "time"

var loaded = time.Now()

// threadClock stands in for the thread's CPU time where that is too coarse or absent.
func threadClock() time.Duration { return time.Since(loaded) }
