package place

import (
	"cmp"
	"slices"
)

// The baselines of Senger's thesis (section 7.3.2). They place one rank at a time
// and know nothing of communication.

// vacancies follows which hosts have room left.
type vacancies struct {
	*setting
	taken []int // by host
	open  []int // in no order
	at    []int // by host: its position in open
}

func (s *setting) vacancies() *vacancies {
	v := &vacancies{setting: s, taken: make([]int, len(s.hosts)), at: make([]int, len(s.hosts))}
	for h := range s.hosts {
		if v.has(h) {
			v.at[h], v.open = len(v.open), append(v.open, h)
		}
	}
	return v
}

func (v *vacancies) has(host int) bool { return v.taken[host] < v.room[host] }

// draw returns a host with room, all alike.
func (v *vacancies) draw() int { return v.open[v.rand.IntN(len(v.open))] }

func (v *vacancies) take(host int) {
	if v.taken[host]++; !v.has(host) {
		last := v.open[len(v.open)-1]
		v.open[v.at[host]], v.at[last] = last, v.at[host]
		v.open = v.open[:len(v.open)-1]
	}
}

func (v *vacancies) release(host int) {
	if !v.has(host) {
		v.at[host], v.open = len(v.open), append(v.open, host)
	}
	v.taken[host]--
}

// queued returns Zhou and Ferrari's load index, the length of the run queue, for each slot.
func (v *vacancies) queued(host int) float64 {
	return float64(v.hosts[host].Running+v.taken[host]*v.slots) / float64(v.hosts[host].Slots)
}

// each builds a plan from one choice for each rank.
func (v *vacancies) each(choose func() int) Plan {
	plan := make(Plan, v.ranks)
	for rank := range plan {
		plan[rank] = choose()
		v.take(plan[rank])
	}
	return plan
}

// least returns a function that finds the host with room whose index is least.
// Between two calls, only the host that was found and the origin may take a rank.
func (v *vacancies) least(index func(host int) float64) func() int {
	q := newQueue(len(v.hosts))
	for _, h := range v.open {
		q.add(h, index(h))
	}
	return func() int {
		for {
			switch h := q.least().item; {
			case !v.has(h):
				q.remove(h)
			case q.least().key != index(h):
				q.change(h, index(h))
			default:
				return h
			}
		}
	}
}

func (s *setting) random() Plan {
	v := s.vacancies()
	return v.each(v.draw)
}

// polls is how many hosts Lowest asks for each rank.
const polls = 5

func (s *setting) lowest() Plan {
	v := s.vacancies()
	return v.each(func() int {
		best := v.draw()
		for range polls - 1 {
			if h := v.draw(); v.queued(h) < v.queued(best) {
				best = h
			}
		}
		return best
	})
}

// distedLimit is the queue above which Disted finds no host worth a transfer.
const distedLimit = 2

func (s *setting) disted() Plan {
	v := s.vacancies()
	least := v.least(v.queued)
	return v.each(func() int {
		h := least()
		if v.queued(h) > distedLimit && v.has(s.origin) {
			return s.origin
		}
		return h
	})
}

// global differs from central in what its master knows: hosts report only a
// significant change, taken here as half a process for each slot.
func (s *setting) global() Plan {
	v := s.vacancies()
	return v.each(v.least(func(h int) float64 { return float64(int(2 * v.queued(h))) }))
}

func (s *setting) central() Plan {
	v := s.vacancies()
	return v.each(v.least(v.queued))
}

func (s *setting) dpwp() Plan {
	return s.circle(func(h *Host) float64 { return float64(h.Running) })
}

func (s *setting) dpwpOnWork() Plan {
	return s.circle(func(h *Host) float64 { return seconds(h.Load) })
}

// circle lists the hosts by load over capacity, the faster first among equals,
// and goes round the list. A turn gives a host one rank for each free slot, or just one.
func (s *setting) circle(load func(*Host) float64) Plan {
	v := s.vacancies()
	index := func(h int) float64 { return load(&s.hosts[h]) / s.capacity(h) }
	list := slices.SortedStableFunc(slices.Values(v.open), func(a, b int) int {
		return cmp.Or(cmp.Compare(index(a), index(b)), cmp.Compare(s.hosts[b].Speed, s.hosts[a].Speed))
	})
	plan := make(Plan, 0, s.ranks)
	for i := 0; len(plan) < s.ranks; i++ {
		// Under hard limits one round is enough, and without them no host fills up.
		h := list[i%len(list)]
		for range min(max(s.free(h), 1), s.ranks-len(plan)) {
			plan = append(plan, h)
		}
	}
	return plan
}

// tlba descends the tree for each rank, always into the child that would have the
// fewest processes for its capacity.
func (s *setting) tlba() Plan {
	root, plan := s.tree(), make(Plan, s.ranks)
	index := func(b *branch) float64 { return float64(b.running+s.slots) / b.capacity }
	for rank := range plan {
		b := root
		for len(b.children) > 0 {
			var next *branch
			for _, child := range b.children {
				if child.room > 0 && (next == nil || index(child) < index(next)) {
					next = child
				}
			}
			b = next
			b.running, b.room = b.running+s.slots, b.room-1
		}
		plan[rank] = b.host
	}
	return plan
}
