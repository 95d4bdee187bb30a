package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// holding is the tasks of one job that a node answers for to one lessor. Each
// of them is queued, in one of this node's slots, or leased to a tenant.
//
// The origin's holding is every task without a result, and its lessor is the
// origin itself. So origins, subletters and plain workers are the same code.
type holding struct {
	n      *Node
	job    *jobState
	lessor overlay.Contact
	// sublets says that nodes which take its tasks become its tenants. Otherwise
	// the tasks are passed on, and those nodes answer to the lessor.
	sublets bool

	tasks  job.Set
	queued job.Set
	local  int // slots of this node that run its tasks

	// slots and speed describe all that runs its tasks, here and at tenants.
	slots  int
	speed  balancer.Speed
	shared int // its part of Node.share
	// overdue is when tasks that were taken on to run should all have started.
	overdue time.Duration
	waiting time.Duration // since when tasks have been queued
	served  time.Duration // when one last left the queue
	// crowded says that the last census found no idle node for its tasks.
	crowded bool

	tenancy
	debt
	queuing

	touched, dropped bool
	alarm            alarm
}

func (n *Node) newHolding(j *jobState, lessor overlay.Contact) *holding {
	h := &holding{n: n, job: j, lessor: lessor, speed: n.cfg.Speed}
	h.accountDue = overlay.Never
	h.alarm.ring = h.touch
	j.holdings = append(j.holdings, h)
	n.alarms.stop(&j.expiry)
	return h
}

func (h *holding) atOrigin() bool { return h.job.ledger != nil }

// touch has the holding settled before the step ends.
func (h *holding) touch() {
	if !h.touched {
		h.touched = true
		h.n.touched = append(h.n.touched, h)
	}
}

// enqueue makes tasks of the holding wait here.
func (h *holding) enqueue(tasks job.Set) {
	if h.queued.Empty() {
		h.waiting = h.n.now
	}
	h.queued.Add(tasks)
	h.relist()
	h.touch()
	if !tasks.Empty() {
		h.n.restocked, h.n.leasedMore = h.n.restocked || h.sublets, h.n.leasedMore || !h.sublets
	}
}

// dequeue takes the first n waiting tasks, and sends the holding to the back of its queue.
func (h *holding) dequeue(n int) job.Set {
	tasks := h.queued.Take(n)
	if h.slots == 0 {
		h.job.progress = h.n.now
	}
	h.served = h.n.now
	h.inQueue.remove(h)
	h.relist()
	h.touch()
	return tasks
}

// dequeueFor is dequeue, of the tasks that are available to a node with those traits.
func (h *holding) dequeueFor(t *job.Traits, n int) job.Set {
	if !h.job.manifest.Verified() {
		return h.dequeue(n)
	}
	available := h.available(t).Clone()
	tasks := available.Take(n)
	h.queued.Remove(tasks)
	h.dequeue(0)
	return tasks
}

// relist keeps the holding in the right queue while it has queued tasks.
// Ranks are in none: they start only as a gang.
func (h *holding) relist() {
	q := &h.n.leased
	if h.queued.Empty() || h.job.manifest.Held || h.job.manifest.Ranks > 0 {
		q = nil
	} else if h.sublets {
		q = &h.n.stock
	}
	if q == h.inQueue {
		return
	}
	if h.inQueue != nil {
		h.inQueue.remove(h)
	}
	if q != nil {
		q.push(h)
	}
}

// recount brings slots and speed up to date.
func (h *holding) recount() {
	slots, total := h.local+h.tenantSlots, h.n.worker.speed(h.n.worker.busy())*balancer.Speed(h.local)+h.tenantSpeed
	if h.atOrigin() {
		h.addToShare(slots * h.job.manifest.Needs.Width())
	}
	if h.slots = slots; slots > 0 {
		h.speed = max(total/balancer.Speed(slots), leastSpeed)
	}
}

// addToShare replaces the holding's part of the node's share.
func (h *holding) addToShare(slots int) { h.n.share, h.shared = h.n.share+slots-h.shared, slots }

