package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

// chain is the node's jobs that wait for others.
type chain struct {
	// Only a holder of node.editing touches these two.
	held      map[job.ID][]job.ID        // with the jobs that each comes after
	followers map[job.ID]map[job.ID]bool // the other way round

	mu      sync.Mutex
	changed []job.ID // were held, ended or were removed since the last look
	wake    chan struct{}
}

func newChain() chain {
	return chain{held: map[job.ID][]job.ID{}, followers: map[job.ID]map[job.ID]bool{}, wake: make(chan struct{}, 1)}
}

func (c *chain) add(id job.ID, after []job.ID) {
	c.held[id] = after
	for _, earlier := range after {
		if c.followers[earlier] == nil {
			c.followers[earlier] = map[job.ID]bool{}
		}
		c.followers[earlier][id] = true
	}
	c.note(id)
}

func (c *chain) drop(id job.ID) {
	for _, earlier := range c.held[id] {
		if delete(c.followers[earlier], id); len(c.followers[earlier]) == 0 {
			delete(c.followers, earlier)
		}
	}
	delete(c.held, id)
}

// note has some jobs looked at, and those that come straight after them.
func (c *chain) note(jobs ...job.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed = append(c.changed, jobs...)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// due returns the held jobs that were noted, or come after one that was.
func (c *chain) due() (jobs []job.ID) {
	c.mu.Lock()
	changed := c.changed
	c.changed = nil
	c.mu.Unlock()
	for _, id := range changed {
		if jobs = slices.AppendSeq(jobs, maps.Keys(c.followers[id])); c.held[id] != nil {
			jobs = append(jobs, id)
		}
	}
	return jobs
}

// waiter returns a held job that is near enough down the chain from the given one to get its files.
func (n *node) waiter(id job.ID) (job.ID, bool) {
	if len(n.chain.held) == 0 {
		return "", false
	}
	reach := map[job.ID]int{id: maxAncestors + 1} // how many more steps the files can go
	for _, e := range n.ledger.Entries() {        // a job is younger than those that it comes after
		for _, earlier := range e.After {
			if reach[earlier] == 0 {
				continue
			}
			if n.chain.held[e.ID] != nil && !e.Done { // it may just have been cancelled
				return e.ID, true
			}
			reach[e.ID] = max(reach[e.ID], reach[earlier]-1)
		}
	}
	return "", false
}

// resolveAfter replaces names with IDs, and holds the job if it comes after any.
func (n *node) resolveAfter(m *job.Manifest) error {
	var ids []job.ID
	for _, ref := range m.After {
		id, err := n.ledger.Find(string(ref), m.Caller)
		if err != nil {
			return fmt.Errorf("--after: %w", err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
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
	var failed []job.ID // are tried again with the next
	for {
		select {
		case <-n.chain.wake:
		case <-n.ctx.Done():
			return
		}
		n.editing.Lock()
		due := append(n.chain.due(), failed...)
		n.editing.Unlock()
		serial := func(id job.ID) uint64 { return cmp.Or(n.ledger.Entry(id), new(ledger.Entry)).Serial }
		slices.SortFunc(due, func(a, b job.ID) int { return cmp.Compare(serial(a), serial(b)) })
		for due, failed = slices.Compact(due), nil; len(due) > 0 && n.ctx.Err() == nil; {
			due = n.advanceSome(due, func(id job.ID, err error) {
				if failed = append(failed, id); n.ctx.Err() == nil {
					n.Log.Error("cannot see to a job that comes after others", "job", id, "error", err)
				}
			})
		}
	}
}

// advanceSome sees to as many jobs as it can without keeping commands waiting, all in one commit. It returns the rest.
func (n *node) advanceSome(jobs []job.ID, failed func(job.ID, error)) []job.ID {
	const turn = 50 * time.Millisecond
	n.editing.Lock()
	defer n.editing.Unlock()
	wrote := false
	for began := time.Now(); len(jobs) > 0 && time.Since(began) < turn; jobs = jobs[1:] {
		moved, err := n.advance(n.ctx, jobs[0])
		if wrote = wrote || moved; err != nil {
			failed(jobs[0], err)
		}
	}
	if wrote {
		_ = n.ledger.Sync(n.ctx) // the ledger reports a write that failed, and goes on trying it
	}
	return jobs
}

// advance releases or cancels a held job if it is time to, and says if it did.
func (n *node) advance(ctx context.Context, id job.ID) (bool, error) {
	e := n.ledger.Entry(id)
	if e == nil || e.Done || !e.Held || n.chain.held[id] == nil {
		n.chain.drop(id)
		return false, nil
	}
	st, err := n.standingOf(e.After)
	if err != nil || (st.obstacle == "" && st.unfinished) {
		return false, err
	}
	if st.obstacle == "" {
		m, err := n.nextRevision(id, func(m *job.Manifest) error { return n.inherit(ctx, m) })
		if err == nil {
			n.chain.drop(id)
			return true, n.do(ctx, func() { n.step(core.Revise{Manifest: m}) })
		}
		if ctx.Err() != nil {
			return false, err
		}
		st.obstacle = "it cannot have the files of the jobs that it comes after: " + err.Error()
	}
	n.ledger.Explain(id, st.obstacle)
	return true, n.halt(ctx, id)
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
