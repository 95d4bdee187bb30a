package core

import (
	"iter"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
)

const (
	// runLength is how much of RunBudget a slot is given at once.
	runLength = RunBudget / 2
	maxRun    = 64
)

// worker runs tasks in the node's slots.
type worker struct {
	n      *Node
	slots  []slot
	free   []int
	guests int // slots that run other nodes' jobs
	capacity
	leaving bool
	cutOff  bool // some holding has lost its origin
}

type slot struct {
	holding  *holding // nil if free
	tasks    []Task   // the running one first
	term     job.Term
	staging  bool // it waits for inputs
	stopping bool
}

func (w *worker) init(n *Node) {
	w.n, w.slots = n, make([]slot, n.cfg.SlotCount())
	for i := range w.slots {
		w.free = append(w.free, len(w.slots)-1-i)
	}
	w.initCapacity()
}

// room returns how many more tasks could start now, and idle how many of other nodes'.
func (w *worker) room() int { return max(w.limit-w.busy(), 0) }
func (w *worker) idle() int { return max(min(w.room(), w.usable-w.guests), 0) }

func (w *worker) behaved(e Behaved) {
	if e.Slot >= 0 && e.Slot < len(w.slots) && w.slots[e.Slot].holding != nil {
		w.slots[e.Slot].holding.behaved(e.Sample)
	}
}

// willRun reports whether this node runs h's tasks when it has a slot for them.
func (w *worker) willRun(h *holding) bool {
	n := w.n
	return !w.leaving && (h.atOrigin() || w.usable > 0) && h.job.admits(n.cfg.Role) && !h.job.bars(n.cfg.Self.ID)
}

func (w *worker) busy() int { return len(w.slots) - len(w.free) }

func (w *worker) canStart(h *holding) bool {
	return w.room() > 0 && (h.atOrigin() || w.guests < w.usable) && w.willRun(h)
}

// fill starts tasks in free slots, of those holdings that suit, if that is given.
func (w *worker) fill(suits func(*holding) bool) {
	n := w.n
	startable := func(h *holding) bool { return w.canStart(h) && (suits == nil || suits(h)) }
	for w.room() > 0 {
		h := n.next(startable, func(h *holding) float64 { return h.turn(n.cfg.Path, nil) })
		if h == nil {
			return
		}
		count := 1
		if h.job.measured() {
			each := max(h.expected().At(n.cfg.Speed), time.Microsecond)
			count = max(min(int(runLength/each), maxRun, h.queued.Len()/max(w.limit, h.slots)), 1)
		}
		w.start(h, count)
	}
}

// start gives a free slot count tasks, which begin once their inputs are here.
func (w *worker) start(h *holding, count int) {
	n := w.n
	tasks := make([]Task, 0, count)
	for i := range h.dequeue(count).All() {
		tasks = append(tasks, Task{i, h.job.try(i)})
	}
	w.count()
	index := w.free[len(w.free)-1]
	w.free = w.free[:len(w.free)-1]
	w.slots[index] = slot{holding: h, tasks: tasks, term: h.job.term, staging: true}
	h.local++
	h.recount()
	if !h.atOrigin() {
		if w.guests++; h.stamped != n.now {
			h.accountBy(n.now + accountLinger)
		}
	}
	n.stage(h.job, taskSet(tasks), func(e Fetched) { w.staged(index, e.OK) })
}

func (w *worker) staged(index int, ok bool) {
	s := &w.slots[index]
	if s.staging = false; ok && !s.stopping {
		w.n.fx.Starts = append(w.n.fx.Starts, Start{Slot: index, Job: s.holding.job.manifest, Tasks: s.tasks})
		return
	}
	if h := s.holding; !ok && !h.dropped {
		// The origin is out of reach, so none of the job's tasks can start here.
		h.handBack(h.queued.Clone())
		h.handBack(taskSet(s.tasks))
	}
	w.unstart(index)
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
		*s = slot{}
		w.count()
		w.free = append(w.free, e.Slot)
		if h.local--; !h.atOrigin() {
			w.guests--
		}
		n.freed = true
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

// stopUnwanted stops the slots whose running task h no longer answers for.
func (w *worker) stopUnwanted(h *holding) {
	for i, left := 0, h.local; left > 0; i++ {
		if s := &w.slots[i]; s.holding == h {
			if left--; !h.tasks.Has(s.tasks[0].Index) {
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
	k := slices.IndexFunc(fx.Starts, func(start Start) bool { return start.Slot == index })
	if k < 0 {
		fx.Stops = append(fx.Stops, index)
		return
	}
	// The driver has not seen this start yet, and would apply the stop before it.
	fx.Starts = slices.Delete(fx.Starts, k, k+1)
	w.unstart(index)
}

// unstart frees a slot whose tasks never reached the driver.
func (w *worker) unstart(index int) {
	w.slots[index].stopping = true
	undone := Ran{Slot: index}
	for _, t := range w.slots[index].tasks {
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
		w.stop(i)
	}
	w.fit()
	for h := w.n.stock.first; h != nil; h = h.next {
		h.touch()
	}
}
