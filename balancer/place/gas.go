package place

// GAS, from section 7.3 of Senger's thesis.
const (
	population = 100
	crossover  = 0.7
	mutation   = 0.01  // of each gene
	probe      = 32768 // bytes in the message that measures a link

	// What the thesis leaves open.
	generations = 200
	gasSteps    = 200e6
)

// epsilon is the thesis's e in seconds, which it leaves open too. These values serve
// GAS best. With a small one and no limits, it piles all ranks on one host.
func (s *setting) epsilon() float64 {
	if s.oversubscribe {
		return 100
	}
	return 1
}

type individual struct {
	plan    Plan
	fitness float64
}

// gas breeds plans by tournaments of two and one-point crossover, and always keeps the fittest.
func (s *setting) gas() Plan {
	v, judge := s.vacancies(), s.gasJudge()
	parents, children := make([]individual, population), make([]individual, population)
	for i := range parents {
		plan := v.each(v.draw)
		v.vacate(plan)
		parents[i], children[i].plan = individual{plan, judge.fitness(plan)}, make(Plan, s.ranks)
	}
	pick := func() Plan {
		a, b := parents[s.rand.IntN(population)], parents[s.rand.IntN(population)]
		return fitter(a, b).plan
	}
	for generation := 0; ; generation++ {
		best := parents[0]
		for _, p := range parents {
			best = fitter(best, p)
		}
		if generation == generations || s.spent > gasSteps {
			return best.plan
		}
		copy(children[0].plan, best.plan)
		children[0].fitness = best.fitness
		for i := 1; i < population; i++ {
			plan := children[i].plan
			copy(plan, pick())
			if s.rand.Float64() < crossover {
				cut := s.rand.IntN(s.ranks)
				copy(plan[cut:], pick()[cut:])
			}
			v.mutate(plan)
			children[i].fitness = judge.fitness(plan)
		}
		parents, children = children, parents
	}
}

func fitter(a, b individual) individual {
	if b.fitness > a.fitness {
		return b
	}
	return a
}

// mutate draws some genes anew, and also those that overfill a host.
func (v *vacancies) mutate(plan Plan) {
	for rank, h := range plan {
		if v.rand.Float64() < mutation || !v.has(h) {
			plan[rank] = v.draw()
		}
		v.take(plan[rank])
	}
	v.vacate(plan)
}

func (v *vacancies) vacate(plan Plan) {
	for _, h := range plan {
		v.release(h)
	}
}

// gasJudge reuses its memory from one plan to the next.
type gasJudge struct {
	*census
	loads []float64 // by host, in seconds
}

func (s *setting) gasJudge() gasJudge { return gasJudge{s.census(), make([]float64, len(s.hosts))} }

// fitness is equation 7.6.
func (j gasJudge) fitness(plan Plan) float64 {
	processing, network := j.costs(plan)
	return (1-j.talk)/(processing+j.epsilon()) + j.talk/(network+j.epsilon())
}

// costs returns the sums of equations 7.3 and 7.5: each rank's time after the load
// that its host has so far, and the time of one message for each pair of ranks.
// The thesis's hosts have one slot; here a host's slots share its load.
func (j gasJudge) costs(plan Plan) (processing, network float64) {
	j.take(plan)
	for _, h := range j.byHost.keys {
		j.loads[h] = seconds(j.hosts[h].Load) / j.capacity(h) * j.slowdown(h, j.byHost.count[h])
	}
	for rank, h := range plan {
		processing += j.work(rank)/float64(j.hosts[h].Speed) + j.loads[h]
		j.loads[h] += j.work(rank) * float64(j.slots) / j.capacity(h)
	}
	for _, h := range j.byHost.keys {
		here, cluster := j.byHost.count[h], j.cluster[h]
		network += float64(here*(j.byCluster.count[cluster]-here)) / 2 * j.inside(cluster).carry(probe)
	}
	j.eachPipe(func(l Link, pairs int) { network += float64(pairs) * l.carry(probe) })
	return processing, network
}