// expected returns the work that the next task should take. Tasks that have been
// running since the last one ended show that it can be at least that much.
func (h *holding) expected() balancer.Work {
	work := max(h.job.work(), leastWork)
	if h.slots > 0 {
		work = max(work, h.speed.In(h.n.now-h.job.progress))
	}
	return work
}

func (h *holding) snapshot() balancer.Queue {
	return balancer.Queue{Tasks: h.queued.Len(), Work: h.expected(), Measured: h.job.measured(), Slots: h.slots, Speed: h.speed}
}

// running returns the tasks that are running here.
func (h *holding) running() job.Set {
	var running job.Set
	for s := range h.n.worker.slotsOf(h) {
		running.Insert(s.tasks[0].Index)
	}
	return running.And(h.tasks)
}

// discharge ends the holding's concern with tasks, wherever they are. Tenants
// that still have them are told so in answer to their next account.
func (h *holding) discharge(tasks job.Set) {
	if tasks.Empty() {
		return
	}
	h.tasks.Remove(tasks)
	h.queued.Remove(tasks)
	h.relist()
	h.n.worker.stopWhere(h, func(i job.Index) bool { return !h.tasks.Has(i) })
	h.touch()
}

// ended takes in results that this node vouches for.
func (h *holding) ended(results []job.Result) {
	if h.atOrigin() {
		h.job.ledger.record(results, h.n.cfg.Traits.Invitation)
		return
	}
	h.results = append(h.results, results...)
	h.discharge(indices(results))
	brief := !slices.ContainsFunc(results, func(r job.Result) bool { return r.Outcome != job.Succeeded || r.Elapsed > briefTask })
	if brief && (!h.queued.Empty() || len(h.parcels) > 0 && !h.tasks.Empty()) {
		h.accountBy(h.n.now + resultLinger)
	} else {
		h.accountBy(h.n.now)
	}
}

func indices(results []job.Result) job.Set {
	var set job.Set
	for i := range results {
		set.Insert(results[i].Index)
	}
	return set
}

func (h *holding) unlinked(peer overlay.ID) {
	if t := h.byID[peer]; t != nil && !h.job.usesShares() {
		h.evict(t)
	}
	switch {
	case h.atOrigin():
		h.job.ledger.heardFrom(&h.job.ledger.polled, peer)
		h.job.ledger.lostHost(peer)
	case peer == h.job.origin.ID && peer == h.lessor.ID:
		if !h.cutOff {
			h.accountBy(h.n.now + redial)
		}
		h.cutOff, h.probing, h.n.worker.cutOff = true, true, true
	case peer == h.lessor.ID:
		h.rehome()
	}
}

// settleHoldings sends what the changed holdings owe, and sets their alarms.
func (n *Node) settleHoldings() {
	for i := 0; i < len(n.touched); i++ {
		if h := n.touched[i]; !h.dropped {
			h.settle()
			h.touched = false
		}
	}
	empty(&n.touched)
}

func (h *holding) settle() {
	due := h.checkTenants()
	h.recount()
	if h.atOrigin() {
		due = min(due, h.job.ledger.settle())
	} else {
		due = min(due, h.settleDebt())
	}
	if h.dropped {
		return
	}
	if !h.queued.Empty() && h.overdue > h.n.now {
		due = min(due, h.overdue)
	}
	h.n.alarms.by(&h.alarm, due)
}

// drop forgets a holding, and stops whatever of it still runs here.
func (h *holding) drop() {
	n, j := h.n, h.job
	h.discharge(h.tasks.Clone())
	h.addToShare(0)
	h.dropped = true
	n.sublets = slices.DeleteFunc(n.sublets, func(o *holding) bool { return o == h })
	n.alarms.stop(&h.alarm)
	if j.holdings = slices.DeleteFunc(j.holdings, func(o *holding) bool { return o == h }); len(j.holdings) == 0 {
		n.alarms.by(&j.expiry, n.now+manifestLife)
	}
}
