package core

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

// queue is a list of holdings by priority, and then the one that was served longest ago first.
type queue struct {
	first, last *holding
	len         int
	picky       int // of them, those that the recruiter seeks nodes for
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
	h.inQueue, h.prev = q, q.last
	for h.prev != nil && h.prev.priority() < h.priority() {
		h.prev, h.next = h.prev.prev, h.prev
	}
	if h.prev != nil {
		h.prev.next = h
	} else {
		q.first = h
	}
	if h.next != nil {
		h.next.prev = h
	} else {
		q.last = h
	}
	q.count(h, 1)
}

func (q *queue) count(h *holding, by int) {
	if q.len += by; h.recruits() {
		q.picky += by
	}
}

func (q *queue) remove(h *holding) {
	if h.prev != nil {
		h.prev.next = h.next
	} else {
		q.first = h.next
	}
	if h.next != nil {
		h.next.prev = h.prev
	} else {
		q.last = h.prev
	}
	h.inQueue, h.prev, h.next = nil, nil, nil
	q.count(h, -1)
}

// next returns the eligible holding whose turn is lowest, of those with the highest priority.
// Leased ones go before
// the stock: the node asked for them because their turn had come.
func (n *Node) next(eligible func(*holding) bool, turn func(*holding) float64) *holding {
	for _, q := range [...]*queue{&n.leased, &n.stock} {
		var best *holding
		var lowest float64
		for h, seen := q.first, 0; h != nil && (best == nil || seen < maxScan && h.priority() == best.priority()); h, seen = h.next, seen+1 {
			if t := turn(h); (best == nil || t < lowest) && eligible(h) {
				if best, lowest = h, t; t == 0 {
					break
				}
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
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
