package node

import (
	"context"
	"net/http"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

// safetyWait is how long a submitter waits for keepers.
const safetyWait = 2 * time.Second

// safety waits briefly for a job to be safe, or for it to be clear that it cannot be.
func (n *node) safety(r *http.Request) (api.Safety, error) {
	s, err := n.find(r)
	switch {
	case err != nil:
		return api.Safety{}, err
	case n.network == nil:
		return api.Safety{Reason: "this node is in no grid, so there is no other member to keep a copy"}, nil
	case s.Held:
		return api.Safety{Reason: "it is held by --after, and is copied only once the jobs before it have succeeded"}, nil
	}
	if err := n.awaitKeepers(r.Context(), s.ID); err != nil {
		return api.Safety{}, err
	}
	var copying, safe bool
	err = n.do(r.Context(), func() {
		now, _ := n.core.Safety(s.ID)
		copying, safe = now.Copying, now.Safe
	})
	if err == nil && !safe {
		s, err = n.settled(r.Context(), s.ID)
	}
	if err != nil || safe || s.Safe {
		return api.Safety{Safe: true}, err
	}
	reason, err := n.whyUnsafe(s, copying)
	return api.Safety{Reason: reason}, err
}

func (n *node) whyUnsafe(s *ledger.Summary, copying bool) (string, error) {
	if !copying {
		return "there is no other member that is up and has room for a copy", nil
	}
	if len(s.Keepers) == 0 {
		return "the node is still looking for other members", nil
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil || len(m.Inputs.Parts) == 0 {
		return "its keepers have yet to answer", err
	}
	return "its inputs are still copying to its keepers", nil
}

func (n *node) awaitKeepers(ctx context.Context, id job.ID) error {
	decided := make(chan struct{})
	if err := n.do(ctx, func() { n.unsafe[decided] = id; n.reportSafety() }); err != nil {
		return err
	}
	select {
	case <-decided:
		return nil
	case <-ctx.Done():
	case <-time.After(safetyWait):
	}
	return n.do(n.ctx, func() { delete(n.unsafe, decided) })
}

// reportSafety wakes those who wait for keepers. It runs on the control loop.
func (n *node) reportSafety() {
	for decided, id := range n.unsafe {
		if now, _ := n.core.Safety(id); now.Copying {
			n.ledger.Hurry() // nothing goes to a keeper before it is on disk here
		} else {
			close(decided)
			delete(n.unsafe, decided)
		}
	}
}
