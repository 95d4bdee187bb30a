//go:build linux

package runner

import (
	"fmt"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// BenchmarkTrue runs /bin/true on two slots, in runs of 32 tasks of one job and
// as one-task jobs.
func BenchmarkTrue(b *testing.B) {
	for _, c := range confinements[:2] {
		for _, size := range []int{32, 1} {
			b.Run(fmt.Sprintf("%s/run=%d", c.name, size), func(b *testing.B) {
				n := newNode(b, c)
				m := n.command(own, "/bin/true")
				left, owed := b.N, [2]int{}
				feed := func(slot int) {
					if owed[slot] = min(left, size); owed[slot] == 0 {
						return
					}
					left -= owed[slot]
					if size == 1 {
						m = n.command(own, "/bin/true")
					}
					n.Start(core.Start{Slot: slot, Job: m, Tasks: make([]core.Task, owed[slot])})
				}
				b.ResetTimer()
				feed(0)
				feed(1)
				for owed != [2]int{} {
					ran := <-n.reports
					for _, e := range ran.Ended {
						if e.Outcome != job.Succeeded {
							b.Fatalf("%+v", e)
						}
					}
					left += len(ran.Unstarted)
					if owed[ran.Slot] -= len(ran.Ended) + len(ran.Unstarted); owed[ran.Slot] == 0 {
						feed(ran.Slot)
					}
				}
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
			})
		}
	}
}

// BenchmarkNewCell runs one task in a cell that has to be started first.
func BenchmarkNewCell(b *testing.B) {
	for _, c := range confinements[:2] {
		b.Run(c.name, func(b *testing.B) {
			n := newNode(b, c, func(cfg *Config) { cfg.linger = 1 })
			for b.Loop() {
				n.succeed(n.command(own, "/bin/true"))
			}
		})
	}
}

// BenchmarkLook is the cost of one sample, and of CPU, with one task running.
func BenchmarkLook(b *testing.B) {
	n := newNode(b, confinements[0])
	n.start(n.command(own, "/bin/sleep", "600"), 1)
	var pid int
	setup := cell.Setup{Mode: cell.Namespaced}
	eventually(b, "the task runs", func() (running bool) {
		for _, pid = range n.livingCells() {
			if _, running = setup.Measure(pid); running {
				break
			}
		}
		return running
	})
	b.Run("sample", func(b *testing.B) {
		for b.Loop() {
			setup.Measure(pid)
		}
	})
	b.Run("CPU", func(b *testing.B) {
		for b.Loop() {
			n.CPU()
		}
	})
}
