package place

import "math"

// strain is a smooth stand-in for time: it falls when any bottleneck eases.
func (c cost) strain() float64 {
	return c.time() + 0.1*(math.Sqrt(math.Sqrt(c.compute.powers))+math.Sqrt(math.Sqrt(c.exchange.powers)))
}

// refine moves or swaps one rank at a time, for as long as steps are left.
func (x *searcher) refine() {
	plan, now := append(x.plan[:0], x.best...), x.bestCost
	v := x.vacancies()
	for _, h := range plan {
		v.take(h)
	}
	limit := x.spent + refineSteps
	for tries := 0; tries < 30*x.ranks && x.spent < limit; tries++ {
		rank, other := x.rand.IntN(x.ranks), x.rand.IntN(x.ranks)
		if tries%2 == 0 {
			for plan[rank] != now.slowest {
				rank = (rank + 1) % x.ranks
			}
		}
		from, to := plan[rank], plan[other]
		switch x.rand.IntN(4) {
		case 0:
			near := x.clusters[x.cluster[to]].children
			if h := near[x.rand.IntN(len(near))]; v.has(h) {
				to = h
			}
		case 1:
			if x.peers = x.AppendPeers(x.peers[:0], rank); len(x.peers) > 0 {
				to = plan[x.peers[x.rand.IntN(len(x.peers))]]
				for plan[other] != to {
					other = (other + 1) % x.ranks
				}
			}
		}
		if x.spent += 8 + x.ranks/4; to == from {
			continue
		}
		swap := !v.has(to) || plan[other] == to && x.rand.IntN(2) == 0
		if plan[rank] = to; swap {
			plan[other] = from
		}
		c := x.cost(plan)
		if c.strain() >= now.strain() {
			if plan[rank] = from; swap {
				plan[other] = to
			}
			continue
		}
		if now = c; !swap {
			v.release(from)
			v.take(to)
		}
		if c.beats(x.bestCost) {
			x.best, x.bestCost = append(x.best[:0], plan...), c
		}
	}
}
