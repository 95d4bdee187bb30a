//go:build linux

package runner

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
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

// BenchmarkFiles runs one job's tasks on one slot: /bin/true with inputs, for the
// first task in a cell and for the later ones, and a task that leaves a file.
func BenchmarkFiles(b *testing.B) {
	for _, shape := range []struct{ files, size int }{{1, 1 << 10}, {10_000, 1 << 10}, {1, 1 << 30}} {
		for _, turn := range []string{"first", "later"} {
			b.Run(fmt.Sprintf("inputs=%dx%d/%s", shape.files, shape.size, turn), func(b *testing.B) {
				n := newNode(b, confinements[0])
				source := writeFile(b, n.cfg.Home+"/source", strings.Repeat("x", shape.size), 0o600)
				inputs := make([]Input, shape.files)
				for i := range inputs {
					inputs[i].Entry = pack.Entry{Path: fmt.Sprintf("d%d/f%d", i/100, i), Mode: 0o644, Size: int64(shape.size)}
				}
				n.cfg.Inputs = func(*job.Manifest, job.Index) ([]Input, error) { return inputs, nil }
				n.cfg.OpenInput = func(*job.Manifest, Input) (io.ReadCloser, error) { return os.Open(source) }
				m := withInputs(n.command(guest, "/bin/true"))
				n.succeed(m)
				for b.Loop() {
					if turn == "first" {
						b.StopTimer()
						n.succeed(n.command(guest, "/bin/true"))
						b.StartTimer()
					}
					n.succeed(m)
				}
			})
		}
	}
	b.Run("output", func(b *testing.B) {
		n := newNode(b, confinements[0])
		m := n.command(guest, "/usr/bin/touch", "out")
		for b.Loop() {
			n.succeed(m)
		}
	})
}

// BenchmarkSuspend times how long a guest at idle priority takes to freeze.
func BenchmarkSuspend(b *testing.B) {
	for _, c := range confinements[:2] {
		b.Run(c.name, func(b *testing.B) {
			n, tr := newNode(b, c, func(cfg *Config) { cfg.Dedicated = false }), newTree()
			n.start(n.script(guest, "(while :; do :; done) & "+tr.script()), 1)
			tr.awaitGrown(b)
			var worst time.Duration
			for b.Loop() {
				began := time.Now()
				n.Suspend(0, true)
				eventually(b, "it is frozen", func() bool { return tr.stopped() == 3 })
				worst = max(worst, time.Since(began))
				b.StopTimer()
				n.Suspend(0, false)
				eventually(b, "it runs", func() bool { return tr.stopped() == 0 })
				b.StartTimer()
			}
			b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
		})
	}
}
