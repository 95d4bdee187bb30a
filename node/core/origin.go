package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxLosses is how many nodes may vanish under one task before it fails: it
	// may be what kills them.
	maxLosses = 5
	// maxVolunteerLosses is the same for a job open to volunteers, who come and go.
	maxVolunteerLosses = 100
	// maxTrySkip keeps a false number from exhausting a task's tries.
	maxTrySkip = 1 << 10
	// resumeTime is how long a restarted origin waits to hear what its holders have.
	resumeTime = 3 * time.Second
)

// coordinator decides which result of each task counts, and has it recorded.
type coordinator struct {
	h       *holding
	state   State
	changed bool   // state must be written
	failed  []Task // with their last try
	// awaited are holders from before a restart that have not answered yet.
	awaited []overlay.ID
	// fetching are the batches that wait for their blobs.
	fetching  []job.BatchID
	decisions []Decision
	profile   *profile.Profile
	stranded
	gangs
	poll
}

func (n *Node) submit(m *job.Manifest) {
	if n.jobs[m.ID] != nil {
		return
	}
	n.write(PutJob{m})
	c := n.coordinate(&Stored{Manifest: m, State: State{Generation: 1}})
	c.h.enqueue(c.h.tasks)
}

// coordinate takes charge of a stored job's unfinished tasks, in a new epoch.
// The caller queues them.
func (n *Node) coordinate(s *Stored) *coordinator {
	j := n.newJob(s.Manifest.ID, n.cfg.Self)
	j.manifest = s.Manifest
	n.foresee(j)
	for _, t := range s.Tries {
		j.setTries(t)
	}
	c := &coordinator{h: n.newHolding(j, n.cfg.Self), state: s.State, changed: true, failed: s.Failed}
	c.state.Epoch++
	j.ledger, j.term = c, job.Term{Generation: c.state.Generation, Epoch: c.state.Epoch, Coordinator: n.cfg.Self.ID}
	c.h.sublets = true
	c.h.tasks = job.Span(1, job.Index(s.Manifest.Total())).Without(s.Succeeded).Without(taskSet(s.Failed))
	c.h.touch()
	return c
}

func taskSet(tasks []Task) job.Set {
	var set job.Set
	for _, t := range slices.SortedFunc(slices.Values(tasks), func(a, b Task) int { return cmp.Compare(a.Index, b.Index) }) {
		set.Insert(t.Index)
	}
	return set
}

// resume picks up after a restart. Leases are not stored: the holders know them.
func (n *Node) resume(mem Memory) {
	for _, s := range mem.Jobs {
		c := n.coordinate(s)
		if len(s.State.Holders) == 0 {
			c.h.enqueue(c.h.tasks)
			continue
		}
		c.h.suspend(c.h.tasks, n.now+resumeTime)
		for _, holder := range s.State.Holders {
			c.h.admit(holder)
			c.awaited = append(c.awaited, holder.ID)
			n.send(holder, &Receipt{Job: s.Manifest.ID, Poll: true})
		}
	}
	for _, p := range mem.Parcels {
		j := n.jobs[p.Batch.Job]
		if j == nil {
			j = n.newJob(p.Batch.Job, p.Origin)
			n.newHolding(j, p.Origin).accountBy(n.now)
		}
		for _, r := range p.Batch.Results {
			j.term.Generation = max(j.term.Generation, r.Attempt.Generation)
		}
		j.holdings[0].parcels = append(j.holdings[0].parcels, parcel{batch: p.Batch})
	}
}

// heardFrom ends the wait after a restart once every holder has answered or is gone.
func (c *coordinator) heardFrom(holder overlay.ID) {
	i := slices.Index(c.awaited, holder)
	if i < 0 {
		return
	}
	if c.awaited = slices.Delete(c.awaited, i, i+1); len(c.awaited) > 0 {
		return
	}
	h := c.h
	for i := range h.limbo {
		if t := &h.limbo[i]; t.until != overlay.Never {
			// Long enough for results that did not fit in the first accounts.
			t.until = min(t.until, h.n.now+2*accountLinger)
			h.checkDue = min(h.checkDue, t.until)
		}
	}
	h.touch()
}

