package core

import (
	"math"
	"time"
)

const (
	// runLength is how much of RunBudget a slot is given at once.
	runLength = RunBudget / 2
	maxRun    = 64
)

// fill starts tasks in free slots, of those holdings that suit, if that is given.
// When it is the turn of a task that does not fit, it is promised what it needs,
// and the others only fill the gaps.
func (w *worker) fill(suits func(*holding) bool) {
	n := w.n
	w.keepPromise()
	eligible := func(h *holding) bool {
		return h.gate == 0 && w.willRun(h) && (w.mayStart(h) || w.mayWait(h)) && (suits == nil || suits(h))
	}
	depth := func(h *holding) int {
		switch {
		case !w.offers(h.job) || !w.fits(h) && !w.mayWait(h):
			return 0
		case w.promise.active(): // a gap is not worth a look at every job
			return maxScan
		}
		return math.MaxInt
	}
	for w.room() > 0 {
		h := n.next(choice{eligible, func(h *holding) float64 { return h.turn(n.cfg.Path, nil) }, depth})
		if h == nil {
			return
		}
		if !w.mayStart(h) {
			w.blocked, w.promise = h, w.reserve(h.job.each(), n.now, 0, h.job.own())
			continue
		}
		count := 1
		if h.job.measured() && !w.promise.active() {
			each := max(h.expected().At(n.cfg.Speed), time.Microsecond)
			count = max(min(int(runLength/each), maxRun, h.queued.Len()/max(w.limit, h.slots)), 1)
		}
		w.start(h, h.dequeueFor(&n.cfg.Traits, count), nil)
	}
}

// keepPromise starts the task that was promised its slots if it can, and otherwise
// brings the promise up to date.
func (w *worker) keepPromise() {
	h := w.blocked
	if h == nil || w.promised != nil {
		return
	}
	since := w.promise.since
	w.blocked, w.promise = nil, promise{}
	switch {
	case h.queued.Empty() || h.gate > 0 || !w.willRun(h):
	case w.fits(h):
		w.start(h, h.dequeueFor(&w.n.cfg.Traits, 1), nil)
	default:
		w.blocked, w.promise = h, w.reserve(h.job.each(), since, 0, h.job.own())
	}
}

// willRun reports whether this node runs h's tasks when it has room for them.
func (w *worker) willRun(h *holding) bool {
	return w.takes(h.job) && !h.job.bars(w.n.cfg.Self.ID) && (!h.job.manifest.Verified() || !h.available(&w.n.cfg.Traits).Empty())
}

func (w *worker) takes(j *jobState) bool {
	return w.offers(j) && (j.ledger == nil || !j.ledger.fenced())
}

// offers gives the same answer for all jobs of one need.
func (w *worker) offers(j *jobState) bool {
	n, own := w.n, j.own()
	if w.leaving || w.diskShort || w.total(own)[inSlots] == 0 || !j.admits(n.cfg.Role) || !runs(j.manifest, n.Self()) {
		return false
	}
	needs := &j.manifest.Needs
	lack, _ := needs.Lack(&n.cfg.Traits, j.manifest.Trusted(n.cfg.Self.ID))
	return lack == 0 && (own || w.usable == w.limit || needs.Width() <= w.usable)
}

func (w *worker) fits(h *holding) bool { return w.unused(h.job.own()).holds(h.job.each()) > 0 }

// mayStart reports whether one of h's tasks fits now, and breaks no promise.
func (w *worker) mayStart(h *holding) bool {
	if fits := w.fits(h); !fits || !w.promise.active() {
		return fits
	}
	// One job's gangs could follow each other for ever, so a job that has had
	// nothing since before this one was booked goes first, once.
	if w.promised != nil && h.slots == 0 && max(h.waiting, h.served) < w.promise.since {
		return true
	}
	_, cautious := h.job.forecast(w.n.cfg.Speed)
	return w.promise.allows(h.job.each(), cautious)
}

// mayWait reports whether h's next task could be promised what it needs.
func (w *worker) mayWait(h *holding) bool {
	return !w.promise.active() && h.job.each() != narrow && !w.fits(h)
}

// waitingSlots returns the slots that the tasks which the node took on will fill next,
// but for those that are promised theirs.
func (w *worker) waitingSlots() (slots int) {
	for h := w.n.leased.first; h != nil; h = h.next {
		if h != w.blocked {
			slots += h.queued.Len() * h.job.manifest.Needs.Width()
		}
	}
	return slots
}
