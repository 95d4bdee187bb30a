package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// heartbeat is the longest that a holder goes without an account.
	heartbeat = 4 * time.Second
	// redial is the first wait before trying an origin whose link broke.
	redial = 200 * time.Millisecond
	// accountLinger gathers into one account changes that are in no hurry.
	accountLinger = 25 * time.Millisecond
	// A batch costs a signature and a write at each end. So while more tasks are queued, or are
	// running and a batch is unacknowledged, the successes of brief tasks wait this long for company.
	resultLinger, briefTask = 200 * time.Millisecond, time.Second
	// maxAccountResults keeps an account well under the limit on a message.
	maxAccountResults = 1024
	// maxQueuedJobs bounds the jobs of other nodes that have tasks waiting here. A node never asks for so many.
	maxQueuedJobs = 1 << 14
	// The search for a job's keepers asks every member, so it is rare.
	firstSearch, lastSearch = time.Minute, time.Hour
)

// debt is what a holding has yet to tell its lessor, or to hear back about.
type debt struct {
	results  []job.Result // not yet in a parcel
	parcels  []parcel
	returned job.Set
	passed   []Pass
	samples  []profile.Sample

	accountDue     time.Duration
	cutOff         bool          // the link to the origin is down
	probing        bool          // so the next account only tests whether it is back
	stamp, stamped time.Duration // the last lease's stamp, and when it came
	// A holder that knows of no keeper looks for one at searchAt, after pauses that grow.
	searchAt, searchPause time.Duration
	fence
}

type parcel struct {
	batch *job.Batch
	// tenant handed the batch over, and keeps it until it hears that it is stored.
	// If there is none, this node keeps it on disk.
	tenant      overlay.Contact
	first, last time.Duration // when it was sent; last is 0 if it must be sent
}

func (h *holding) accountBy(at time.Duration) {
	h.accountDue = min(h.accountDue, at)
	h.touch()
}

// meet returns another node's job, of at least that revision, as a node with that
// role tells of it. The manifest may be nil. The result is nil if it cannot be known.
func (n *Node) meet(role overlay.Role, id job.ID, m *job.Manifest, revision uint32) *jobState {
	j := n.jobs[id]
	if j != nil && j.manifest != nil && (m == nil || m.Revision <= j.manifest.Revision || m.Origin.ID != j.origin.ID) {
		m = j.manifest
	}
	if m == nil || m.ID != id || m.Revision < revision || m.Origin.ID == n.cfg.Self.ID || !admits(m, role) {
		return nil
	}
	if j == nil {
		j = n.newJob(id, m.Origin)
	}
	if j.revise(m); len(j.holdings) == 0 {
		n.alarms.stop(&j.expiry)
		n.alarms.by(&j.expiry, n.now+manifestLife)
	}
	return j
}

