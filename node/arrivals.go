package node

import (
	"context"
	"sync"

	"github.com/grovegrid/grove/node/job"
)

// arrivals are the fetches of results' outputs that are under way. One that outlasted
// the removal of its job would leave files that nothing names.
type arrivals struct {
	mu   sync.Mutex
	jobs map[job.ID]*arriving
}

type arriving struct {
	ctx     context.Context
	cancel  context.CancelFunc
	fetches int
	ended   chan struct{}
}

// begin returns the context of a new fetch, which must call end.
func (a *arrivals) begin(life context.Context, id job.ID) (ctx context.Context, end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	j := a.jobs[id]
	if j == nil {
		j = &arriving{ended: make(chan struct{})}
		j.ctx, j.cancel = context.WithCancel(life)
		a.jobs[id] = j
	}
	j.fetches++
	return j.ctx, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if j.fetches--; j.fetches == 0 {
			delete(a.jobs, id)
			close(j.ended)
			j.cancel()
		}
	}
}

// stop cancels a job's fetches, and waits until they have ended.
func (a *arrivals) stop(id job.ID) {
	a.mu.Lock()
	j := a.jobs[id]
	a.mu.Unlock()
	if j != nil {
		j.cancel()
		<-j.ended
	}
}
