package node

import (
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/timeline"
)

// timelineBudget is how long one request may read results for.
const timelineBudget = 250 * time.Millisecond

// timelines keeps those of the jobs that were last asked about, so that each result is read once.
type timelines struct {
	jobs *lru.Cache[job.ID, *jobTimeline]
}

type jobTimeline struct {
	sync.Mutex
	sum  *timeline.Timeline // nil before the first page
	next ledger.Query
}

func newTimelines() timelines {
	jobs, _ := lru.New[job.ID, *jobTimeline](8) // it fails only on a size that is not positive
	return timelines{jobs}
}

func (n *node) timeline(r *http.Request) (api.Timeline, error) {
	s, err := n.find(r)
	if err != nil {
		return api.Timeline{}, err
	}
	t, ok := n.timelines.jobs.Get(s.ID)
	if !ok {
		t = new(jobTimeline)
		n.timelines.jobs.Add(s.ID, t)
	}
	view, err := t.read(n.ledger, s)
	if err != nil || s.Done {
		return view, err
	}
	err = n.do(r.Context(), func() {
		running := n.core.Running(s.ID)
		for _, task := range running[:min(len(running), timeline.MaxListed)] {
			view.Running = append(view.Running, api.RunningTask{Index: task.Index, Node: task.Node})
		}
	})
	return view, err
}

// read adds the results that have arrived since the last time, as far as the budget goes.
func (t *jobTimeline) read(l *ledger.Ledger, s *ledger.Summary) (api.Timeline, error) {
	t.Lock()
	defer t.Unlock()
	for began := time.Now(); ; {
		if t.sum == nil {
			t.sum, t.next = timeline.New(s.Submitted), ledger.Query{Form: ledger.Outlined}
		}
		page, err := l.Read(s.ID, t.next)
		if err != nil {
			return api.Timeline{}, err
		}
		by := time.Now()
		if page.Summary.Done && !page.Summary.Finished.IsZero() {
			by = page.Summary.Finished
		}
		for k := range page.Results {
			t.sum.Add(&page.Results[k], by)
		}
		t.next = page.Next
		unread := page.Summary.Recorded() - t.sum.Results()
		if unread != 0 && !page.More && time.Since(began) <= timelineBudget {
			t.sum = nil // a retry, or another copy's success, has removed results that were counted
			continue
		}
		if !page.More || time.Since(began) > timelineBudget {
			view := t.sum.View()
			if page.More || unread != 0 {
				view.Unread = max(unread, 1)
			}
			return view, nil
		}
	}
}