func (n *Node) takeLease(from overlay.ID, role overlay.Role, m *Lease) {
	// Tasks come back to their origin or lessor in accounts, never in leases.
	if m.Lessor.ID == n.cfg.Self.ID || n.Active(m.Job) || role < overlay.RoleMember {
		return
	}
	var j *jobState
	full := n.leased.len+len(n.sublets) >= maxQueuedJobs && (n.jobs[m.Job] == nil || n.jobs[m.Job].holdingFrom(m.Lessor.ID) == nil)
	if !full {
		j = n.meet(role, m.Job, m.Manifest, m.Revision)
	}
	if j == nil && (m.Manifest == nil || full) {
		n.send(m.Lessor, &Account{Job: m.Job, From: n.cfg.Self, Seq: n.nextSerial(), Returned: m.Tasks, Unknown: true, Speed: n.cfg.Speed})
	}
	if j == nil || !m.Tasks.Valid(j.manifest.Total()) {
		return
	}
	if j.redirect(m.Origin, m.Term); j.term == m.Term {
		j.keepers = m.Keepers
	}
	for _, t := range m.Tries {
		j.setTries(Tries{Index: t.Index, Next: max(t.Try, j.try(t.Index))})
	}
	j.takeCheckpoints(m.Checkpoints)
	if m.Work > 0 {
		// The sender has seen more of the job than this node has.
		j.estimate, j.total = estimate.Running{Prior: estimate.Estimate{Work: m.Work, Upper: m.Work}}, 0
	}
	h := j.holdingFrom(m.Lessor.ID)
	if h == nil {
		h = n.newHolding(j, m.Lessor)
	}
	if m.Sublet && j.letting() == nil {
		h.sublet()
	}
	if from == h.lessor.ID {
		h.stamp, h.stamped = m.Stamp, n.now
		// The lessor knows who failed to start the job, and when to try them again.
		j.barred = nil
	}
	h.raiseFence()
	n.migrated(j.id, from, n.cfg.Self.ID, m.Tasks)
	if j.manifest.Ranks > 0 {
		h.takeRanks(m)
		return
	}
	fresh := m.Tasks.Without(h.tasks).Without(h.unacked(j.answers))
	h.tasks.Add(fresh)
	h.enqueue(fresh)
	if h.overdue = n.now + h.patience(); m.Sublet && !h.sublets {
		h.overdue = n.now // they were meant for a whole group
	}
	// The lessor takes it that what it sent for idle slots has started.
	if from == h.lessor.ID {
		h.accountBy(n.now + heartbeat)
	} else {
		h.accountBy(n.now + accountLinger)
	}
}

// takeRanks starts ranks at once, or hands them back.
func (h *holding) takeRanks(m *Lease) {
	fresh := m.Tasks.Without(h.tasks)
	if h.tasks.Add(fresh); m.Gang == nil || !h.n.worker.launch(h, fresh, m.Gang) {
		h.handBack(fresh)
	}
	h.accountBy(h.n.now)
}

func (h *holding) sublet() {
	h.sublets, h.n.sublets = true, append(h.n.sublets, h)
}

// patience returns how long the queued tasks may take to start before they
// count as stuck, and are offered to other nodes. A node is given no more than
// covers one round of tasks, or the way to its supplier and back, and a helping of brief ones.
func (h *holding) patience() time.Duration {
	round := min(h.job.work().At(h.speed), 24*time.Hour)
	if round > 0 && round < balancer.Helping {
		round += balancer.Helping
	}
	return (round+2*h.n.delay(h.lessor.ID))*5/4 + 2*RunBudget
}

// handBack returns tasks that have not started to the lessor.
func (h *holding) handBack(tasks job.Set) {
	h.returned.Add(tasks)
	h.discharge(tasks)
	h.accountBy(h.n.now)
}

// unacked returns the tasks of some of the results that the origin has yet to store.
func (h *holding) unacked(counts func(*job.Result) bool) (set job.Set) {
	add := func(results []job.Result) {
		for i := range results {
			if counts(&results[i]) {
				set.Insert(results[i].Index)
			}
		}
	}
	add(h.results)
	for _, p := range h.parcels {
		add(p.batch.Results)
	}
	return set
}

// answers reports whether a result makes it needless to run its task's present try.
func (j *jobState) answers(r *job.Result) bool {
	return r.Attempt.Try >= j.try(r.Index) || (r.Outcome == job.Succeeded && !j.manifest.Verified())
}

// mayPass reports whether tasks may go from here to a neighbour. Only a member may pass them
// on, only an origin knows who may verify which, and it must know who could write to a share.
func (h *holding) mayPass() bool {
	return h.n.cfg.Role >= overlay.RoleMember && !h.job.manifest.Verified() && !h.job.usesShares()
}

// unwanted reports whether the queued tasks should go back to the lessor.
func (h *holding) unwanted() bool {
	n, m := h.n, h.job.manifest
	if n.worker.leaving || m.Ranks > 0 {
		return true
	}
	stuck := n.now >= h.overdue && !h.mayPass() && h != n.worker.blocked && h.gate == 0
	return !h.sublets && (stuck || !n.worker.willRun(h))
}

