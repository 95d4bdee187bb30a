package core

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// While tasks wait, the search for slots is renewed after a pause that grows from
// firstRenewal to lastRenewal. That makes up for advice that came to nothing.
const (
	firstRenewal = 250 * time.Millisecond
	lastRenewal  = 8 * time.Second
)

// backoff paces a search that takes time. Its zero value is due at once.
type backoff struct {
	due, pause time.Duration
	busy       bool
}

// start reports whether a search should begin now. If so, finish must follow.
func (b *backoff) start(now time.Duration) bool {
	if b.busy || now < b.due {
		return false
	}
	b.busy = true
	return true
}

func (b *backoff) finish(now time.Duration) {
	b.pause = min(max(2*b.pause, firstRenewal), lastRenewal)
	b.busy, b.due = false, now+b.pause
}

// hurry makes the pauses short again.
func (b *backoff) hurry(now time.Duration) { b.due, b.pause = min(b.due, now+firstRenewal), 0 }

func (b *backoff) next() time.Duration {
	if b.busy {
		return overlay.Never
	}
	return b.due
}
