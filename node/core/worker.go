package core

import (
	"iter"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
)

// worker runs tasks in the node's slots.
type worker struct {
	n      *Node
	slots  []slot
	free   []int
	used   amounts // by tasks and firm bookings
	guests int     // of the used slots, those of other nodes' jobs
	capacity
	courtesy           courtesy
	leaving, diskShort bool
	cutOff             bool // some holding has lost its origin

	bookings     []*booking // oldest first
	bookingAlarm alarm
	// promise is to one of promised and blocked, or to nothing.
	promise  promise
	promised *booking
	blocked  *holding
}

// slot runs one task at a time, which may be several slots wide.
type slot struct {
	holding           *holding // nil if free
	tasks             []Task   // the running one first
	term              job.Term
	since             time.Duration
	taken             amounts
	gpus              []int
	staging           bool // it waits for inputs
	stopping, evicted bool
	suspended         bool
	suspendedAt       time.Duration
}

func (w *worker) init(n *Node) {
	w.n, w.slots = n, make([]slot, n.cfg.SlotCount())
	for i := range w.slots {
		w.free = append(w.free, len(w.slots)-1-i)
	}
	w.bookingAlarm.ring, w.courtesy.alarm.ring = func() {}, w.yield
	w.initCapacity()
}

// room returns how many slots are free, and idle how many of those are open to other nodes.
func (w *worker) room() int { return max(w.limit-w.busy(), 0) }
func (w *worker) idle() int { return max(min(w.room(), w.usable-w.guests), 0) }

func (w *worker) behaved(e Behaved) {
	if e.Slot >= 0 && e.Slot < len(w.slots) && w.slots[e.Slot].holding != nil {
		w.slots[e.Slot].holding.behaved(e.Sample)
	}
}

func (w *worker) busy() int { return w.used[inSlots] }

// start gives a free slot some tasks, which begin once their inputs are here.
func (w *worker) start(h *holding, set job.Set, gang *Gang) {
	n, j := w.n, h.job
	start := Start{Slot: w.free[len(w.free)-1], Job: j.manifest, Tasks: make([]Task, 0, set.Len()), GPUs: w.pickGPUs(int(j.manifest.Needs.GPUs)), Gang: gang}
	for i := range set.All() {
		start.Tasks = append(start.Tasks, Task{i, j.try(i)})
	}
	start.Checkpoints = j.checkpoints(set)
	w.free = w.free[:len(w.free)-1]
	w.slots[start.Slot] = slot{holding: h, tasks: start.Tasks, term: j.term, since: n.now, taken: j.each(), gpus: start.GPUs, staging: true}
	w.take(j.each(), h.job.own())
	if w.promise.active() {
		_, cautious := j.forecast(n.cfg.Speed)
		w.promise.pass(j.each(), cautious)
	}
	h.local++
	h.recount()
	if !h.atOrigin() && h.stamped != n.now {
		linger := accountLinger
		if each := j.work().At(n.cfg.Speed); each > 0 && each < resultLinger && !h.queued.Empty() {
			linger = resultLinger // the task will have ended by then
		}
		h.accountBy(n.now + linger)
	}
	if !j.needsInputs() && len(start.Checkpoints) == 0 {
		w.staged(start, Fetched{OK: true})
		return
	}
	n.stageStart(j, start, func(e Fetched) { w.staged(start, e) })
}

func (w *worker) staged(start Start, e Fetched) {
	s := &w.slots[start.Slot]
	s.staging = false
	switch h := s.holding; {
	case s.stopping || h.dropped:
	case e.OK:
		w.n.fx.Starts = append(w.n.fx.Starts, start)
		return
	case h.atOrigin():
		// This keeper has taken over meanwhile. It has every input, so the tasks only start again.
	case e.Refusal != "":
		w.unstart(start.Slot, Ended{s.tasks[0].Index, job.Exit{Outcome: job.NotStarted, Reason: e.Refusal}})
		return
	default:
		// The origin is out of reach, so none of the job's tasks can start here.
		h.handBack(h.queued.Clone())
		h.handBack(taskSet(s.tasks))
	}
	w.unstart(start.Slot)
}