// settleDebt sends an account if one is due, drops the holding when nothing is
// left of it, and returns when to look again.
func (h *holding) settleDebt() time.Duration {
	n := h.n
	if !h.queued.Empty() && h.unwanted() {
		h.handBack(h.queued.Clone())
	}
	fenceDue := h.checkFence()
	if h.tasks.Empty() {
		h.wrapResults()
	}
	if h.lessor.ID != h.job.origin.ID && len(h.parcels) > 0 && h.parcels[0].first > 0 && n.now-h.parcels[0].first > leaseTime {
		// The lessor is frozen, or cannot reach the origin.
		if h.rehome(); h.dropped {
			return overlay.Never
		}
	}
	if n.now >= h.accountDue {
		h.wrapResults()
		h.account()
	}
	if h.tasks.Empty() && len(h.parcels)+len(h.passed) == 0 && h.returned.Empty() {
		h.drop()
	}
	return min(h.accountDue, fenceDue)
}

func (h *holding) wrapResults() {
	for results := range slices.Chunk(h.results, maxAccountResults) {
		b := &job.Batch{ID: job.BatchID(h.n.rand.Uint64()), Job: h.job.id, Author: h.n.cfg.Self.ID, Invitation: h.n.cfg.Traits.Invitation, Results: results}
		if len(blobs(results)) > 0 {
			b.Addrs = h.n.cfg.Self.Addrs
		}
		h.parcels = append(h.parcels, parcel{batch: b})
		h.n.write(PutParcel{Parcel{h.job.origin, b, h.job.keepers}})
	}
	h.results = nil
}

func (h *holding) account() {
	n := h.n
	running := h.tasks.Without(h.queued)
	if !h.sublets {
		running = h.running()
	}
	m := &Account{
		Job: h.job.id, Origin: h.job.origin.ID, From: n.cfg.Self, Term: h.job.term, Seq: n.nextSerial(),
		Queued: h.tasks.Without(running), Running: running, Unacked: h.unacked(func(*job.Result) bool { return true }),
		Returned: h.returned, Passed: h.passed, Samples: h.samples, Sublets: h.sublets, Slots: h.slots, Speed: h.speed,
	}
	if h.stamp > 0 {
		m.Echo = h.stamp + n.now - h.stamped
	}
	h.returned, h.passed, h.samples, h.stamp, h.accountDue = nil, nil, nil, 0, n.now+heartbeat
	for i, results := 0, 0; i < len(h.parcels) && !h.probing; i++ {
		p := &h.parcels[i]
		if p.last > 0 && n.now-p.last < heartbeat {
			continue
		}
		if results >= maxAccountResults {
			h.accountDue = n.now + accountLinger
			break
		}
		if p.last = max(n.now, 1); p.first == 0 {
			p.first = p.last
		}
		m.Batches = append(m.Batches, p.batch)
		results += len(p.batch.Results)
	}
	if h.probing || (len(h.parcels) > 0 && h.parcels[0].first > 0 && n.now-h.parcels[0].first > leaseTime) {
		h.askKeepers()
	}
	h.probing = false
	h.noteAccount(m.Seq)
	n.send(h.lessor, m)
}

// askKeepers finds out whether one of them has taken over from a silent origin.
func (h *holding) askKeepers() {
	n := h.n
	ask := func(k overlay.Contact) {
		if k.ID != h.lessor.ID {
			n.send(k, &Account{Job: h.job.id, From: n.cfg.Self, Term: h.job.term, Astray: true, Speed: h.speed})
		}
	}
	for _, k := range h.job.keepers {
		ask(k)
	}
	// Its lease may have come before the job had any.
	if len(h.job.keepers) > 0 || n.cfg.Keepers == 0 || n.now < h.searchAt {
		return
	}
	if h.searchPause > 0 {
		n.census(func(nodes []NodeState) {
			for _, s := range nodes {
				if !s.Down && s.Member.Role >= overlay.RoleMember && !h.dropped {
					ask(s.Member.Contact)
				}
			}
		})
	}
	h.searchPause = min(max(2*h.searchPause, firstSearch), lastSearch)
	h.searchAt = n.now + h.searchPause
}

