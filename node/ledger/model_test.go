package ledger

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// However writes fall into commits and restarts, the counts, both orders and the
// stored job agree with a map and a list.
func TestTheLedgerMatchesAModel(t *testing.T) {
	const total = 12
	property.Check(t, func(r *rapid.T) {
		l := openAt(r, filepath.Join(t.TempDir(), "ledger.db"))
		defer func() { check(r, l.Close()) }()
		results, next := map[job.Index]job.Result{}, map[job.Index]uint32{}
		var arrivals []job.Index
		apply := func(w core.Write) { l.Apply([]core.Write{w}, 1) }
		apply(newJob("j", "", total))

		for range rapid.IntRange(1, 30).Draw(r, "steps") {
			i := job.Index(rapid.IntRange(1, total).Draw(r, "task"))
			switch step := rapid.IntRange(0, 9).Draw(r, "step"); {
			case step < 7:
				outcome := rapid.SampledFrom([]job.Outcome{job.Succeeded, job.Exited, job.Lost}).Draw(r, "outcome")
				res := result(i, outcome, max(next[i], 1))
				apply(core.PutResults{Job: "j", Results: []job.Result{res}})
				if _, has := results[i]; !has {
					results[i], arrivals = res, append(arrivals, i)
					delete(next, i)
				}
			case step < 9:
				apply(core.Reopen{Job: "j", Tasks: job.Span(1, i)})
				arrivals = slices.DeleteFunc(arrivals, func(k job.Index) bool {
					if k > i {
						return false
					}
					next[k] = results[k].Attempt.Try + 1
					delete(results, k)
					return true
				})
			default:
				check(r, l.Close())
				l = openAt(r, l.path)
			}
		}
		check(r, l.Sync(t.Context()))

		summary, err := l.Summary("j")
		check(r, err)
		if listed := l.Entries(); len(listed) != 1 || listed[0] != l.Entry("j") || listed[0].Bytes != summary.Bytes {
			r.Fatalf("the list has %+v, and the file %+v", listed, summary.Entry)
		}

		var want core.Stored
		for i := range job.Span(1, total).All() {
			switch res, has := results[i]; {
			case res.Outcome == job.Succeeded:
				want.Succeeded.Insert(i)
			case has:
				want.Failed = append(want.Failed, core.Task{Index: i, Try: res.Attempt.Try})
			case next[i] > 0:
				want.Tries = append(want.Tries, core.Tries{Index: i, Next: next[i]})
			}
		}
		got, err := l.Stored("j")
		check(r, err)
		want.Manifest = got.Manifest
		equal(r, "stored", *got, want)

		byArrival, _ := readAll(r, l, "j", Query{})
		byIndex, _ := readAll(r, l, "j", Query{ByIndex: true})
		for _, q := range []Query{{Form: Encoded}, {Form: Encoded, ByIndex: true}} {
			page, err := l.Read("j", q)
			check(r, err)
			q.Form = Whole
			plain, err := l.Read("j", q)
			check(r, err)
			if len(plain.Results)+len(page.Encoded) > 0 {
				encoded, err := wire.MarshalResults(plain.Results)
				check(r, err)
				equal(r, "encoded results", page.Encoded, encoded)
			}
		}
		some, err := l.Results("j", job.Span(1, total))
		check(r, err)
		equal(r, "results of a set", len(some), len(results))
		for _, res := range some {
			equal(r, "a result of a set", res, results[res.Index])
		}
		equal(r, "by arrival", byArrival, append([]job.Index(nil), arrivals...))
		equal(r, "by index", byIndex, slices.Sorted(maps.Keys(results)))

		s, err := l.Summary("j")
		check(r, err)
		shared := 0
		for _, share := range s.Shares {
			shared += share.Tasks
		}
		equal(r, "succeeded, failed, shares and seconds",
			[]int{s.Succeeded, s.Failed, shared, int(s.RunSeconds)},
			[]int{want.Succeeded.Len(), len(want.Failed), len(results), len(results)})
	})
}

// BenchmarkMillionResults stores and reads back a million results from sixteen
// workers, and reports the file's size and, on Linux, the process's peak memory.
func BenchmarkMillionResults(b *testing.B) {
	const total, workers, batch = 1_000_000, 16, 50
	for b.Loop() {
		l := openAt(b, filepath.Join(b.TempDir(), "ledger.db"))
		l.Apply([]core.Write{newJob("j", "", total)}, 1)
		for done := 0; done < total/workers; done += batch {
			for w := range workers {
				first := job.Index(w*total/workers + done + 1)
				put := successes("j", slices.Collect(job.Span(first, first+batch-1).All())...)
				for k := range put.Results {
					put.Results[k].Worker = "12D3KooWxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
					put.Results[k].Attempt.Coordinator = put.Results[k].Worker
				}
				l.Apply([]core.Write{put}, 1)
			}
			check(b, l.Sync(b.Context()))
		}
		_, err := l.Memory()
		check(b, err)
		tasks, _ := readAll(b, l, "j", Query{ByIndex: true})
		equal(b, "results", len(tasks), total)
		check(b, l.Close())
		info, err := os.Stat(l.path)
		check(b, err)
		b.ReportMetric(float64(info.Size())/1e6, "file-MB")
	}
	status, _ := os.ReadFile("/proc/self/status")
	if peak := regexp.MustCompile(`VmHWM:(.*) kB`).FindSubmatch(status); peak != nil {
		kB, _ := strconv.Atoi(strings.TrimSpace(string(peak[1])))
		b.ReportMetric(float64(kB)/1e3, "peak-MB")
	}
}
