package place

import (
	"fmt"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// Prediction is how a bulk-synchronous job fares under a plan. In each step all
// ranks wait for the slowest to compute, then for the last message to arrive.
type Prediction struct {
	Compute, Exchange time.Duration // over all steps
	Cut               int           // pairs of peers that are on different hosts
}

// Time returns the job's run time.
func (p Prediction) Time() time.Duration { return p.Compute + p.Exchange }

// Predict returns how the job fares under a plan. A plan that overfills a host is slow, not wrong.
func (p *Problem) Predict(plan Plan) (Prediction, error) {
	s, err := p.setting()
	if err != nil {
		return Prediction{}, err
	}
	if len(plan) != s.ranks {
		return Prediction{}, fmt.Errorf("the job has %d ranks, but the plan places %d", s.ranks, len(plan))
	}
	for rank, h := range plan {
		if h < 0 || h >= len(s.hosts) || s.hosts[h].Slots == 0 {
			return Prediction{}, fmt.Errorf("the plan puts rank %d on host %d, which is unknown or has no slots", rank, h)
		}
	}
	c := s.model().cost(plan)
	duration := func(seconds float64) time.Duration {
		return time.Duration(min(seconds*float64(time.Second)+0.5, float64(balancer.Forever)))
	}
	return Prediction{duration(c.compute.most), duration(c.exchange.most), c.cut}, nil
}

// swapSlowdown is how many times its work a rank loses if none of its memory is resident.
const swapSlowdown = 10

// slowdown returns the factor by which swapping slows so many ranks on a host.
func (s *setting) slowdown(host, ranks int) float64 {
	needed, free := float64(ranks)*float64(s.memory), float64(s.hosts[host].Memory)
	if needed <= free {
		return 1
	}
	return 1 + swapSlowdown*(needed-free)/needed
}

// burden is the ranks on one host.
type burden struct {
	ranks         int
	sum, heaviest float64 // of their work
}

// computing returns the seconds in which a host computes a burden. Tasks that are
// there already take an equal share of the slots for as long as they last.
func (s *setting) computing(host int, b burden) float64 {
	h := &s.hosts[host]
	others := min(seconds(h.Load), float64(h.Running)*b.heaviest)
	shared := (b.sum*float64(s.slots) + others) / float64(h.Slots)
	return max(b.heaviest, shared) / float64(h.Speed) * s.slowdown(host, b.ranks)
}

// peak follows the greatest of some times, and the sum of their fourth powers.
// The sum falls when one of several bottlenecks eases, which the greatest hides.
type peak struct{ most, powers float64 }

func (p *peak) add(t float64) { p.most, p.powers = max(p.most, t), p.powers+t*t*t*t }

// cost is a Prediction in seconds.
type cost struct {
	compute, exchange peak
	slowest           int // the host that computes longest
	cut               int
}

func (c cost) time() float64 { return c.compute.most + c.exchange.most }

// model predicts the cost of plans, and reuses its memory from one to the next.
type model struct {
	*census
	burdens  []burden // by host
	leaving  []int    // by host: its messages to other hosts in a step
	crossing []pipe   // one for each pair of peers in different clusters
	peers    []int
}

// pipe names a pair of clusters that stands for all that share one link.
type pipe uint64

func (s *setting) model() *model {
	return &model{census: s.census(), burdens: make([]burden, len(s.hosts)), leaving: make([]int, len(s.hosts))}
}

// cost counts each host's port, each pair of a site's clusters and each pair of
// sites as a bottleneck that its messages share.
func (m *model) cost(plan Plan) (c cost) {
	m.take(plan)
	for _, h := range m.byHost.keys {
		m.burdens[h], m.leaving[h] = burden{ranks: m.byHost.count[h]}, 0
	}
	for rank, h := range plan {
		b, work := &m.burdens[h], m.work(rank)
		if b.sum += work; work > b.heaviest {
			b.heaviest = work
		}
	}
	carry := func(l Link, messages int) { c.exchange.add(m.steps * l.carry(float64(messages)*m.message)) }
	if m.pattern == AllToAll {
		for _, h := range m.byHost.keys {
			m.leaving[h] = m.byHost.count[h] * (m.ranks - m.byHost.count[h])
		}
		m.eachPipe(carry)
	} else {
		m.trace(plan, carry)
	}
	for _, h := range m.byHost.keys {
		t := m.computing(h, m.burdens[h])
		if t >= c.compute.most {
			c.slowest = h
		}
		c.compute.add(t)
		if m.leaving[h] > 0 {
			carry(m.inside(m.cluster[h]), m.leaving[h])
			c.cut += m.leaving[h]
		}
	}
	c.cut /= 2
	m.spent += 2 * len(m.byHost.keys)
	return c
}

// trace follows every message: it fills leaving, and visits the pipes.
func (m *model) trace(plan Plan, visit func(l Link, messages int)) {
	m.crossing = m.crossing[:0]
	for rank, from := range plan {
		m.peers = m.AppendPeers(m.peers[:0], rank)
		m.spent += len(m.peers)
		for _, peer := range m.peers {
			to := plan[peer]
			if to == from {
				continue
			}
			m.leaving[from]++
			if a, b := m.cluster[from], m.cluster[to]; a < b {
				if x, y := m.clusters[a].site, m.clusters[b].site; x != y {
					a, b = m.sites[min(x, y)].children[0], m.sites[max(x, y)].children[0]
				}
				m.crossing = append(m.crossing, pipe(a)<<32|pipe(b))
			}
		}
	}
	slices.Sort(m.crossing)
	m.spent += 4 * len(m.crossing)
	first := 0
	for i, p := range m.crossing {
		if i+1 == len(m.crossing) || m.crossing[i+1] != p {
			visit(m.between(int(p>>32), int(uint32(p))), i+1-first)
			first = i + 1
		}
	}
}
