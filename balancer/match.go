package balancer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Child is a node or a group, as its manager sees it.
type Child struct {
	Supply
	Delay    time.Duration // the predicted round trip from the manager
	Idleness float64       // breaks ties
}

// Want is a need, as a manager sees it.
type Want struct {
	Need
	From int // the child where the tasks wait, or -1 if they are outside the group
	// Ceiling is the highest cost of a slot that it takes.
	Ceiling time.Duration
	Refused []int // children whose slots the supplier has turned down
}

// Pairing advises some slots of a child to serve a want.
type Pairing struct{ Want, Child, Slots int }

// guess stands in for work that nothing has measured yet, when slots are ranked.
const guess = Work(time.Second)

// Match pairs idle slots with waiting tasks. Those with the smallest share
// choose first, and each takes the slots where its tasks would finish soonest.
// It takes the slots out of children's Free, and the tasks out of wants.
func Match(children []Child, wants []Want, level int) []Pairing {
	free := 0
	for _, c := range children {
		free += c.Idle()
	}
	var plan []Pairing
	order := byShare(wants)
	// The first pass gives each want an even part, and the second what is left.
	for pass := range 2 {
		for i, w := range order {
			limit := free
			if pass == 0 {
				limit = (free + len(order) - i - 1) / (len(order) - i)
			}
			if limit > 0 && wants[w].Tasks > 0 {
				var took int
				plan, took = serve(plan, children, &wants[w], w, limit, level)
				free -= took
			}
		}
	}
	return plan
}

func byShare(wants []Want) []int {
	order := make([]int, len(wants))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(wants[a].Share, wants[b].Share) })
	return order
}

// serve gives w up to limit of its best slots, and returns how many it took.
func serve(plan []Pairing, children []Child, w *Want, index, limit, level int) ([]Pairing, int) {
	type candidate struct {
		child  int
		offer  *Offer
		finish time.Duration
	}
	var candidates []candidate
	// The way between two children is at least as long as that to the further.
	var away time.Duration
	if w.From >= 0 {
		away = children[w.From].Delay
	}
	for c := range children {
		if slices.Contains(w.Refused, c) {
			continue
		}
		for o := range children[c].Free {
			offer := &children[c].Free[o]
			var finish time.Duration
			switch {
			case offer.Slots == 0:
				continue
			case c != w.From:
				finish = w.cost(offer.Speed(), max(children[c].Delay, away), level)
			case level > 0:
				finish = w.cost(offer.Speed(), 0, level-1)
			default:
				finish = cmp.Or(w.Work, guess).At(offer.Speed())
			}
			if finish <= w.Ceiling {
				candidates = append(candidates, candidate{c, offer, finish})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(
			cmp.Compare(a.finish.Round(time.Millisecond), b.finish.Round(time.Millisecond)),
			cmp.Compare(children[b.child].Idleness, children[a.child].Idleness))
	})
	took := 0
	for _, c := range candidates {
		n := min(c.offer.Slots, w.Tasks, limit-took)
		if c.offer.Volunteer {
			n = min(n, w.Open)
			w.Open -= n
		}
		if n == 0 {
			continue
		}
		c.offer.Slots -= n
		w.Tasks, w.Slots = w.Tasks-n, w.Slots+n
		w.Open = min(w.Open, w.Tasks)
		took += n
		if i := slices.IndexFunc(plan, func(p Pairing) bool { return p.Want == index && p.Child == c.child }); i >= 0 {
			plan[i].Slots += n
		} else {
			plan = append(plan, Pairing{index, c.child, n})
		}
	}
	return plan, took
}

// Owed returns how many of a group's busy slots should turn to a need, so that it
// gets its fair share. Slots that are busy but not with its tasks show that it has
// a rival, even if none has tasks waiting.
func Owed(n Need, slots, rivals int) int {
	fair := (slots + 1) / (max(rivals, 1) + 1)
	if 4*n.Slots >= 3*max(fair, 1) {
		return 0
	}
	return min(max(fair, 1)-n.Slots, n.Tasks)
}

// Spread picks children for slots busy slots that are owed to w, starting from
// the child with the given index.
func Spread(children []Child, w Want, slots, start int) []Pairing {
	var plan []Pairing
	for i := 0; i < len(children) && slots > 0; i++ {
		c := (start + i) % len(children)
		n := children[c].Slots
		if w.Open == 0 {
			n -= children[c].Volunteered
		}
		if n = min(n, slots); n > 0 && !slices.Contains(w.Refused, c) {
			plan = append(plan, Pairing{Child: c, Slots: n})
			slots -= n
		}
	}
	return plan
}

// Speed returns the speed in the middle of the offer's class.
func (o Offer) Speed() Speed {
	return Speed(math.Exp2(float64(o.Class-referenceClass) / classesPerDoubling))
}

// Idle returns the number of idle slots.
func (s Supply) Idle() int {
	n := 0
	for _, o := range s.Free {
		n += o.Slots
	}
	return n
}

// Add adds a child's supply to s.
func (s *Supply) Add(child Supply) {
	s.Slots += child.Slots
	s.Nodes += child.Nodes
	s.Volunteered += child.Volunteered
	for _, o := range child.Free {
		if o.Slots == 0 {
			continue
		}
		if i := slices.IndexFunc(s.Free, func(p Offer) bool { return p.Class == o.Class && p.Volunteer == o.Volunteer }); i >= 0 {
			s.Free[i].Slots += o.Slots
			continue
		}
		i, _ := slices.BinarySearchFunc(s.Free, o, func(a, b Offer) int { return cmp.Compare(b.Class, a.Class) })
		s.Free = slices.Insert(s.Free, i, o)
	}
}

// Withhold takes up to n of the fastest idle slots out of s.
func (s *Supply) Withhold(n int) {
	for i := range s.Free {
		took := min(n, s.Free[i].Slots)
		s.Free[i].Slots -= took
		n -= took
	}
	s.Free = slices.DeleteFunc(s.Free, func(o Offer) bool { return o.Slots == 0 })
}

// idleStep is the factor by which a group's idle slots must change to be told again.
// A manager that plans for the wrong number has the right one in the answer.
const idleStep = 4

// Crossed reports whether s differs enough from what was last told to be told again.
func (s Supply) Crossed(told Supply) bool {
	idle, before := s.Idle(), told.Idle()
	moved := Far(idle, before)
	if s.Nodes > 1 {
		moved = max(idle, before) > idleStep*min(idle, before)
	}
	if moved || s.Nodes != told.Nodes || Far(s.Slots, told.Slots) || Far(s.Volunteered, told.Volunteered) {
		return true
	}
	return len(s.Free) > 0 && len(told.Free) > 0 && s.Free[0].Class > told.Free[0].Class
}

// Far reports whether two counts differ by more than a quarter of the larger.
func Far(a, b int) bool { return 4*max(a-b, b-a) > max(a, b) }
