package sim

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// happening is an event for a host, or a function to call. One for a host is
// dropped if the host has been switched off since. With neither an event nor a
// function, it wakes the host if that is still due.
type happening struct {
	host  *Host
	boot  uint32
	link  *link // if set, the event is lost when that link has broken
	event core.Event
	also  core.Event // arrives with event, if set
	do    func()
}

// agenda orders happenings by time, and then by when they were added. It is a
// four-way heap of small keys, since the simulator spends most of its time here.
type agenda struct {
	keys  []key
	items []happening
	spare []uint32 // unused places in items
	count uint64
}

type key struct {
	at    time.Duration
	order uint64
	item  uint32
}

func (k key) before(o key) bool { return k.at < o.at || (k.at == o.at && k.order < o.order) }

func (a *agenda) next() time.Duration {
	if len(a.keys) == 0 {
		return overlay.Never
	}
	return a.keys[0].at
}

func (a *agenda) push(at time.Duration, h happening) {
	a.count++
	k := key{at, a.count, uint32(len(a.items))}
	if last := len(a.spare) - 1; last >= 0 {
		k.item, a.spare = a.spare[last], a.spare[:last]
		a.items[k.item] = h
	} else {
		if len(a.items) == cap(a.items) {
			// append would grow a long list by only a quarter, and copy it far more often.
			a.items, a.keys = slices.Grow(a.items, len(a.items)), slices.Grow(a.keys, len(a.items))
		}
		a.items = append(a.items, h)
	}
	i := len(a.keys)
	a.keys = append(a.keys, k)
	for ; i > 0 && k.before(a.keys[(i-1)/4]); i = (i - 1) / 4 {
		a.keys[i] = a.keys[(i-1)/4]
	}
	a.keys[i] = k
}

func (a *agenda) pop() (time.Duration, happening) {
	top, n := a.keys[0], len(a.keys)-1
	k, i := a.keys[n], 0
	for first := 1; first < n; first = 4*i + 1 {
		least := first
		for c := first + 1; c < min(first+4, n); c++ {
			if a.keys[c].before(a.keys[least]) {
				least = c
			}
		}
		if !a.keys[least].before(k) {
			break
		}
		a.keys[i], i = a.keys[least], least
	}
	a.keys[i] = k
	a.keys = a.keys[:n]
	h := a.items[top.item]
	a.items[top.item] = happening{}
	a.spare = append(a.spare, top.item)
	if len(a.spare) > max(4*n, fewSpares) {
		a.compact()
	}
	return top.at, h
}

// fewSpares is how many unused places are not worth giving back.
const fewSpares = 1 << 12

// compact gives back the room that a flood took, as when all nodes join at once.
func (a *agenda) compact() {
	items := make([]happening, len(a.keys))
	for i := range a.keys {
		items[i], a.keys[i].item = a.items[a.keys[i].item], uint32(i)
	}
	a.keys, a.items, a.spare = slices.Clone(a.keys), items, nil
}
