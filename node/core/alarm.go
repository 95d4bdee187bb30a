package core

import (
	"container/heap"
	"time"

	"github.com/grovegrid/grove/overlay"
)

// alarm calls ring once its time has come. It may ring early, when the reason
// for an earlier time has passed, so ring checks for itself what is due.
type alarm struct {
	ring  func()
	at    time.Duration
	order uint64 // of setting: breaks ties
	place int    // in the heap, from 1; 0 if it is not set
}

// alarms is a heap of the alarms that are set.
type alarms struct {
	set   []*alarm
	count uint64
}

// by makes a ring no later than at.
func (h *alarms) by(a *alarm, at time.Duration) {
	if at == overlay.Never || (a.place > 0 && a.at <= at) {
		return
	}
	h.count++
	a.at, a.order = at, h.count
	if a.place > 0 {
		heap.Fix(h, a.place-1)
	} else {
		heap.Push(h, a)
	}
}

func (h *alarms) stop(a *alarm) {
	if a.place > 0 {
		heap.Remove(h, a.place-1)
	}
}

func (h *alarms) next() time.Duration {
	if len(h.set) == 0 {
		return overlay.Never
	}
	return h.set[0].at
}

func (h *alarms) ringDue(now time.Duration) {
	for last := h.count; h.next() <= now && h.set[0].order <= last; {
		heap.Pop(h).(*alarm).ring()
	}
}

func (h *alarms) Len() int { return len(h.set) }

func (h *alarms) Less(i, j int) bool {
	a, b := h.set[i], h.set[j]
	return a.at < b.at || (a.at == b.at && a.order < b.order)
}

func (h *alarms) Swap(i, j int) {
	h.set[i], h.set[j] = h.set[j], h.set[i]
	h.set[i].place, h.set[j].place = i+1, j+1
}

func (h *alarms) Push(x any) {
	a := x.(*alarm)
	h.set = append(h.set, a)
	a.place = len(h.set)
}

func (h *alarms) Pop() any {
	last := len(h.set) - 1
	a := h.set[last]
	h.set[last], h.set, a.place = nil, h.set[:last], 0
	return a
}
