package place

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// dice draws grids and jobs.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 99))} }

// scale draws a number of which every order of magnitude is equally likely.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// error draws a factor that is within so much of 1, either way, two times in three.
func (d dice) error(factor float64) float64 { return math.Pow(factor, d.NormFloat64()) }

func (d dice) link(lowMs, highMs, lowBits, highBits float64) Link {
	return Link{time.Duration(d.scale(lowMs, highMs) * 1e6), d.scale(lowBits, highBits) / 8}
}

// grid draws hosts whose clusters differ in speed, size, load and network.
func (d dice) grid(sites, clusters, hosts int, oversubscribe bool) *Problem {
	p := &Problem{Oversubscribe: oversubscribe, Seed: d.Uint64()}
	var site, cluster []int
	for c := range max(sites, clusters) {
		s, speed, slots, busy := c, d.scale(0.5, 3), 1<<d.IntN(5), d.Float64()*0.7
		if c >= sites {
			s = d.IntN(sites)
		}
		if oversubscribe {
			busy *= 2
		}
		for range max(hosts/max(sites, clusters), 1) {
			h := Host{
				Slots: slots, Speed: balancer.Speed(speed * d.error(1.2)), Memory: balancer.Bytes(slots) << (30 + d.IntN(3)),
				Site: strconv.Itoa(s), Cluster: strconv.Itoa(c),
			}
			for range 2 * slots {
				if d.Float64() < busy/2 && (oversubscribe || h.Running < slots) {
					h.Running, h.Load = h.Running+1, h.Load+balancer.Work(d.scale(10e9, 3600e9))
				}
			}
			p.Hosts, site, cluster = append(p.Hosts, h), append(site, s), append(cluster, c)
		}
	}
	n := max(sites, clusters)
	near, far := make([]Link, n*n), make([]Link, n*n)
	for i := range near {
		near[i], far[i] = d.link(0.3, 3, 1e9, 10e9), d.link(5, 200, 50e6, 2e9)
		if i/n == i%n {
			near[i] = d.link(0.05, 0.4, 1e9, 25e9)
		}
	}
	p.Network.Between = func(a, b int) Link {
		if site[a] != site[b] {
			return far[min(site[a], site[b])*n+max(site[a], site[b])]
		}
		return near[min(cluster[a], cluster[b])*n+max(cluster[a], cluster[b])]
	}
	p.Origin = d.IntN(len(p.Hosts))
	return p
}

// job draws steps of 5 ms to 1 s, with bytes that take 1% to 50% as long at 1 Gbit/s.
func (d dice) job(ranks int, pattern Pattern) Job {
	step, steps := d.scale(0.005, 1), 1000
	j := Job{
		Ranks: ranks, Memory: 1 << (26 + d.IntN(5)), Work: balancer.Work(step * float64(steps) * 1e9), Pattern: pattern, Steps: steps,
		Message: balancer.Bytes(step * d.scale(0.01, 0.5) * 125e6 / float64(pattern.Among(ranks).degree())),
	}
	if d.IntN(3) == 0 {
		for range ranks {
			j.Works = append(j.Works, balancer.Work(float64(j.Work)*d.error(1.3)))
		}
	}
	return j
}

// forecast returns what a method is told of a problem: speeds that are off by 10%, and
// links and work that are off by 30% and 50%. Unless declared, it is told only the job's size.
func (d dice) forecast(truth *Problem, declared bool) *Problem {
	p := *truth
	p.Hosts = slices.Clone(p.Hosts)
	for i := range p.Hosts {
		p.Hosts[i].Speed *= balancer.Speed(d.error(1.1))
		p.Hosts[i].Load = balancer.Work(float64(p.Hosts[i].Load) * d.error(1.5))
	}
	var errors [251]float64
	for i := range errors {
		errors[i] = d.error(1.3)
	}
	p.Network.Between = func(a, b int) Link {
		l := truth.Network.Between(a, b)
		return Link{time.Duration(float64(l.Delay) * errors[(a*31+b)%251]), l.Bandwidth * errors[(a+b*17+1)%251]}
	}
	if !declared {
		p.Job = Job{Ranks: p.Job.Ranks, Slots: p.Job.Slots, Memory: p.Job.Memory}
		return &p
	}
	off := d.error(1.5)
	p.Job.Work, p.Job.Works = balancer.Work(float64(p.Job.Work)*off), slices.Clone(p.Job.Works)
	for i, w := range p.Job.Works {
		p.Job.Works[i] = balancer.Work(float64(w) * off)
	}
	return &p
}

// replay returns a declared job's run time in seconds.
func replay(p *Problem, plan Plan) float64 {
	s, _ := p.setting()
	r := Replay{p.Job.Pattern, p.Job.Message, plan, func(from, to int) Way {
		link := p.Network.Between(from, to)
		way := Way{Port: p.Network.Between(from, from).Bandwidth, Delay: link.Delay}
		a, b := s.cluster[from], s.cluster[to]
		if x, y := s.clusters[a].site, s.clusters[b].site; x != y {
			a, b = s.sites[x].children[0], s.sites[y].children[0]
		}
		if a != b {
			way.Pipe, way.Rate = a*len(s.clusters)+b, link.Bandwidth
		}
		return way
	}}
	return r.Step(stepTimes(p, plan)) * float64(p.Job.Steps)
}

// stepTimes returns how long each rank computes in a step. All that runs on a host shares
// its slots equally, so the others speed up as the lightest ends.
func stepTimes(p *Problem, plan Plan) []float64 {
	j, times := &p.Job, make([]float64, len(plan))
	type process struct {
		work float64
		rank int
	}
	processes := make([][]process, len(p.Hosts))
	for rank, h := range plan {
		work := j.Work
		if j.Works != nil {
			work = j.Works[rank]
		}
		processes[h] = append(processes[h], process{seconds(work), rank})
	}
	for i, on := range processes {
		h := p.Hosts[i]
		swapped := max(1-float64(h.Memory)/(float64(len(on))*float64(j.Memory)+1), 0)
		for range h.Running {
			on = append(on, process{seconds(h.Load) / float64(h.Running), -1})
		}
		slices.SortFunc(on, func(a, b process) int { return cmp.Compare(a.work, b.work) })
		now, done := 0.0, 0.0
		for k, next := range on {
			now += (next.work - done) * max(float64(len(on)-k)/float64(h.Slots), 1) / float64(h.Speed)
			if done = next.work; next.rank >= 0 {
				times[next.rank] = now * (1 + swapSlowdown*swapped) / float64(j.Steps)
			}
		}
	}
	return times
}
