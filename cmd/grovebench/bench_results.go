package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

var resultsBenchmark = benchmark{"results", "the commands, and restarts, on a job with a million results", planResults}

func planResults(_ context.Context, r *rig) (plan, error) {
	return plan{
		title: "a job of so many --lines, on a node with no slots; its results, a tenth of them failures, are made up and put into its ledger", runs: 1,
		contenders: r.atTwoSizes(1_000_000, 100, func(ctx context.Context, tasks int) ([]figure, error) {
			node, stop, err := r.startAlone(ctx, "0")
			if err != nil {
				return nil, err
			}
			s := &stopwatch{rig: r, ctx: ctx, home: node.home}
			s.manyResults(node, tasks)
			return s.figures, errors.Join(s.err, stop())
		}),
	}, nil
}

func (s *stopwatch) manyResults(node *origin, tasks int) {
	tries := s.rig.size(3, 1)
	lines, table := filepath.Join(s.home, "lines"), filepath.Join(s.home, "table.csv")
	var values, rows strings.Builder
	rows.WriteString("seed,name,rate\n")
	for i := 1; i <= tasks; i++ {
		fmt.Fprintln(&values, lineOf(i))
		fmt.Fprintf(&rows, "%d,run-%[1]d,0.%d\n", i, i%1000)
	}
	s.do(func() error {
		return errors.Join(os.WriteFile(lines, []byte(values.String()), 0o600), os.WriteFile(table, []byte(rows.String()), 0o600))
	})
	s.time("submit --table, of 3 columns", 1, s.grove("submit", "--table", table, "--", "echo", "{name}"))
	s.do(s.grove("rm", "--force", "last"))
	s.time("submit --lines", 1, s.grove("submit", "--lines", lines, "--", "echo"))
	for k, state := range []string{"half done", "done"} {
		s.do(s.grove("down"))
		s.do(func() error { return recordResults(s.ctx, s.home, k*tasks/2+1, (k+1)*tasks/2) })
		s.time("start and status, "+state, 1, s.grove("status", "last"))
	}
	s.time("status", tries, s.grove("status", "last"))
	s.time("logs of one task", tries, s.grove("logs", "last", "7"))
	s.time("logs", 1, s.grove("logs", "last"))
	s.time("status --tasks", 1, s.grove("status", "last", "--tasks"))
	s.time("history", 1, s.grove("history", "last"))
	s.time("the dashboard's whole timeline", 1, func() error {
		for {
			if line, err := node.Timeline(s.ctx, "last"); err != nil || line.Unread == 0 {
				return err
			}
		}
	})
	s.time("retry, until it is on disk", 1, func() error {
		retried, err := node.Retry(s.ctx, "last")
		if err == nil && retried.Tasks != tasks/failEvery {
			return fmt.Errorf("%d tasks are retried, and not %d", retried.Tasks, tasks/failEvery)
		}
		return err
	})
	s.time("rm", 1, s.grove("rm", "--force", "last"))
}

const failEvery = 10

func lineOf(task int) string { return fmt.Sprint("value-", task) }

// recordResults gives some tasks of a stopped node's last job the results that 16 workers might have sent.
func recordResults(ctx context.Context, home string, first, last int) (err error) {
	const perCommit, workers = 10_000, 16
	l, err := ledger.Open(filepath.Join(home, "ledger.db"), hclog.NewNullLogger())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	id, err := l.Find(job.Last, job.Owner)
	if err != nil {
		return err
	}
	e := l.Entry(id)
	for ; first <= last && err == nil; first += perCommit {
		var results []job.Result
		for i := first; i <= min(first+perCommit-1, last); i++ {
			output := []byte(lineOf(i) + "\n")
			r := job.Result{
				Index: job.Index(i), Attempt: job.Attempt{Term: e.Term, Try: 1}, Worker: e.Origin.ID, Node: fmt.Sprint("node", i%workers),
				Cluster: overlay.NamedPath("site", "lab")[0], Outcome: job.Succeeded, Stdout: job.Output{Size: int64(len(output)), Inline: output},
				Started: e.Submitted.UnixMicro() + int64(i), Elapsed: time.Millisecond, CPU: time.Millisecond / 2,
			}
			if i%failEvery == 0 {
				r.Outcome, r.Code = job.Exited, 1
			}
			results = append(results, r)
		}
		l.Apply([]core.Write{core.PutResults{Job: id, Results: results}}, 0)
		err = l.Sync(ctx)
	}
	return err
}
