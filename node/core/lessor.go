package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// leaseTime is how long a tenant may be silent, or leave a lease unconfirmed,
	// before its tasks go to others. Results that it sends later still count.
	leaseTime = 10 * time.Second
	// rehomeTime is how long the tenants of a lost subletter have to speak up.
	rehomeTime = time.Second
)

// tenancy is the part of a holding that is leased out.
type tenancy struct {
	tenants []*tenant
	byID    map[overlay.ID]*tenant
	// tenantSlots and tenantSpeed sum up the slots that tenants run its tasks in.
	tenantSlots int
	tenantSpeed balancer.Speed
	// limbo is tasks that may be held by nodes that this one has yet to hear from.
	limbo transits
	// checkDue is the earliest that a tenant or a transit can expire.
	checkDue time.Duration
}

// tenant is a node that answers to this one for some tasks.
type tenant struct {
	overlay.Contact
	name      string
	held      job.Set // as of its last account, with the results that have not come yet
	running   job.Set
	slots     int
	sent      transits // leased or passed to it, but not yet in an account
	seq       uint64
	heard     time.Duration
	speed     balancer.Speed
	sublets   bool
	volunteer bool
	entrusted job.Set // what a volunteer could have had at its last account
	doubted   job.Set // what it claimed there besides
	revision  uint32  // of the manifest in its last lease
	// counted and countedSpeed are its part of the tenancy's sums.
	counted      int
	countedSpeed balancer.Speed
}

// transit is tasks whose whereabouts must be confirmed by a deadline.
type transit struct {
	tasks  job.Set
	starts job.Set // those that should have started on arrival
	until  time.Duration
}

type transits []transit

func (ts *transits) remove(tasks job.Set) {
	if len(*ts) == 0 || tasks.Empty() {
		return
	}
	for i := range *ts {
		(*ts)[i].tasks.Remove(tasks)
		(*ts)[i].starts.Remove(tasks)
	}
	*ts = slices.DeleteFunc(*ts, func(t transit) bool { return t.tasks.Empty() })
}

// expire removes and returns the tasks whose deadline has come.
func (ts *transits) expire(now time.Duration) (expired job.Set, next time.Duration) {
	next = overlay.Never
	*ts = slices.DeleteFunc(*ts, func(t transit) bool {
		if t.until > now {
			next = min(next, t.until)
			return false
		}
		expired.Add(t.tasks)
		return true
	})
	return expired, next
}

func (ts transits) strip(tasks job.Set) job.Set {
	for _, t := range ts {
		tasks = tasks.Without(t.tasks)
	}
	return tasks
}

func (t *tenant) busy() bool { return !t.held.Empty() || len(t.sent) > 0 }

// started returns the tasks that the tenant runs, or should have started by now.
func (t *tenant) started() job.Set {
	tasks := t.running.Clone()
	for _, s := range t.sent {
		tasks.Add(s.starts)
	}
	return tasks
}

// weigh brings a tenant's part of the tenancy's sums up to date.
func (ts *tenancy) weigh(t *tenant) {
	slots := t.slots
	for _, s := range t.sent {
		slots += s.starts.Len()
	}
	speed := t.speed * balancer.Speed(slots)
	ts.tenantSlots, ts.tenantSpeed = ts.tenantSlots+slots-t.counted, ts.tenantSpeed+speed-t.countedSpeed
	t.counted, t.countedSpeed = slots, speed
}

// admit returns the tenant for a node, adding it if need be.
func (h *holding) admit(c overlay.Contact) *tenant {
	t := h.byID[c.ID]
	if t == nil {
		t = &tenant{Contact: c, heard: h.n.now, speed: h.n.cfg.Speed}
		if h.tenants = append(h.tenants, t); h.byID == nil {
			h.byID = map[overlay.ID]*tenant{}
		}
		h.byID[c.ID] = t
		h.checkDue = min(h.checkDue, h.n.now+leaseTime)
		if h.atOrigin() {
			h.job.ledger.tenantsChanged = true
		}
	}
	return t
}

