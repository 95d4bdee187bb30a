package admit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// The paper's table 5.
const (
	querySeconds = 5
	ruleCount    = 200
	firstFitness = 200
	tax          = 0.1
	evolveEvery  = 50
	replaced     = ruleCount / 10
	mutation     = 0.01
)

// A message or an action is four bits: whether something rises, and by how much.
const (
	symbols = 4
	rises   = 0b1000
	size    = 0b0111
	allBits = rises | size
)

// changes is the paper's table 2: where each size of change in response time ends.
var changes = [7]float64{0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.85}

// rule is a classifier. Its condition has # where care has 0, and bits elsewhere.
type rule struct {
	care, bits, action int
	fitness            float64
}

func (r rule) matches(message int) bool { return (message^r.bits)&r.care == 0 }

// classifier is the learning classifier system of Pinto and Dantas.
type classifier struct {
	most  int
	rules [ruleCount]rule
	// threshold keeps its fraction, or small steps would never move a small one.
	threshold float64
	pot       float64
	acted     int // the rule that answered the last query
	response  float64
	since     window // the last query
	seed      uint64
	queries   uint64
}

func newClassifier(cores int, seed uint64) *classifier {
	c := &classifier{most: Most(cores), threshold: float64(cores), seed: seed}
	random := c.random()
	for i := range c.rules {
		c.rules[i] = rule{action: random.IntN(allBits + 1), fitness: firstFitness}
		for position := range symbols {
			c.rules[i].draw(position, random)
		}
	}
	return c
}

// random has a stream for each query, so that there is no generator to save.
func (c *classifier) random() *rand.Rand { return rand.New(rand.NewPCG(c.seed, c.queries)) }

// draw sets a symbol of the condition to 0, 1 or #.
func (r *rule) draw(position int, random *rand.Rand) {
	bit := 1 << position
	r.care, r.bits = r.care|bit, r.bits&^bit
	switch random.IntN(3) {
	case 1:
		r.bits |= bit
	case 2:
		r.care &^= bit
	}
}

func (c *classifier) Limit() int { return int(math.Round(min(max(c.threshold, 1), float64(c.most)))) }

func (c *classifier) Observe(p Period) {
	if !p.Waiting {
		return
	}
	if c.since.add(p); c.since.span < querySeconds || c.since.ended == 0 {
		return
	}
	// Behind a queue, response time is proportional to the time from one end to the next.
	response := c.since.span / c.since.ended
	c.query(encode(cmp.Or(c.response, response), response), response < c.response)
	c.response, c.since = response, window{}
}

// encode turns a change in response time into a message.
func encode(before, after float64) int {
	message, _ := slices.BinarySearch(changes[:], math.Abs(after-before)/before)
	if after > before {
		message |= rises
	}
	return message
}

// apply returns a threshold after an action.
func apply(action int, threshold float64) float64 {
	if action&rises != 0 {
		return threshold * (1 + steps[action&size])
	}
	return threshold * (1 - steps[action&size])
}

func (c *classifier) query(message int, improved bool) {
	if improved {
		c.rules[c.acted].fitness += c.pot
		c.pot = 0
	}
	c.queries++
	random := c.random()
	if c.queries%evolveEvery == 0 {
		c.evolve(random)
	}
	c.acted = c.fittest(message, random)
	winner := &c.rules[c.acted]
	paid := tax * winner.fitness
	winner.fitness -= paid
	c.pot += paid
	c.threshold = min(max(apply(winner.action, c.threshold), 1), float64(c.most))
}

// fittest returns the best rule that matches. If none does, a new one replaces the weakest.
func (c *classifier) fittest(message int, random *rand.Rand) int {
	best, weakest := -1, 0
	for i, r := range c.rules {
		if r.matches(message) && (best < 0 || r.fitness > c.rules[best].fitness) {
			best = i
		}
		if r.fitness < c.rules[weakest].fitness {
			weakest = i
		}
	}
	if best >= 0 {
		return best
	}
	c.rules[weakest] = rule{care: allBits, bits: message, action: random.IntN(allBits + 1), fitness: firstFitness}
	return weakest
}

// evolve replaces the weakest rules by children of parents drawn by fitness.
func (c *classifier) evolve(random *rand.Rand) {
	slices.SortStableFunc(c.rules[:], func(a, b rule) int { return cmp.Compare(b.fitness, a.fitness) })
	var children [replaced]rule
	for i := range children {
		children[i] = cross(c.parent(random), c.parent(random), 1+random.IntN(2*symbols-1))
		for position := range symbols {
			if random.Float64() < mutation {
				children[i].draw(position, random)
			}
		}
	}
	copy(c.rules[ruleCount-replaced:], children[:])
}

func (c *classifier) parent(random *rand.Rand) rule {
	total := 0.0
	for _, r := range c.rules {
		total += r.fitness
	}
	left := random.Float64() * total
	for _, r := range c.rules {
		if left -= r.fitness; left < 0 {
			return r
		}
	}
	return c.rules[0]
}

// cross takes the first cut of a child's eight symbols from a, and the rest from b.
func cross(a, b rule, cut int) rule {
	fromB := 0xff >> cut
	mix := func(a, b, fromB int) int { return a&^fromB | b&fromB }
	return rule{
		care: mix(a.care, b.care, fromB>>symbols), bits: mix(a.bits, b.bits, fromB>>symbols),
		action: mix(a.action, b.action, fromB), fitness: (a.fitness + b.fitness) / 2,
	}
}
