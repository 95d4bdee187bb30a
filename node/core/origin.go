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
	h *holding
	*replica
	// awaited are the other copies, and polled the holders, that have yet to answer a new coordinator.
	awaited, polled []overlay.ID
	tenantsChanged  bool
	// fetching are the batches that wait for their blobs.
	fetching  []awaitedBatch
	decisions []Decision
	profile   *profile.Profile
	stranded
	gangs
	voting
}

type awaitedBatch struct {
	id    job.BatchID
	tasks job.Set
}

func (n *Node) submit(e Submit) {
	if n.replicas[e.Manifest.ID] != nil {
		return
	}
	n.write(PutJob{e.Manifest})
	r := n.newReplica(&Stored{Manifest: e.Manifest, State: State{Generation: 1}})
	if e.Attached {
		r.keepFrom = n.now + attachedTime
	}
	n.coordinate(r, nil).poll(nil)
}

// coordinate takes charge of a job's unfinished tasks, in a new epoch. They wait for poll.
func (n *Node) coordinate(r *replica, tries []Tries) *coordinator {
	j := n.jobs[r.manifest.ID]
	if j == nil {
		j = n.newJob(r.manifest.ID, n.cfg.Self)
	}
	j.revise(r.manifest)
	n.foresee(j)
	for _, t := range tries {
		j.setTries(t)
	}
	held := slices.Clone(j.holdings)
	c := &coordinator{h: n.newHolding(j, n.cfg.Self), replica: r}
	r.state.Epoch, r.changed = max(r.state.Epoch, j.term.Epoch)+1, true
	j.ledger, j.term, j.barred = c, r.term(), nil
	c.h.sublets = true
	c.h.tasks = job.Span(1, job.Index(r.manifest.Total())).Without(r.succeeded).Without(r.failedSet)
	wait := resumeTime
	if j.usesShares() {
		wait = leaseTime
	}
	c.h.suspend(c.h.tasks, n.now+wait)
	for _, h := range held {
		c.adopt(h)
	}
	j.origin = n.cfg.Self
	c.h.touch()
	return c
}

// poll asks the last coordinator's holders what they have, since leases are not
// stored. The tasks are queued once they, and the other copies, have answered.
func (c *coordinator) poll(holders []overlay.Contact) {
	if c.own() {
		for _, k := range c.others {
			c.awaited = append(c.awaited, k.ID)
		}
	}
	if c.await(holders); len(c.awaited)+len(c.polled) == 0 && (c.state.Epoch == 1 || !c.h.job.usesShares()) {
		c.h.limbo = nil
		c.h.reclaim(c.h.tasks)
	}
}

func (c *coordinator) await(holders []overlay.Contact) {
	for _, holder := range holders {
		if holder.ID != c.n.cfg.Self.ID && c.h.byID[holder.ID] == nil {
			c.h.admit(holder)
			c.polled = append(c.polled, holder.ID)
			c.n.send(holder, c.summons())
		}
	}
}

// summons has a holder answer to this node, now.
func (c *coordinator) summons() *Receipt {
	return &Receipt{Job: c.manifest.ID, Origin: c.n.cfg.Self, Term: c.h.job.term, Poll: true}
}

func taskSet(tasks []Task) job.Set {
	var set job.Set
	for _, t := range slices.SortedFunc(slices.Values(tasks), func(a, b Task) int { return cmp.Compare(a.Index, b.Index) }) {
		set.Insert(t.Index)
	}
	return set
}

// resume picks up after a restart. A keeper follows until it finds that nobody leads.
func (n *Node) resume(mem Memory) {
	n.resumeFarewells(mem.Farewells)
	for _, s := range mem.Jobs {
		if r := n.newReplica(s); r.own() && !s.State.Done {
			n.coordinate(r, s.Tries).poll(s.State.Holders)
		}
	}
	for _, p := range mem.Parcels {
		j := n.jobs[p.Batch.Job]
		if j == nil {
			j = n.newJob(p.Batch.Job, p.Origin)
			n.newHolding(j, p.Origin).accountBy(n.now)
		}
		j.addKeepers(p.Keepers...)
		for _, r := range p.Batch.Results {
			j.term.Generation = max(j.term.Generation, r.Attempt.Generation)
		}
		j.holdings[0].parcels = append(j.holdings[0].parcels, parcel{batch: p.Batch})
	}
}