// await notes that tasks are on their way to a tenant.
func (h *holding) await(t *tenant, tasks job.Set, starts int) {
	if tasks.Empty() {
		return
	}
	if !t.busy() || h.job.usesShares() {
		t.heard = h.n.now
	}
	first := tasks.Clone()
	t.sent = append(t.sent, transit{tasks.Clone(), first.Take(starts), h.n.now + leaseTime})
	h.weigh(t)
}

// suspend keeps tasks out of the queue for a while, for their holder to claim.
func (h *holding) suspend(tasks job.Set, until time.Duration) {
	if !tasks.Empty() {
		h.limbo = append(h.limbo, transit{tasks: tasks.Clone(), until: until})
		h.checkDue = min(h.checkDue, until)
		h.touch()
	}
}

// recipient is a node that is given tasks.
type recipient struct {
	overlay.Contact
	name      string
	speed     balancer.Speed
	starts    int // how many of them it can start at once
	sublet    bool
	gang      *Gang
	volunteer bool
}

// lease moves tasks that have left the queue to another node.
func (h *holding) lease(tasks job.Set, to recipient) {
	n, j := h.n, h.job
	if !h.atOrigin() && (to.ID == h.lessor.ID || to.ID == j.origin.ID) {
		h.handBack(tasks)
		return
	}
	m := &Lease{Job: j.id, Revision: j.manifest.Revision, Term: j.term, Lessor: h.lessor, Tasks: tasks, Sublet: to.sublet, Stamp: n.now, Gang: to.gang}
	m.Checkpoints, m.Origin, m.Keepers = j.checkpoints(tasks), j.origin, j.keepers
	if j.ledger != nil {
		m.Keepers = j.ledger.state.Keepers
	}
	if j.measured() {
		m.Work = h.expected()
	}
	if len(j.tries) > 0 {
		for i := range tasks.All() {
			if try := j.try(i); try > 1 {
				m.Tries = append(m.Tries, Task{i, try})
			}
		}
	}
	last, told := j.told[to.ID]
	told = told && n.now-last < manifestLife/2
	if h.sublets {
		t := h.admit(to.Contact)
		if to.volunteer {
			if to.speed = h.believedSpeed(t.ID, to.speed); !t.busy() {
				h.entrust(t.ID)
			}
		}
		told = told || to.gang != nil || (!t.held.Empty() && t.revision == m.Revision)
		m.Lessor, t.speed, t.name, t.revision = n.cfg.Self, to.speed, to.name, m.Revision
		h.await(t, tasks, to.starts)
		h.recount()
	} else {
		h.passed = append(h.passed, Pass{to.Contact, tasks})
		h.discharge(tasks)
		h.accountBy(n.now)
	}
	if !told {
		m.Manifest = j.manifest
	}
	if j.told == nil {
		j.told = map[overlay.ID]time.Duration{}
	}
	j.told[to.ID] = n.now
	n.migrated(j.id, n.cfg.Self.ID, to.ID, tasks)
	n.send(to.Contact, m)
}

func (n *Node) takeAccount(from overlay.ID, role overlay.Role, m *Account) {
	var h *holding
	j, r := n.jobs[m.Job], n.replicas[m.Job]
	if j != nil {
		h = j.letting()
	}
	switch {
	case m.From.ID != from:
	case m.Astray || (r != nil && !r.leads && m.Origin == n.cfg.Self.ID):
		if m.Astray && r != nil && r.leads && !r.own() && admits(r.manifest, role) && r.term().Before(m.Term) && m.Term.Epoch >= r.state.Epoch {
			// The silent origin began a term that no copy heard of.
			r.advance(r.state.Epoch + 1)
			r.touch()
		}
		n.guide(r, m)
	case h != nil && role >= overlay.RoleMember:
		h.takeAccount(m, false)
	case h != nil && j.admits(role):
		h.takeAccount(h.doubt(m), true)
	case h != nil || m.Unknown:
	case m.Origin == n.cfg.Self.ID:
		// The job has ended, though the ledger may not have that yet.
		n.sendDurably(m.From, &Receipt{Job: m.Job, Closed: max(m.Term.Generation, 1)})
	default:
		n.send(m.From, &Receipt{Job: m.Job, Rehome: true})
	}
}

