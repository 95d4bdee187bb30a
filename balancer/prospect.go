package balancer

import (
	"math"
	"slices"
	"time"
)

// Prospect is what a wider group usually has to offer.
type Prospect struct {
	Speed Speed         // of its fastest idle slots
	Delay time.Duration // the round trip to one of its children
	// Distance is the group's level in the tree: 0 for a cluster, 1 for a site.
	Distance int
}

// margins is how much sooner a task must be predicted to end for it to leave its
// node, its cluster or its site. They are wider than the error of a measured
// speed, which alone must never send work away.
var margins = [...]float64{1.1, 1.2, 1.25}

const (
	// lanRate, in bytes a second, stands in for a bandwidth that no transfer has measured yet.
	lanRate = 100e6
	// wideShare is the part of a link between sites that one task may count on: the
	// tasks of a burst cross it together, beside everyone else's traffic.
	wideShare = 0.03
)

// Transfer returns what moving size bytes is charged, at a distance and a
// measured bandwidth, which is 0 if unknown.
func Transfer(size Bytes, bandwidth float64, distance int) time.Duration {
	if bandwidth <= 0 {
		bandwidth = lanRate
	}
	if distance >= wide {
		bandwidth *= wideShare
	}
	return scale(time.Second, float64(size)/bandwidth)
}

// wide is the distance between sites.
const wide = 2

// cost ranks a slot at a distance for one of n's tasks.
func (n Need) cost(speed Speed, delay time.Duration, distance int) time.Duration {
	work := n.Work
	if work == 0 {
		work = guess
	}
	return scale(searchTrips*delay+Transfer(n.Bytes, 0, distance)+work.At(speed), margins[min(distance, len(margins)-1)])
}

// searchTrips is how many round trips a far slot costs: two from the demand to the
// task's start, up to three to open a link, and one for its result and receipt.
const searchTrips = 6

// Ceiling returns the cost above which n's tasks do better to look further.
// While their work is unknown, any near slot will do.
func (n Need) Ceiling(further []Prospect) time.Duration {
	ceiling := Forever
	if n.Work > 0 {
		for _, p := range further {
			ceiling = min(ceiling, n.cost(p.Speed, p.Delay, p.Distance))
		}
	}
	return ceiling
}

// Outlook follows what a manager's own group usually has to offer.
type Outlook struct {
	class float64
	told  Prospect
	looks int // since told changed
}

// outlookWeight is the weight of one look at the idle slots.
const outlookWeight = 1.0 / 64

// outlookLooks is the fewest looks between two changes.
const outlookLooks = 256

// Observe looks at a group's idle slots, and reports whether its Prospect has changed.
func (o *Outlook) Observe(s Supply, delay func() time.Duration, distance int) bool {
	if len(s.Free) == 0 {
		return false
	}
	best := s.Free[0]
	if o.told.Speed == 0 {
		o.class = float64(best.Class)
	}
	o.class += (float64(best.Class) - o.class) * outlookWeight
	told := float64(o.told.Speed.Class())
	// Every change is passed down the whole tree, so it must be both clear and rare.
	if o.looks++; o.told.Delay > 0 && (math.Abs(o.class-told) < 0.9 || o.looks < outlookLooks) {
		return false
	}
	best.Class = int(o.class + 0.5)
	before := o.told
	o.told, o.looks = Prospect{best.Speed(), delay(), distance}, 0
	return o.told != before
}

// Prospects returns the group's own prospect, followed by those further out.
func (o *Outlook) Prospects(further []Prospect) []Prospect {
	if o.told.Speed == 0 {
		return further
	}
	return slices.Concat([]Prospect{o.told}, further)
}
