package baseline

import (
	"container/heap"

	"github.com/grovegrid/grove/balancer"
)

// slotSpeed returns how fast one more task would run on a node whose owner leaves
// idleness percent of it.
func slotSpeed(speed balancer.Speed, slots, busy int, idleness float64) balancer.Speed {
	return speed * balancer.Speed(min(float64(slots)*idleness/100/float64(busy+1), 1))
}

// ranking holds the hosts that can take a task, by their index, best first.
type ranking struct {
	ranks []rank
	place map[int]int
}

type rank struct {
	host  int
	busy  bool // the task would wait for a slot
	speed balancer.Speed
}

// best returns the host with the fastest free slot, or else the fastest busy one.
func (r *ranking) best() (host int, ok bool) {
	if len(r.ranks) == 0 {
		return 0, false
	}
	return r.ranks[0].host, true
}

func (r *ranking) set(to rank) {
	if i, ok := r.place[to.host]; !ok {
		heap.Push(r, to)
	} else if r.ranks[i] != to {
		r.ranks[i] = to
		heap.Fix(r, i)
	}
}

func (r *ranking) remove(host int) {
	if i, ok := r.place[host]; ok {
		heap.Remove(r, i)
	}
}

func (r *ranking) Len() int { return len(r.ranks) }

func (r *ranking) Less(i, j int) bool {
	a, b := r.ranks[i], r.ranks[j]
	if a.busy != b.busy {
		return b.busy
	}
	return a.speed > b.speed || (a.speed == b.speed && a.host < b.host)
}

func (r *ranking) Swap(i, j int) {
	r.ranks[i], r.ranks[j] = r.ranks[j], r.ranks[i]
	r.place[r.ranks[i].host], r.place[r.ranks[j].host] = i, j
}

func (r *ranking) Push(x any) {
	if r.place == nil {
		r.place = map[int]int{}
	}
	r.place[x.(rank).host] = len(r.ranks)
	r.ranks = append(r.ranks, x.(rank))
}

func (r *ranking) Pop() any {
	last := r.ranks[len(r.ranks)-1]
	r.ranks = r.ranks[:len(r.ranks)-1]
	delete(r.place, last.host)
	return last
}
