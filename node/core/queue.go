package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// queue is a list of holdings by priority, and then the one that was served longest ago first.
type queue struct {
	line
	len    int
	picky  int // of them, those that the recruiter seeks nodes for
	pushes uint64
	// kinds has the same holdings again, so that any number which cannot start are passed over at once.
	kinds  []*kind
	byNeed map[need]*kind
}

// need is all that decides which nodes could run a job's tasks, and how much of one a task takes.
type need struct {
	each                        amounts
	memory                      balancer.Bytes
	net, wasm, away, volunteers bool
	labels, paths               string
	origin                      overlay.ID
	caller                      job.Caller
}

func (j *jobState) need() need {
	m, n := j.manifest, &j.manifest.Needs
	return need{j.each(), n.Memory, n.Net, n.Wasm, n.Away, m.Volunteers, strings.Join(n.Require, "\x00"), strings.Join(n.Paths, "\x00"), m.Origin.ID, m.Caller}
}

// kind is the holdings of a queue that have one need, in the queue's order.
type kind struct {
	line
	need  need
	place int // in queue.kinds
}

// queuing is a holding's place in a queue.
type queuing struct {
	inQueue *queue
	kind    *kind
	pushed  uint64
	neighbours
	alike neighbours // in its kind
}

type neighbours struct{ prev, next *holding }

func inQueue(h *holding) *neighbours { return &h.neighbours }
func inKind(h *holding) *neighbours  { return &h.alike }

// line is a list of holdings, which one of those two functions threads.
type line struct{ first, last *holding }

// insert puts h behind those of its priority, which it looks for from both ends.
func (l *line) insert(h *holding, in func(*holding) *neighbours) {
	at := neighbours{prev: l.last}
	for front := l.first; at.prev != nil && at.prev.priority() < h.priority(); front = in(front).next {
		if front.priority() < h.priority() {
			at = neighbours{in(front).prev, front}
			break
		}
		at = neighbours{in(at.prev).prev, at.prev}
	}
	l.join(at.prev, h, in)
	l.join(h, at.next, in)
}

// join makes b follow a. Either may be nil, for an end of the line.
func (l *line) join(a, b *holding, in func(*holding) *neighbours) {
	if a != nil {
		in(a).next = b
	} else {
		l.first = b
	}
	if b != nil {
		in(b).prev = a
	} else {
		l.last = a
	}
}

// maxScan bounds the holdings that one decision looks at, however many jobs wait.
const maxScan = 128

// priority is 0 except at the origin, where all jobs are one submitter's.
func (h *holding) priority() int32 {
	if h.atOrigin() {
		return h.job.manifest.Priority
	}
	return 0
}

func (q *queue) push(h *holding) {
	wants := h.job.need()
	k := q.byNeed[wants]
	if k == nil {
		if k = (&kind{need: wants, place: len(q.kinds)}); q.byNeed == nil {
			q.byNeed = map[need]*kind{}
		}
		q.byNeed[wants], q.kinds = k, append(q.kinds, k)
	}
	q.pushes++
	h.inQueue, h.kind, h.pushed = q, k, q.pushes
	q.insert(h, inQueue)
	k.insert(h, inKind)
	q.count(h, 1)
}

func (q *queue) count(h *holding, by int) {
	if q.len += by; h.recruits() {
		q.picky += by
	}
}

func (q *queue) remove(h *holding) {
	k := h.kind
	q.join(h.prev, h.next, inQueue)
	if k.join(h.alike.prev, h.alike.next, inKind); k.first == nil {
		end := len(q.kinds) - 1
		q.kinds[k.place], q.kinds[end].place = q.kinds[end], k.place
		q.kinds = slices.Delete(q.kinds, end, end+1)
		delete(q.byNeed, k.need)
	}
	h.queuing = queuing{}
	q.count(h, -1)
}

// choice says what a free slot, here or elsewhere, may be given.
type choice struct {
	eligible func(*holding) bool
	turn     func(*holding) float64
	// depth returns how many holdings of the same kind as this one are worth looking at.
	depth func(*holding) int
}

// next returns the eligible holding whose turn is lowest, of those with the highest priority among
// the first maxScan, or else the first that is eligible. Leased ones go before
// the stock: the node asked for them because their turn had come.
func (n *Node) next(c choice) *holding {
	for _, q := range [...]*queue{&n.leased, &n.stock} {
		var best *holding
		var lowest float64
		for h, seen := q.first, 0; h != nil && seen < maxScan && (best == nil || h.priority() == best.priority()); h, seen = h.next, seen+1 {
			if t := c.turn(h); (best == nil || t < lowest) && c.eligible(h) {
				if best, lowest = h, t; t == 0 {
					break
				}
			}
		}
		if best == nil && q.len > maxScan {
			best = q.firstEligible(c)
		}
		if best != nil {
			return best
		}
	}
	return nil
}

func (q *queue) firstEligible(c choice) (best *holding) {
	for _, k := range q.kinds {
		for h, left := k.first, c.depth(k.first); h != nil && left > 0 && (best == nil || h.before(best)); h, left = h.alike.next, left-1 {
			if c.eligible(h) {
				best = h
			}
		}
	}
	return best
}

func (h *holding) before(other *holding) bool {
	return cmp.Or(cmp.Compare(other.priority(), h.priority()), cmp.Compare(h.pushed, other.pushed)) < 0
}

// turn orders jobs for a slot on that path, at a node that has the parts with
// those marks: see balancer.Contender.
func (h *holding) turn(path overlay.Path, marks []uint32) float64 {
	n, slots := h.n, h.slots*h.job.manifest.Needs.Width()
	// Other policies share slots evenly. A wide task's turn must come for it to be promised slots.
	if n.cfg.Policy != nil || (slots == 0 && h.job.each() != narrow) {
		return float64(slots)
	}
	return balancer.Contender{
		Slots: slots, Waited: n.now - max(h.waiting, h.served), Work: h.expected(),
		Lacking: h.lacking(path, marks), Remote: n.cfg.Path.Shared(path) == n.cfg.Path.Top(),
	}.Turn()
}