// heardFrom ends the wait for a node in one of the lists. When no other is awaited,
// the tasks that nobody has claimed are queued.
func (c *coordinator) heardFrom(list *[]overlay.ID, node overlay.ID) {
	i := slices.Index(*list, node)
	if i < 0 {
		return
	}
	if *list = slices.Delete(*list, i, i+1); len(c.awaited)+len(c.polled) > 0 || c.h.job.usesShares() {
		return
	}
	h := c.h
	for i := range h.limbo {
		if t := &h.limbo[i]; t.until <= h.n.now+resumeTime {
			// Long enough for results that did not fit in the first accounts.
			t.until = min(t.until, h.n.now+2*accountLinger)
			h.checkDue = min(h.checkDue, t.until)
		}
	}
	h.touch()
}

func (n *Node) cancel(id job.ID) {
	r := n.replicas[id]
	if r == nil || r.state.Cancelled || r.state.Done {
		return
	}
	r.state.Cancelled, r.changed, r.owed = true, true, true
	r.touch()
	if h := n.coordinated(id); h != nil {
		h.job.ledger.finish()
	}
}

func (n *Node) revise(m *job.Manifest) {
	if h := n.coordinated(m.ID); h != nil && m.Revision > h.job.manifest.Revision {
		if h.inQueue != nil {
			h.inQueue.remove(h)
		}
		h.job.revise(m)
		h.job.ledger.manifest, h.job.ledger.state.Safe = m, false
		h.job.ledger.touch()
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
	case j != nil && j.ledger != nil && j.ledger.own():
		c = j.ledger
	case j == nil && e.Stored != nil && e.Stored.Manifest.Origin.ID == n.cfg.Self.ID:
		r := n.replicas[e.Job]
		if r == nil {
			r = n.newReplica(e.Stored)
		}
		r.manifest = e.Stored.Manifest
		c = n.coordinate(r, e.Stored.Tries)
		if !c.h.job.usesShares() { // a cancelled task may still be writing
			c.h.limbo = nil
			c.h.reclaim(c.h.tasks)
		}
	default:
		return
	}
	if e.Manifest != nil {
		n.revise(e.Manifest)
	}
	j := c.h.job
	c.state.Generation++
	c.state.Cancelled, c.state.Done, c.state.Safe, c.changed = false, false, false, true
	j.term.Generation, j.barred, j.conducts, c.verdict, c.rounds = c.state.Generation, nil, nil, nil, 0
	j.scores = scores{}
	tries := make([]Tries, len(c.failed))
	for i, t := range c.failed {
		tries[i] = Tries{Index: t.Index, Next: t.Try + 1}
		j.setTries(tries[i])
	}
	reopened := c.failedSet.Clone()
	c.reopen(reopened)
	c.touch()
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
	if slices.ContainsFunc(c.fetching, func(a awaitedBatch) bool { return a.id == b.ID }) {
		return
	}
	c.fetching = append(c.fetching, awaitedBatch{b.ID, indices(wanted)})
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
	if c.fetching = slices.DeleteFunc(c.fetching, func(a awaitedBatch) bool { return a.id == b.ID }); h.dropped {
		return
	}
	for _, other := range c.fetching {
		tasks = tasks.Without(other.tasks) // another attempt's outputs are still on their way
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
	c.note(r)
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
	if c.fenced() {
		c.n.worker.stopWhere(c.h, func(job.Index) bool { return true })
	}
	due := min(settle(), c.settleVoting())
	if c.h.tasks.Empty() {
		c.finish()
	} else if c.tenantsChanged {
		c.tenantsChanged, c.changed, c.state.Holders = false, true, nil
		for _, t := range c.h.tenants {
			c.state.Holders = append(c.state.Holders, t.Contact)
		}
		c.touch()
	}
	return due
}

func (c *coordinator) finish() {
	h := c.h
	c.state.Done, c.state.Holders, c.changed = true, nil, true
	c.save()
	c.touch()
	h.n.write(PutInsight{h.job.id, c.insight()})
	if !c.state.Cancelled && len(c.failed) == 0 && c.own() {
		h.n.remember(h.job)
	}
	if h.job.manifest.Ranks > 0 {
		c.dismiss()
		h.n.enlist(c, false)
	}
	h.close(c.state.Generation)
	h.n.forget(h.job)
}
