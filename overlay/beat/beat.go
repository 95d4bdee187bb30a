// Package beat lets the periodic chores of a process share their wake-ups, which cost
// an idle node far more than the chores do. It imports nothing of Grove.
package beat

import "time"

var origin = time.Now()

// After is time.After, except that a wait of whole seconds ends with the nearest second of the
// process's life. So a chore that takes under half a second keeps its period exactly.
func After(d time.Duration) <-chan time.Time { return time.After(wait(time.Since(origin), d)) }

func wait(now, d time.Duration) time.Duration {
	if d < time.Second || d%time.Second != 0 {
		return d
	}
	return (now + d).Round(time.Second) - now
}