func (n *Node) cancel(id job.ID) {
	if j := n.jobs[id]; j != nil && j.ledger != nil {
		j.ledger.state.Cancelled = true
		j.ledger.finish()
	}
}

func (n *Node) revise(m *job.Manifest) {
	if h := n.coordinated(m.ID); h != nil && m.Revision > h.job.manifest.Revision {
		if h.inQueue != nil {
			h.inQueue.remove(h)
		}
		h.job.revise(m)
		n.write(PutJob{m})
		h.job.ledger.dismiss()
		h.waiting, n.restocked = n.now, true
		h.relist()
		h.touch()
	}
}

func (n *Node) retry(e Retry) {
	var c *coordinator
	switch j := n.jobs[e.Job]; {
	case j != nil && j.ledger != nil:
		c = j.ledger
	case j == nil && e.Stored != nil:
		c = n.coordinate(e.Stored)
		c.h.enqueue(c.h.tasks)
	default:
		return
	}
	if e.Manifest != nil {
		n.revise(e.Manifest)
	}
	j := c.h.job
	c.state.Generation++
	c.state.Cancelled, c.state.Done, c.changed = false, false, true
	j.term.Generation, j.barred, j.conducts, c.verdict, c.rounds = c.state.Generation, nil, nil, nil, 0
	tries := make([]Tries, len(c.failed))
	for i, t := range c.failed {
		tries[i] = Tries{Index: t.Index, Next: t.Try + 1}
		j.setTries(tries[i])
	}
	reopened := taskSet(c.failed)
	c.failed = nil
	n.write(Reopen{j.id, reopened})
	n.write(PutTries{j.id, tries})
	c.h.tasks.Add(reopened)
	c.h.enqueue(reopened)
}

// takeBatch records those of a batch's results that are believed, once their blobs
// are here, then acknowledges it.
func (c *coordinator) takeBatch(from overlay.Contact, b *job.Batch, believed []job.Result) {
	h, n := c.h, c.h.n
	wanted := slices.DeleteFunc(slices.Clone(believed), func(r job.Result) bool { return !h.tasks.Has(r.Index) })
	missing := blobs(wanted)
	if len(missing) == 0 {
		c.record(wanted, b.Invitation)
		c.acknowledge(from, b)
		return
	}
	if slices.Contains(c.fetching, b.ID) {
		return
	}
	c.fetching = append(c.fetching, b.ID)
	h.suspend(indices(wanted), overlay.Never)
	n.fetch(Fetch{Job: h.job.manifest, From: overlay.Contact{ID: b.Author, Addrs: b.Addrs}, Blobs: missing}, func(e Fetched) { c.fetched(from, b, wanted, e.OK) })
}

func blobs(results []job.Result) []Blob {
	var list []Blob
	for i := range results {
		for _, o := range results[i].Outputs() {
			if b, ok := blobOf(o); ok {
				list = append(list, b)
			}
		}
	}
	return list
}

func blobOf(o *job.Output) (Blob, bool) {
	if o.Hash == nil {
		return Blob{}, false
	}
	return Blob{*o.Hash, balancer.Bytes(o.Size)}, true
}

func (c *coordinator) fetched(from overlay.Contact, b *job.Batch, wanted []job.Result, ok bool) {
	h, tasks := c.h, indices(wanted)
	if c.fetching = slices.DeleteFunc(c.fetching, func(id job.BatchID) bool { return id == b.ID }); h.dropped {
		return
	}
	h.limbo.remove(tasks)
	if !ok {
		// If its author is alive, the batch comes again with its next account.
		h.suspend(h.unheld(tasks), h.n.now+heartbeat+rehomeTime)
		return
	}
	c.record(wanted, b.Invitation)
	h.reclaim(tasks)
	c.acknowledge(from, b)
}

