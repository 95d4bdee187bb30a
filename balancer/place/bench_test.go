package place

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/grovegrid/grove/balancer"
)

func BenchmarkDefault(b *testing.B) {
	for _, size := range []struct{ ranks, sites, clusters, hosts int }{{64, 8, 20, 200}, {64, 200, 200, 200}, {4096, 8, 40, 2000}, {4096, 500, 500, 2000}} {
		for _, pattern := range []Pattern{AllToAll, Mesh, Hypercube} {
			b.Run(fmt.Sprintf("%d ranks/%d hosts/%d sites/%s", size.ranks, size.hosts, size.sites, pattern), func(b *testing.B) {
				d := newDice(1)
				p := d.grid(size.sites, size.clusters, size.hosts, false)
				p.Job = d.job(size.ranks, pattern)
				b.ReportAllocs()
				for b.Loop() {
					placed(b, Method{}, p)
				}
			})
		}
	}
}

// The experiment of Yang et al.: 1,048,576 tasks in a mesh, on 65,536 processors in two levels.
func BenchmarkMillionTasks(b *testing.B) {
	const tasks, edges = 1 << 20, 2 * 1024 * 1023
	p := &Problem{Oversubscribe: true, Job: Job{Ranks: tasks, Work: 10 * second, Pattern: Mesh, Message: 8 << 10}}
	for i := range 1 << 16 {
		p.Hosts = append(p.Hosts, Host{Slots: 1, Speed: 1, Cluster: strconv.Itoa(i >> 8)})
	}
	d, uneven := newDice(1), make([]balancer.Work, tasks)
	for i := range uneven {
		uneven[i] = balancer.Work(float64(p.Job.Work) * (0.5 + d.Float64()))
	}
	for _, name := range []string{"greedy-comm", Default} {
		for _, steps := range []int{1000, 100_000} {
			for _, works := range [][]balancer.Work{nil, uneven} {
				b.Run(fmt.Sprintf("%s/steps=%d/uneven=%t", name, steps, works != nil), func(b *testing.B) {
					p.Job.Steps, p.Job.Works = steps, works
					var plan Plan
					b.ReportAllocs()
					for b.Loop() {
						plan = placed(b, named(b, name), p)
					}
					got := predicted(b, p, plan)
					b.ReportMetric(100*float64(got.Cut)/edges, "%cut")
					b.ReportMetric(got.Time().Seconds(), "s-predicted")
				})
			}
		}
	}
}