// relinked sends everything again when a lost origin is back.
func (h *holding) relinked(peer overlay.Contact) {
	if h.cutOff && peer.ID == h.lessor.ID {
		h.lessor, h.job.origin = peer, peer
		h.resend()
	}
	h.n.worker.cutOff = h.n.worker.cutOff || h.cutOff
}

func (h *holding) resend() {
	h.cutOff, h.probing = false, false
	for i := range h.parcels {
		h.parcels[i].first, h.parcels[i].last = 0, 0
	}
	h.accountBy(h.n.now)
}

// rehome makes a holding whose lessor is gone answer to the origin.
func (h *holding) rehome() {
	j := h.job
	home := j.holdingFrom(j.origin.ID)
	if home == nil {
		h.lessor = j.origin
		h.resend()
		return
	}
	if h.sublets {
		home.tenancy = h.tenancy
		home.sublet()
	}
	fresh := h.queued.Without(home.tasks)
	home.tasks.Add(h.tasks)
	home.results = append(home.results, h.results...)
	home.parcels = append(home.parcels, h.parcels...)
	home.takeSlots(h)
	h.drop()
	home.enqueue(fresh)
	home.resend()
}

func (n *Node) takeReceipt(from overlay.ID, role overlay.Role, m *Receipt) {
	j := n.jobs[m.Job]
	if j != nil && role >= overlay.RoleMember {
		j.redirect(m.Origin, m.Term)
	}
	if j == nil || j.ledger != nil {
		if j == nil && m.Poll && from != n.cfg.Self.ID {
			n.send(overlay.Contact{ID: from}, &Account{Job: m.Job, From: n.cfg.Self, Seq: n.nextSerial(), Unknown: true, Speed: n.cfg.Speed})
		}
		return
	}
	if from == n.cfg.Self.ID && m.Origin.ID == from && m.Term.Generation >= j.term.Generation {
		// This node's own copy has the last word, and coordinates nothing: the job has ended.
		for _, h := range slices.Clone(j.holdings) {
			h.close(m.Term.Generation)
		}
		return
	}
	h := j.holdingFrom(from)
	if h == nil && from == j.origin.ID && m.Poll {
		h = n.newHolding(j, j.origin)
	}
	switch {
	case h == nil:
	case m.Closed > 0 && m.Closed >= j.term.Generation:
		h.close(m.Closed)
	case m.Rehome && from != j.origin.ID:
		h.rehome()
	default:
		if m.Poll || h.cutOff {
			h.resend()
		}
		h.renew(m.Heard)
		h.stored(m.Stored)
		h.discharge(m.Revoked)
		h.touch()
	}
}

// stored lets go of parcels that the origin has, and tells the tenants that keep them.
func (h *holding) stored(ids []job.BatchID) {
	var receipts []Send
	h.parcels = slices.DeleteFunc(h.parcels, func(p parcel) bool {
		if !slices.Contains(ids, p.batch.ID) {
			return false
		}
		if p.tenant.ID == "" {
			h.n.write(DropParcel{Parcel{Origin: h.job.origin, Batch: p.batch}})
			return true
		}
		i := slices.IndexFunc(receipts, func(s Send) bool { return s.To.ID == p.tenant.ID })
		if i < 0 {
			i, receipts = len(receipts), append(receipts, Send{p.tenant, &Receipt{Job: h.job.id}})
		}
		r := receipts[i].Message.(*Receipt)
		r.Stored = append(r.Stored, p.batch.ID)
		return true
	})
	for _, s := range receipts {
		h.n.send(s.To, s.Message)
	}
}

// close drops a holding of a job that has ended, and has its tenants do the same.
func (h *holding) close(generation uint32) {
	for _, t := range h.tenants {
		if t.busy() {
			h.n.sendDurably(t.Contact, &Receipt{Job: h.job.id, Closed: generation})
		}
	}
	ids := make([]job.BatchID, len(h.parcels))
	for i, p := range h.parcels {
		ids[i] = p.batch.ID
	}
	h.stored(ids)
	h.drop()
}
