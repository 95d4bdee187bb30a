package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
)

// Bar turns a job's progress into one line. The zero Bar is ready.
type Bar struct {
	progress api.Progress
	now      time.Time
	// The rate is measured from the first observation to the latest that had more tasks done.
	first, latest mark
}

type mark struct {
	at   time.Time
	done int
}

// Observe notes the job's progress at a time.
func (b *Bar) Observe(now time.Time, p api.Progress) {
	b.progress, b.now = p, now
	m := mark{now, p.Succeeded + p.Failed + p.Cancelled}
	switch {
	case b.first.at.IsZero() || m.done < b.latest.done:
		b.first, b.latest = m, m
	case m.done > b.latest.done:
		b.latest = m
	}
}

// remaining is the node's forecast if there is one. Else it follows from the rate,
// and is unknown until a task has ended, and again once it is overdue.
func (b *Bar) remaining() (time.Duration, bool) {
	if left := b.progress.RemainingSeconds; left > 0 {
		return time.Duration(math.Ceil(left)) * time.Second, true
	}
	done := b.latest.done - b.first.done
	if done == 0 {
		return 0, false
	}
	perTask := b.latest.at.Sub(b.first.at).Seconds() / float64(done)
	left := perTask*float64(b.progress.Total-b.latest.done) - b.now.Sub(b.latest.at).Seconds()
	const forever = 1e9 // seconds; more would overflow a Duration
	return time.Duration(min(left, forever)+1) * time.Second, left > 0
}

// Line returns the bar in at most width columns.
func (b *Bar) Line(width int) string {
	p := b.progress
	text := fmt.Sprintf("%s/%s done, %s running", show.Number(b.latest.done), show.Number(p.Total), show.Number(p.Running))
	if p.Failed > 0 {
		text += ", " + show.Number(p.Failed) + " failed"
	}
	if left, ok := b.remaining(); ok {
		text += ", " + left.String() + " left"
	}
	const cells = 24
	if len(text)+cells+3 <= width && p.Total > 0 {
		full := min(b.latest.done, p.Total) * cells / p.Total
		text = "[" + strings.Repeat("=", full) + strings.Repeat(" ", cells-full) + "] " + text
	}
	return text[:min(len(text), width)]
}
