package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

// chain is the node's jobs that wait for others. Only a holder of node.editing touches it.
type chain struct {
	held map[job.ID][]job.ID // with the jobs that each comes after
	wake chan struct{}
}

func (c *chain) add(id job.ID, after []job.ID) {
	c.held[id] = after
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// waiter returns a held job that comes after the given one, however far down the chain.
func (n *node) waiter(id job.ID) (job.ID, bool) {
	for _, later := range slices.Sorted(maps.Keys(n.chain.held)) {
		if earlier, err := n.ancestors(n.chain.held[later]); err == nil && !slices.Contains(earlier, id) {
			continue
		}
		if s, err := n.ledger.Summary(later); err == nil && !s.Done { // it may just have been cancelled
			return later, true
		}
	}
	return "", false
}

// resolveAfter replaces names with IDs, and holds the job if it comes after any.
func (n *node) resolveAfter(m *job.Manifest) error {
	var ids []job.ID
	for _, ref := range m.After {
		s, err := n.ledger.Find(string(ref), m.Caller)
		if err != nil {
			return fmt.Errorf("--after: %w", err)
		}
		if !slices.Contains(ids, s.ID) {
			ids = append(ids, s.ID)
		}
	}
	m.After, m.Held = ids, len(ids) > 0
	return nil
}

// standing is how far the jobs have come that another comes after.
type standing struct {
	unfinished bool
	// If obstacle is not empty, it says why culprit will not succeed.
	obstacle string
	culprit  job.ID
	removed  bool
}

func (n *node) standingOf(after []job.ID) (st standing, err error) {
	for _, id := range after {
		s, err := n.ledger.Summary(id)
		_, st.removed = errors.AsType[*ledger.UnknownJobError](err)
		switch {
		case st.removed:
			st.obstacle = "was removed"
		case err != nil:
			return st, err
		case !s.Done:
			st.unfinished = true
		case s.Recorded() < s.Total:
			st.obstacle = "was cancelled"
		case s.Failed > 0:
			st.obstacle = "failed"
		}
		if st.obstacle != "" {
			st.obstacle, st.culprit = fmt.Sprintf("it comes after job %s, which %s", id, st.obstacle), id
			break
		}
	}
	return st, nil
}

// mayWait refuses to hold a job again that would be cancelled at once.
func (n *node) mayWait(id job.ID, after []job.ID) error {
	st, err := n.standingOf(after)
	switch {
	case err != nil || st.obstacle == "":
		return err
	case st.removed:
		return api.Errorf(api.Invalid, "job %s cannot wait again: %s; submit it anew", id, st.obstacle)
	}
	return api.Errorf(api.Invalid, "job %s cannot wait again: %s; run `grove retry %s` first", id, st.obstacle, st.culprit)
}

// reasonOf says what a job waits for, or why the node cancelled it.
func reasonOf(s *ledger.Summary) string {
	if s.Done || !s.Held {
		return s.Reason
	}
	ids := make([]string, len(s.After))
	for k, id := range s.After {
		ids[k] = string(id)
	}
	return "it waits for job " + strings.Join(ids, " and job ") + " to succeed"
}

// followChain releases or cancels held jobs as the ones before them end.
func (n *node) followChain() {
	for {
		ended := n.ledger.Ended()
		n.editing.Lock()
		waiting := slices.Sorted(maps.Keys(n.chain.held))
		n.editing.Unlock()
		for _, id := range waiting {
			if err := n.advance(n.ctx, id); err != nil && n.ctx.Err() == nil {
				n.Log.Error("cannot see to a job that comes after others", "job", id, "error", err)
			}
		}
		select {
		case <-ended:
		case <-n.chain.wake:
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *node) advance(ctx context.Context, id job.ID) error {
	n.editing.Lock()
	defer n.editing.Unlock()
	s, err := n.ledger.Summary(id)
	if _, removed := errors.AsType[*ledger.UnknownJobError](err); removed || (err == nil && (s.Done || !s.Held)) {
		delete(n.chain.held, id)
		return nil
	}
	if err != nil {
		return err
	}
	st, err := n.standingOf(s.After)
	if err != nil || (st.obstacle == "" && st.unfinished) {
		return err
	}
	if st.obstacle == "" {
		m, err := n.nextRevision(id, func(m *job.Manifest) error { return n.inherit(ctx, m) })
		if err == nil {
			delete(n.chain.held, id)
			return errors.Join(n.do(ctx, func() { n.step(core.Revise{Manifest: m}) }), n.ledger.Sync(ctx))
		}
		if ctx.Err() != nil {
			return err
		}
		st.obstacle = "it cannot have the files of the jobs that it comes after: " + err.Error()
	}
	// The ledger goes on trying a write that failed, so the job is cancelled in any case.
	return errors.Join(n.ledger.Explain(ctx, id, st.obstacle), n.halt(ctx, id))
}

// nextRevision returns a job's manifest as edit leaves it, signed.
func (n *node) nextRevision(id job.ID, edit func(*job.Manifest) error) (*job.Manifest, error) {
	m, err := n.ledger.Manifest(id)
	if err != nil {
		return nil, err
	}
	if err := edit(m); err != nil {
		return nil, err
	}
	m.Revision, m.Proof = m.Revision+1, nil
	return m, n.sign(m)
}
