package node

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

func TestBytesSurviveFromSubmitToResult(t *testing.T) {
	a := up(t, newHome(t), settings("a", 2))
	values := []string{"plain", "\xff\xfe", "two\nlines", "-n", `'"`}
	spec := &job.Spec{Name: "bytes", Program: "/bin/sh", Args: []string{"sh", "-c", `printf %s "$1"`, "sh", "{}"}, Axes: []job.Axis{{List: values}}}
	id, err := a.Submit(a.ctx, spec)
	check(t, err)

	results, last := a.follow("bytes", api.ByIndex, api.Cursor{})
	equal(t, "progress", last, api.Progress{State: api.StateSucceeded, Total: 5, Succeeded: 5})
	for k, value := range values {
		equal(t, "output", string(results[k].Stdout.Inline), value)
	}
	stored, err := a.Spec(a.ctx, "last")
	check(t, err)
	equal(t, "spec", stored, spec)
	status, err := a.Status(a.ctx, string(id[:4]))
	check(t, err)
	equal(t, "nodes", status.Nodes, []api.Share{{Node: "a", Cluster: "lab", Site: "site", Tasks: 5}})
	equal(t, "clusters", status.Clusters, []api.Share{{Cluster: "lab", Site: "site", Tasks: 5}})
}

func TestBadRequestsAreTheCallersFault(t *testing.T) {
	a := up(t, newHome(t), settings("a", 0))
	_, err := a.Submit(a.ctx, &job.Spec{})
	refused(t, err, api.Invalid, "command is empty")
	_, err = a.Status(a.ctx, "nope")
	refused(t, err, api.NotFound, `"nope"`)
	refused(t, a.Watch(a.ctx, "nope", api.Watch{Order: api.ByIndex}, nil), api.NotFound, `"nope"`)
	id := a.script(2, "true")
	refused(t, a.Watch(a.ctx, id, api.Watch{Order: api.ByIndex, Through: 3}, nil), api.Invalid, "no task 3")
	_, err = a.Invite(a.ctx, api.Terms{Uses: -1})
	refused(t, err, api.Invalid, "invitation")
}

func TestCancelRetryAndRemove(t *testing.T) {
	a := up(t, newHome(t), settings("a", 1))
	states := func(id string) (list []api.State) {
		check(t, a.Tasks(a.ctx, id, func(task api.Task) error { list = append(list, task.State); return nil }))
		return list
	}
	id := a.script(4, `case $1.$GROVE_ATTEMPT in 2.1) exit 7;; esac; [ $1 != 3 ] || sleep 600`)
	want := []api.State{api.StateSucceeded, api.StateFailed, api.StateRunning, api.StateQueued}
	eventually(t, "the third task hangs", func() bool { return slices.Equal(states(id), want) })
	_, err := a.Remove(a.ctx, id, false)
	refused(t, err, api.Invalid, "has not finished")

	status, err := a.Cancel(a.ctx, id)
	check(t, err)
	equal(t, "cancelled", status.Progress, api.Progress{State: api.StateCancelled, Total: 4, Succeeded: 1, Failed: 1, Cancelled: 2})
	equal(t, "tasks", states(id)[2:], []api.State{api.StateCancelled, api.StateCancelled})
	_, err = a.Remove(a.ctx, id, false)
	refused(t, err, api.Invalid, "never collected")

	retried, err := a.Retry(a.ctx, id)
	check(t, err)
	equal(t, "tasks retried", retried.Tasks, 3)
	a.awaitStatus(id, "the second task succeeds", func(s api.Status) bool { return s.Succeeded >= 2 })
	_, err = a.Remove(a.ctx, id, true)
	check(t, err)
	_, err = a.Status(a.ctx, id)
	refused(t, err, api.NotFound, id)

	// The slot is free again, and a retry shows only what it reran.
	id = a.script(3, `[ $1.$GROVE_ATTEMPT != 2.1 ]`)
	_, last := a.follow(id, api.ByArrival, api.Cursor{})
	equal(t, "state", last.State, api.StateFailed)
	retried, err = a.Retry(a.ctx, id)
	check(t, err)
	for _, order := range []api.Order{api.ByArrival, api.ByIndex} {
		results, last := a.follow(id, order, retried.From)
		equal(t, "rerun", indices(t, results), job.Span(2, 2))
		equal(t, "state", last.State, api.StateSucceeded)
	}
	check(t, a.Collected(a.ctx, job.ID(id)))
	_, err = a.Remove(a.ctx, id, false)
	check(t, err)
}

func TestAWatchResumesAfterARestart(t *testing.T) {
	const tasks = 60
	home := newHome(t)
	a := up(t, home, settings("a", 2))
	id := a.script(tasks, "sleep 0.02")
	var seen []job.Result
	var cursor api.Cursor
	err := a.Watch(a.ctx, id, api.Watch{Order: api.ByArrival, Follow: true}, func(u client.Update) error {
		if seen, cursor = append(seen, u.Results...), u.Cursor; len(seen) > 0 {
			a.stop()
		}
		return nil
	})
	if err != nil && !errors.Is(err, client.ErrDisconnected) {
		t.Fatal(err)
	}

	rest, last := up(t, home, settings("a", 2)).follow(id, api.ByArrival, cursor)
	equal(t, "tasks", indices(t, append(seen, rest...)), job.Span(1, tasks))
	equal(t, "succeeded", last.Succeeded, tasks)
}

func TestAStalledReaderHoldsUpNothing(t *testing.T) {
	const tasks = 600
	a := up(t, newHome(t), settings("a", 2))
	id := a.script(tasks, `printf %8000s $1`)
	var results []job.Result
	check(t, a.Watch(a.ctx, id, api.Watch{Order: api.ByIndex, Follow: true}, func(u client.Update) error {
		a.awaitStatus(id, "the job ends unread", func(s api.Status) bool { return s.State.Ended() })
		results = append(results, u.Results...)
		return nil
	}))
	equal(t, "results", len(results), tasks)
	for k, r := range results {
		equal(t, "output", string(r.Stdout.Inline), fmt.Sprintf("%8000d", k+1))
	}
	next := job.Index(1)
	check(t, a.Tasks(a.ctx, id, func(task api.Task) error {
		equal(t, "row", []int{int(task.Index), *task.Exit, task.Attempts}, []int{int(next), 0, 1})
		next++
		return nil
	}))
	equal(t, "rows", next, tasks+1)
}

func TestAStartSweepsOnlyOrphanedBlobs(t *testing.T) {
	home := newHome(t)
	a := up(t, home, settings("a", 1))
	id := a.script(1, "printf %20000s x")
	results, _ := a.follow(id, api.ByIndex, api.Cursor{})
	a.stop()
	store, err := blob.Open(filepath.Join(home.Dir, "blobs"))
	check(t, err)
	check(t, putPrinted(store, "orphan"))
	equal(t, "blobs before the start", countBlobs(t, a), 2)

	a = up(t, home, settings("a", 1))
	equal(t, "the job's own output", len(a.stdout(id, results[0])), 20000)
	equal(t, "blobs after the start", countBlobs(t, a), 1)
	_, err = a.Remove(a.ctx, id, true)
	check(t, err)
	equal(t, "blobs after rm", countBlobs(t, a), 0)
}

func countBlobs(t *testing.T, p *peer) int {
	files, err := filepath.Glob(filepath.Join(p.home.Dir, "blobs", "v1", "*", "*"))
	check(t, err)
	return len(files)
}