func (w *worker) ran(e Ran) {
	n := w.n
	if e.Slot < 0 || e.Slot >= len(w.slots) || w.slots[e.Slot].holding == nil {
		return
	}
	s := &w.slots[e.Slot]
	h, results := s.holding, make([]job.Result, 0, len(e.Ended))
	var unstarted, ended job.Set
	for _, i := range e.Unstarted {
		unstarted.Insert(i)
	}
	for _, end := range e.Ended {
		ended.Insert(end.Index)
		w.period.Ended, w.period.Elapsed = w.period.Ended+1, w.period.Elapsed+end.Elapsed
		k := slices.IndexFunc(s.tasks, func(t Task) bool { return t.Index == end.Index })
		if k < 0 || !h.tasks.Has(end.Index) {
			continue
		}
		results = append(results, job.Result{
			Index: end.Index, Attempt: job.Attempt{Term: s.term, Try: s.tasks[k].Try},
			Worker: n.cfg.Self.ID, Node: n.cfg.Name, Cluster: n.cfg.Path[0], Exit: end.Exit,
		})
		h.job.observe(&results[len(results)-1], w.speed(w.busy()), n.now)
	}
	var left []Task
	for _, t := range s.tasks {
		if !ended.Has(t.Index) && !unstarted.Has(t.Index) {
			left = append(left, t)
		}
	}
	if s.tasks = left; len(left) == 0 {
		w.give(s.taken, h.job.own())
		*s = slot{}
		w.free = append(w.free, e.Slot)
		h.local--
	}
	if h.dropped {
		return
	}
	h.recount()
	if len(results) > 0 {
		h.ended(results)
	}
	unstarted.Add(ended)
	h.reclaim(unstarted)
	h.touch()
}

// slotsOf yields the slots that run h's tasks.
func (w *worker) slotsOf(h *holding) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for i, left := 0, h.local; left > 0; i++ {
			if s := &w.slots[i]; s.holding == h {
				if left--; !yield(s) {
					return
				}
			}
		}
	}
}

// stopWhere stops those of h's slots whose running task is unwanted.
func (w *worker) stopWhere(h *holding, unwanted func(job.Index) bool) {
	for i, left := 0, h.local; left > 0; i++ {
		if s := &w.slots[i]; s.holding == h {
			if left--; unwanted(s.tasks[0].Index) {
				w.stop(i)
			}
		}
	}
}

func (w *worker) stop(index int) {
	s, fx := &w.slots[index], &w.n.fx
	if s.holding == nil || s.stopping {
		return
	}
	if s.stopping = true; s.staging {
		return
	}
	k := w.starting(index)
	if k < 0 {
		fx.Stops = append(fx.Stops, index)
		return
	}
	// The driver has not seen this start yet, and would apply the stop before it.
	fx.Starts = slices.Delete(fx.Starts, k, k+1)
	w.unstart(index)
}

// starting returns the place of a slot's Start in this step's effects, or -1.
func (w *worker) starting(index int) int {
	return slices.IndexFunc(w.n.fx.Starts, func(start Start) bool { return start.Slot == index })
}

// unstart frees a slot whose tasks never reached the driver. The first of them may have failed.
func (w *worker) unstart(index int, failed ...Ended) {
	w.slots[index].stopping = true
	undone := Ran{Slot: index, Ended: failed}
	for _, t := range w.slots[index].tasks[len(failed):] {
		undone.Unstarted = append(undone.Unstarted, t.Index)
	}
	w.n.inbox = append(w.n.inbox, unstart{undone})
}

// unstart is a node's note to itself that a slot never began its tasks.
type unstart struct{ Ran }

func (unstart) Kind() string { return "unstart" }

func (w *worker) leave() {
	w.leaving = true
	for i := range w.slots {
		w.evict(i)
	}
	w.fit()
	for h := w.n.stock.first; h != nil; h = h.next {
		h.touch()
	}
}
