package node

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

// BenchmarkMillionTaskTimeline draws a stored job of a million tasks on 1,000 nodes: for the first time, and again.
func BenchmarkMillionTaskTimeline(b *testing.B) {
	const tasks, nodes = 1_000_000, 1000
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	l, err := ledger.Open(filepath.Join(b.TempDir(), "ledger.db"), hclog.NewNullLogger())
	must(err)
	defer func() { must(l.Close()) }()
	start := time.Now().Add(-time.Hour)
	spec := job.Spec{Args: []string{"echo", "{}"}, Axes: []job.Axis{{First: 1, Step: 1, Count: tasks}}}
	l.Apply([]core.Write{core.PutJob{Manifest: &job.Manifest{Spec: spec, ID: "j", Submitted: start.UnixMilli()}}}, 1)
	for round := range tasks / nodes {
		put := core.PutResults{Job: "j"}
		for k := range nodes {
			r := job.Result{Index: job.Index(round*nodes + k + 1), Node: fmt.Sprint("n", k), Cluster: overlay.Group(fmt.Sprintf("/s%d/c%d", k/125, k/25))}
			r.Outcome, r.Started, r.Elapsed = job.Succeeded, start.Add(time.Duration(round)*time.Second).UnixMicro(), time.Second
			put.Results = append(put.Results, r)
		}
		if l.Apply([]core.Write{put}, 1); round%20 == 19 {
			must(l.Sync(b.Context()))
		}
	}
	s, err := l.Summary("j")
	must(err)
	var line *jobTimeline
	draw := func(b *testing.B) {
		view := api.Timeline{Unread: 1}
		for view.Unread > 0 {
			view, err = line.read(l, s)
			must(err)
		}
		answer, err := json.Marshal(view)
		must(err)
		b.ReportMetric(float64(len(answer)), "bytes")
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			line = new(jobTimeline)
			draw(b)
		}
	})
	b.Run("again", func(b *testing.B) {
		for b.Loop() {
			draw(b)
		}
	})
}