func (c *coordinator) acknowledge(to overlay.Contact, b *job.Batch) {
	n := c.h.n
	if last := len(n.heldBack) - 1; last >= 0 && n.heldBack[last].To.ID == to.ID && n.heldBack[last].mark == n.needed {
		if r, ok := n.heldBack[last].Message.(*Receipt); ok && r.Job == b.Job && r.Closed == 0 {
			r.Stored = append(r.Stored, b.ID)
			return
		}
	}
	n.sendDurably(to, &Receipt{Job: b.Job, Stored: []job.BatchID{b.ID}})
}

// record takes in attempts from a node of one invitation. The first success of a task is its result, and so
// is a failure of its present try once it has no retries left.
func (c *coordinator) record(results []job.Result, invitation string) {
	h, j := c.h, c.h.job
	if j.manifest.Ranks > 0 {
		c.recordRanks(results)
		return
	}
	var final []job.Result
	var tries []Tries
	var again job.Set
	for _, r := range results {
		if !h.tasks.Has(r.Index) || ((r.Outcome != job.Succeeded || j.manifest.Verified()) && r.Attempt.Try < j.try(r.Index)) {
			continue
		}
		t := j.tries[r.Index]
		t.Index, t.Next = r.Index, min(r.Attempt.Try, j.try(r.Index)+maxTrySkip)+1
		settled, retried := true, false
		if j.manifest.Verified() && r.Outcome.Answers() {
			r, settled = c.cast(invitation, r)
		}
		switch {
		case r.Outcome == job.NotStarted:
			c.strand(r)
			again.Insert(r.Index)
			continue
		case r.Outcome == job.Evicted:
			if retried = true; r.Files.Size > 0 && j.manifest.Checkpoint != "" {
				t.Checkpoint = &r.Files
			}
		case !settled:
			retried = true
		case r.Outcome != job.Succeeded:
			retried = t.count(r.Outcome, j.manifest)
		}
		if !retried {
			final = append(final, r)
			c.conclude(&r)
			continue
		}
		j.setTries(t)
		tries = append(tries, t)
		again.Insert(r.Index)
	}
	if len(tries) > 0 {
		h.n.write(PutTries{j.id, tries})
	}
	c.store(final)
	h.reclaim(again)
}

// conclude notes that r is its task's one result.
func (c *coordinator) conclude(r *job.Result) {
	c.h.tasks.Delete(r.Index)
	delete(c.h.job.tries, r.Index)
	c.closeBallot(r.Index)
	if r.Outcome != job.Succeeded {
		c.failed = append(c.failed, Task{r.Index, r.Attempt.Try})
	}
}

func (c *coordinator) concludeAll(results []job.Result) {
	for i := range results {
		c.conclude(&results[i])
	}
	c.store(results)
}

func (c *coordinator) store(final []job.Result) {
	if len(final) > 0 {
		c.h.n.write(PutResults{c.h.job.id, final})
		c.h.discharge(indices(final))
	}
}

func (c *coordinator) settle() time.Duration {
	settle := c.settleStranded
	if c.h.job.manifest.Ranks > 0 {
		settle = c.settleGangs
	}
	due := min(settle(), c.settlePoll())
	if c.h.tasks.Empty() {
		c.finish()
	} else if c.changed {
		c.changed, c.state.Holders = false, nil
		for _, t := range c.h.tenants {
			c.state.Holders = append(c.state.Holders, t.Contact)
		}
		c.h.n.write(PutState{c.h.job.id, c.state})
	}
	return due
}

func (c *coordinator) finish() {
	h := c.h
	c.state.Done, c.state.Holders = true, nil
	h.n.write(PutState{h.job.id, c.state})
	h.n.write(PutInsight{h.job.id, c.insight()})
	if !c.state.Cancelled && len(c.failed) == 0 {
		h.n.remember(h.job)
	}
	if h.job.manifest.Ranks > 0 {
		c.dismiss()
		h.n.enlist(c, false)
	}
	h.close(c.state.Generation)
	h.n.forget(h.job)
}
