package place

import (
	"cmp"
	"math"
	"slices"
)

// The steps that the default may spend, where a step is about one message followed.
const (
	buildSteps  = 60_000
	refineSteps = 30_000
	// A big job gets this many steps for each rank instead, or it could try next to nothing.
	buildStepsPerRank = 500
)

// noise is a share of a time that is more than its rounding error, and less than matters.
const noise = 1e-9

// searcher is the default method. Around one cluster after another, it builds
// plans on ever more of the nearest clusters. It refines the best of them.
type searcher struct {
	*model
	best     Plan
	bestCost cost
	limit    int // of spent

	orders [][]int32 // ways to list the ranks so that peers are close together
	heavy  []int32   // the ranks, heaviest first, if their work differs
	plan   Plan      // being built
	seats  []int     // the hosts of the plan being built, one for each rank
	queue  *queue
	counts tally // by host
	fit    []int // by host
}

func (s *setting) search() Plan {
	x := searcher{
		model: s.model(), limit: max(buildSteps, buildStepsPerRank*min(s.ranks, 1<<14)), orders: s.orders(),
		plan: make(Plan, s.ranks), queue: newQueue(len(s.hosts)), counts: newTally(len(s.hosts)), fit: make([]int, len(s.hosts)),
	}
	if s.works != nil {
		x.heavy = s.heaviestFirst()
	}
	x.build()
	x.refine()
	return x.best
}

// unlearned is the default without what was learned of the job's behaviour.
func (s *setting) unlearned() Plan {
	j := s.job
	j.Compute, j.Communication, j.Sent = 0, 0, 0
	s.demand = j.demand()
	return s.search()
}

// build tries each cluster's smallest neighbourhood that holds the job, and then
// wider ones, so that a search that is cut short has seen the likeliest.
func (x *searcher) build() {
	var centres []int
	for c := range x.clusters {
		if x.clusters[c].room > 0 {
			centres = append(centres, c)
		}
	}
	promise := x.promise()
	slices.SortStableFunc(centres, func(a, b int) int { return cmp.Compare(promise[b], promise[a]) })
	x.try(x.nearest(centres[0], centres))
	var around [][]int
	for _, centre := range centres {
		if x.spent > x.limit/2 && len(around) > 0 {
			break
		}
		near := x.nearest(centre, centres)
		around = append(around, near)
		x.try(near[:x.holding(near)])
	}
	for extra := 1; extra < len(centres); extra += (extra + 1) / 2 {
		for _, near := range around {
			if n := x.holding(near) + extra; n < len(near) && x.spent < x.limit {
				x.try(near[:n])
			}
		}
	}
}

// promise rates each cluster by how much of the job it and its site could run, and how fast.
func (x *searcher) promise() []float64 {
	own, site := make([]float64, len(x.clusters)), make([]float64, len(x.sites))
	for h, c := range x.cluster {
		power := float64(min(x.room[h], max(x.free(h), 1))) * float64(x.hosts[h].Speed)
		own[c] += power
		site[x.clusters[c].site] += power
	}
	for c := range own {
		own[c] += site[x.clusters[c].site]
	}
	return own
}

// nearest returns clusters in the order of their distance from one of them.
// Those of one site stay together, and the roomier come first among equals.
func (x *searcher) nearest(centre int, clusters []int) []int {
	bytes := x.message * float64(x.width())
	home := x.clusters[centre].site
	distance := make([]float64, len(x.clusters))
	for _, c := range clusters {
		if c != centre {
			distance[c] = x.between(centre, c).carry(bytes)
		}
	}
	x.spent += 16 * len(clusters)
	abroad := func(c int) int {
		if x.clusters[c].site == home {
			return 0
		}
		return 1
	}
	near := slices.Clone(clusters)
	slices.SortFunc(near, func(a, b int) int {
		if d := cmp.Or(abroad(a)-abroad(b), cmp.Compare(distance[a], distance[b])); d != 0 {
			return d
		}
		p, q := &x.clusters[a], &x.clusters[b]
		return cmp.Or(x.sites[q.site].room-x.sites[p.site].room, p.site-q.site, q.room-p.room, a-b)
	})
	return near
}

// holding returns how many of the first clusters it takes to hold the job.
func (x *searcher) holding(clusters []int) (n int) {
	for room := 0; room < x.ranks; n++ {
		room += x.clusters[clusters[n]].room
	}
	return n
}

