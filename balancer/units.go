package balancer

import "time"

// Speed is how fast one slot computes. The reference machine has speed 1.
type Speed float64

// Work is computation, measured as the time it takes at speed 1.
type Work time.Duration

// Bytes is a size of data.
type Bytes int64

// At returns how long w takes at speed s.
func (w Work) At(s Speed) time.Duration { return time.Duration(float64(w) / float64(s)) }

// In returns the work done in d at speed s.
func (s Speed) In(d time.Duration) Work { return Work(float64(d) * float64(s)) }
