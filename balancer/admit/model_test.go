package admit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// load describes an endless queue of tasks. Each computes, then uses the disk,
// then sleeps; times are in seconds, for a task that has the machine to itself.
type load struct {
	cpu, disk, sleep float64
	size             float64 // multiplies the times and the worth of a task, unless 0
	spread           float64 // the deviation of the logarithm of a task's size
}

// machine is a queueing model. Processors and disk are shared equally. The disk
// serves diskDepth tasks at full speed, and past twice that it thrashes.
type machine struct {
	cores     int
	diskDepth float64
	memory    int // how many tasks fit; 0 for any number
	load      func(now float64) load

	random   *rand.Rand
	now      float64
	tasks    []task
	cpu      float64
	reported time.Duration
	// work is the size of what has been done, in tasks of the load's usual size.
	work float64
}

type task struct {
	left         [3]float64
	began, worth float64 // worth is the work in a second of any of its stages
}

func (t *task) stage() int { return slices.IndexFunc(t.left[:], func(x float64) bool { return x > 0 }) }

func (m *machine) start() {
	l := m.load(m.now)
	size := cmp.Or(l.size, 1) * math.Exp(l.spread*m.random.NormFloat64()-l.spread*l.spread/2)
	m.tasks = append(m.tasks, task{[3]float64{size * l.cpu, size * l.disk, size * l.sleep}, m.now, 1 / (l.cpu + l.disk + l.sleep)})
}

func (m *machine) rates() [3]float64 {
	var in [3]float64
	for i := range m.tasks {
		in[m.tasks[i].stage()]++
	}
	thrashing := max(in[1]/(2*m.diskDepth), 1)
	return [3]float64{min(float64(m.cores)/in[0], 1), min(m.diskDepth/in[1], 1) / thrashing, 1}
}

// period runs from one event to the next for Every.
func (m *machine) period(limit int) Period {
	p, span, cpuBefore := Period{Span: Every, Waiting: true}, Every.Seconds(), m.cpu
	for left := span; left > 0; {
		for len(m.tasks) < limit {
			m.start()
		}
		rates, step := m.rates(), left
		for i := range m.tasks {
			stage := m.tasks[i].stage()
			step = min(step, m.tasks[i].left[stage]/rates[stage]+1e-9)
		}
		m.now, left = m.now+step, left-step
		p.Running += float64(len(m.tasks)) * step / span
		for i := range m.tasks {
			t := &m.tasks[i]
			stage := t.stage()
			done := step * rates[stage]
			t.left[stage] -= done
			m.work += done * t.worth
			if stage == 0 {
				m.cpu += done
			}
			if t.stage() < 0 {
				p.Ended++
				p.Elapsed += seconds(m.now - t.began)
			}
		}
		m.tasks = slices.DeleteFunc(m.tasks, func(t task) bool { return t.stage() < 0 })
	}
	// The system counts in ticks, and the node itself takes some of the processors.
	counted := seconds(m.cpu).Truncate(10 * time.Millisecond)
	p.TaskCPU, m.reported = counted-m.reported, counted
	p.IdleCPU = max(1-(m.cpu-cpuBefore)/span/float64(m.cores)-0.02*m.random.Float64(), 0)
	p.MemoryShort = m.memory > 0 && p.Running > float64(m.memory)+0.5
	return p
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// run returns the limit in each period.
func (m *machine) run(c Controller, span float64) (limits []int) {
	for range int(span / Every.Seconds()) {
		limits = append(limits, c.Limit())
		c.Observe(m.period(c.Limit()))
	}
	return limits
}

func newMachine(cores int, seed uint64, load func(float64) load) *machine {
	return &machine{cores: cores, diskDepth: 2 * float64(cores), load: load, random: rand.New(rand.NewPCG(seed, 1))}
}

func steady(l load) func(float64) load { return func(float64) load { return l } }

func alternating(every float64, a, b load) func(float64) load {
	return func(now float64) load { return []load{a, b}[int(now/every)%2] }
}