// try builds plans on some clusters: the one that computes soonest, and ones that
// accept ever slower hosts in order to use fewer.
func (x *searcher) try(clusters []int) {
	soonest := x.soonest(clusters)
	if x.heavy != nil {
		x.offer(x.heavy)
	} else if x.best != nil && soonest >= x.bestCost.time() {
		return
	}
	x.seats = x.seats[:0]
	for _, c := range clusters {
		for _, h := range x.clusters[c].children {
			x.seat(h, x.counts.count[h])
		}
	}
	x.offerOrders()
	for limit, before := soonest*(1+noise), 0; limit < x.bestCost.time() && x.spent < x.limit; limit *= 1.25 {
		room := x.fitWithin(clusters, limit)
		if room != before && room >= x.ranks {
			x.pack(clusters)
			x.offerOrders()
		}
		if before = room; limit == 0 {
			break
		}
	}
}

// time returns how long a host computes so many average ranks.
func (x *searcher) time(host, ranks int) float64 {
	return x.computing(host, burden{ranks, float64(ranks) * x.mean, x.mean})
}

// soonest fills seats and counts with the places where average ranks end soonest,
// the best first, and returns when the last one ends. Equal hosts take turns,
// which spreads the messages over their ports.
func (x *searcher) soonest(clusters []int) (last float64) {
	x.queue.clear()
	x.counts.clear()
	for _, c := range clusters {
		for _, h := range x.clusters[c].children {
			if x.room[h] > 0 {
				x.queue.add(h, x.time(h, 1))
			}
		}
	}
	x.spent += 4*x.queue.size() + 8*x.ranks
	for x.seats = x.seats[:0]; len(x.seats) < x.ranks; {
		h := x.queue.least().item
		x.seats = append(x.seats, h)
		x.counts.add(h, 1)
		n := x.counts.count[h]
		if last = max(last, x.time(h, n)); n == x.room[h] {
			x.queue.remove(h)
		} else {
			x.queue.change(h, x.time(h, n+1)*(1+noise*float64(n)))
		}
	}
	return last
}

// fitWithin sets how many ranks each host computes within a time, and returns their sum.
func (x *searcher) fitWithin(clusters []int, limit float64) (room int) {
	for _, c := range clusters {
		for _, h := range x.clusters[c].children {
			low, high := 0, x.room[h]
			for n := high; low < high; n = (low + high + 1) / 2 {
				if x.spent += 2; x.time(h, n) <= limit {
					low = n
				} else if high = n - 1; !x.oversubscribe {
					break // free slots do not slow each other
				}
			}
			x.fit[h] = low
			room += low
		}
	}
	return room
}

// pack fills seats from the first clusters, and in each from the hosts that fit most.
func (x *searcher) pack(clusters []int) {
	x.seats = x.seats[:0]
	for _, c := range clusters {
		x.queue.clear()
		for _, h := range x.clusters[c].children {
			if x.fit[h] > 0 {
				x.queue.add(h, -float64(x.fit[h])-math.Atan(float64(x.hosts[h].Speed))/2) // speed only breaks ties
			}
		}
		x.spent += 8 * x.queue.size()
		for x.queue.size() > 0 {
			h := x.queue.least().item
			x.queue.remove(h)
			if x.seat(h, min(x.fit[h], x.ranks-len(x.seats))); len(x.seats) == x.ranks {
				return
			}
		}
	}
}

func (x *searcher) seat(host, ranks int) {
	for range ranks {
		x.seats = append(x.seats, host)
	}
}

func (x *searcher) offerOrders() {
	for _, order := range x.orders {
		x.offer(order)
		if x.oversubscribe && x.heavy != nil && x.mean > 0 {
			x.pour(order)
		}
	}
}

// pour gives each seat an average rank's work, in place of one rank.
func (x *searcher) pour(order []int32) {
	poured := 0.0
	for _, rank := range order {
		work := x.work(int(rank)) / x.mean
		x.plan[rank] = x.seats[min(int(poured+work/2), x.ranks-1)]
		poured += work
	}
	x.keepBetter()
}

// offer gives the seats to the ranks in an order.
func (x *searcher) offer(order []int32) {
	for i, rank := range order {
		x.plan[rank] = x.seats[i]
	}
	x.keepBetter()
}

func (x *searcher) keepBetter() {
	if c := x.cost(x.plan); x.best == nil || c.beats(x.bestCost) {
		x.best, x.bestCost = append(x.best[:0], x.plan...), c
	}
}

// beats prefers the shorter time, and between equal times the smaller cut.
func (c cost) beats(other cost) bool {
	t, u := c.time(), other.time()
	return t < u*(1-noise) || t <= u*(1+noise) && c.cut < other.cut
}