// takeAccount reconciles what a tenant says it holds with what it was given.
func (h *holding) takeAccount(m *Account, volunteer bool) {
	n, t := h.n, h.admit(m.From)
	t.heard, t.volunteer = n.now, volunteer
	h.touch()
	if m.Echo > 0 {
		n.measured(t.ID, n.now-m.Echo)
	}
	if m.Unknown {
		delete(h.job.told, t.ID)
	}
	if m.Seq > t.seq {
		h.behaved(m.Samples...)
	}
	var reported job.Set
	for _, b := range m.Batches {
		if b.Job == h.job.id {
			reported.Add(indices(b.Results))
			h.takeBatch(t, b, m.Speed)
		}
	}
	if m.Seq <= t.seq {
		return
	}
	t.seq = m.Seq
	claimed := m.Running
	if !m.Queued.Empty() {
		claimed = claimed.Clone()
		claimed.Add(m.Queued)
	}
	if h.job.usesShares() {
		claimed = claimed.Without(h.answerFence(t, m.Seq, claimed))
	} else if unwanted := claimed.Without(h.tasks); !unwanted.Empty() {
		n.send(t.Contact, &Receipt{Job: h.job.id, Revoked: unwanted})
	}
	// Tasks that were given up for lost and are still queued need not run twice.
	h.queued.Remove(h.queued.And(claimed))
	h.relist()
	h.limbo.remove(claimed)

	// What it no longer mentions, it has handed back, passed on, or lost in a restart.
	gone := t.held.Without(claimed)
	kept := gone.And(m.Unacked).Without(reported)
	gone.Remove(kept)
	t.held = append(t.held[:0], claimed...)
	t.held.Add(kept)
	gone.Add(m.Returned)
	t.sent.remove(claimed)
	t.sent.remove(m.Returned)
	t.running, t.slots, t.speed, t.sublets = m.Running, min(m.Slots, m.Running.Len()), m.Speed, m.Sublets
	for _, p := range m.Passed {
		passed := p.Tasks.And(h.tasks).Without(h.queued)
		t.sent.remove(passed)
		if gone.Add(passed); p.To.ID != n.cfg.Self.ID {
			next := h.admit(p.To)
			n.migrated(h.job.id, t.ID, next.ID, passed)
			h.await(next, passed.Without(next.held), passed.Len())
		}
	}
	h.weigh(t)
	h.reclaim(gone)
	h.recount()
	if h.atOrigin() {
		h.job.ledger.heardFrom(&h.job.ledger.polled, t.ID)
	}
}

func (h *holding) takeBatch(t *tenant, b *job.Batch, speed balancer.Speed) {
	believed := b.Results
	if t.volunteer {
		believed = t.believable(believed)
	}
	for i := range believed {
		if r := &believed[i]; h.tasks.Has(r.Index) {
			// A run time that cannot be true would stretch the time that volunteers are trusted for.
			if !t.volunteer || r.Elapsed <= h.n.now-h.job.conductOf(t.ID).since {
				h.job.observe(r, speed, h.n.now)
			}
			// A repeated batch says nothing of a later try that is on its way.
			if r.Attempt.Try >= h.job.try(r.Index) {
				t.sent.remove(job.Span(r.Index, r.Index))
			}
		}
	}
	if h.atOrigin() {
		h.job.ledger.takeBatch(t.Contact, b, believed)
		return
	}
	if len(believed) < len(b.Results) {
		// A batch is signed as a whole, so it cannot go on without them.
		h.n.send(t.Contact, &Receipt{Job: h.job.id, Stored: []job.BatchID{b.ID}})
		h.reclaim(indices(believed))
		return
	}
	if slices.ContainsFunc(h.parcels, func(p parcel) bool { return p.batch.ID == b.ID }) {
		return
	}
	h.parcels = append(h.parcels, parcel{batch: b, tenant: t.Contact})
	h.discharge(indices(b.Results))
	if h.tasks.Empty() {
		h.accountBy(h.n.now)
	} else {
		// Results of long tasks can wait a little longer for company.
		h.accountBy(h.n.now + min(max(h.job.work().At(h.speed)/50, accountLinger), 10*accountLinger))
	}
}

// unheld returns those of tasks that are the holding's, yet nowhere.
func (h *holding) unheld(tasks job.Set) job.Set {
	if tasks = tasks.And(h.tasks); tasks.Empty() {
		return nil
	}
	for _, t := range h.tenants {
		tasks = t.sent.strip(tasks.Without(t.held))
	}
	for s := range h.n.worker.slotsOf(h) {
		for _, task := range s.tasks {
			tasks.Delete(task.Index)
		}
	}
	return h.limbo.strip(tasks).Without(h.queued)
}

// reclaim queues those of tasks that nobody else has.
func (h *holding) reclaim(tasks job.Set) {
	if tasks = h.unheld(tasks); !tasks.Empty() {
		h.enqueue(tasks)
	}
}

// evict takes back everything from a tenant that is gone or silent. Its running
// tasks count as lost attempts; the queued ones cost nothing.
func (h *holding) evict(t *tenant) {
	h.tenants = slices.DeleteFunc(h.tenants, func(o *tenant) bool { return o == t })
	h.touch()
	if h.atOrigin() {
		h.job.ledger.tenantsChanged = true
	}
	tasks := t.held
	for _, s := range t.sent {
		tasks.Add(s.tasks)
	}
	running := t.started()
	t.slots, t.sent = 0, nil
	h.weigh(t)
	delete(h.byID, t.ID)
	if tasks = h.unheld(tasks); tasks.Empty() {
		return
	}
	h.n.warn("job %s: lost touch with %s, which held tasks %v", h.job.id, t.label(), tasks)
	if t.sublets {
		h.suspend(tasks, h.n.now+rehomeTime)
		return
	}
	var lost []job.Result
	for i := range running.And(tasks).All() {
		lost = append(lost, job.Result{
			Index: i, Attempt: job.Attempt{Term: h.job.term, Try: h.job.try(i)}, Worker: t.ID, Node: t.name,
			Outcome: job.Lost, Reason: "its node was lost",
		})
	}
	h.ended(lost)
	h.reclaim(tasks)
}

func (t *tenant) label() string {
	if t.name != "" {
		return t.name
	}
	return string(t.ID)
}

// checkTenants enforces the deadlines of leased tasks, and returns the next one.
func (h *holding) checkTenants() time.Duration {
	if len(h.tenants)+len(h.limbo) == 0 {
		h.checkDue = overlay.Never
		return overlay.Never
	}
	now := h.n.now
	if now < h.checkDue {
		return h.checkDue
	}
	expired, due := h.limbo.expire(now)
	for _, t := range slices.Clone(h.tenants) {
		if now >= t.heard+leaseTime {
			h.evict(t)
			continue
		}
		unconfirmed, next := t.sent.expire(now)
		expired.Add(unconfirmed)
		h.weigh(t)
		due = min(due, next, t.heard+leaseTime)
	}
	h.reclaim(expired)
	_, suspended := h.limbo.expire(now)
	// Checking tenants in bunches keeps this scan rare.
	h.checkDue = min(max(due, now+rehomeTime), suspended)
	return h.checkDue
}
