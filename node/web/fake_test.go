package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/timeline"
	"github.com/grovegrid/grove/overlay"
)

const token = "secret"

// fakeNode stands for a node of a grid that is too large to start. Each node's load changes with each survey.
type fakeNode struct {
	Node    // a test that calls the rest panics
	nodes   []api.Node
	jobs    []api.Status
	line    api.Timeline
	output  string
	surveys atomic.Int32
}

// largeGrid has 1,000 nodes in 8 sites of 5 clusters, 300 jobs, and a million tasks in the last of those.
// Its timeline is made of one result in a hundred, which fill as many lanes and steps as all would.
func largeGrid() *fakeNode {
	f, start := new(fakeNode), time.Now().Add(-time.Hour)
	for k := range 1000 {
		n := api.Node{
			ID: overlay.ID(fmt.Sprintf("%052d", k)), Name: fmt.Sprintf("node-%03d", k), Site: fmt.Sprint("site-", k/125), Cluster: fmt.Sprint("rack-", k/25%5),
			Role: "member", State: api.NodeUp, Slots: 8, Idleness: float64(k % 100), Self: k == 0,
		}
		switch k % 100 {
		case 99:
			n.State = api.NodeDown
		case 42:
			n.State = api.NodePaused
		}
		f.nodes = append(f.nodes, n)
	}
	for k := range 300 {
		f.jobs = append(f.jobs, api.Status{
			ID: job.ID(fmt.Sprint("job", k)), Command: []string{"./simulate", "{}"}, Submitted: start, Finished: start.Add(time.Minute),
			State: api.StateSucceeded, Total: 10, Succeeded: 10,
		})
	}
	f.jobs[299].Progress = api.Progress{State: api.StateRunning, Total: 1e6, Succeeded: 900_000, Failed: 100, Running: 4000, Queued: 95_900, RemainingSeconds: 400}
	line := timeline.New(start)
	for k := range 10_000 {
		n := f.nodes[k*7%1000]
		r := job.Result{Index: job.Index(100*k + 1), Node: n.Name, Cluster: overlay.Group("/" + n.Site + "/" + n.Cluster)}
		r.Outcome, r.Started, r.Elapsed = job.Succeeded, start.Add(time.Duration(k)*300*time.Millisecond).UnixMicro(), 5*time.Minute
		if k%100 == 0 {
			r.Outcome = job.Exited
		}
		line.Add(&r, time.Now())
	}
	f.line = line.View()
	return f
}

func (f *fakeNode) Nodes(context.Context) ([]api.Node, error) {
	round, nodes := int(f.surveys.Add(1)), append([]api.Node{}, f.nodes...)
	for k := range nodes {
		nodes[k].Running = (k + round) % 9
	}
	return nodes, nil
}

func (f *fakeNode) Welcome(context.Context) (api.Welcome, error) {
	return api.Welcome{State: api.NodeUp}, nil
}

func (f *fakeNode) Delays(context.Context) (delays []api.Delay, _ error) {
	for _, n := range f.nodes[1:257] {
		d := api.Delay{Peer: n.ID, ForecastSeconds: 0.002}
		for k := range 60 {
			d.Trips = append(d.Trips, api.Trip{ForecastSeconds: 0.002, MeasuredSeconds: 0.001 + 0.002*float64(k%2)})
		}
		delays = append(delays, d)
	}
	return delays, nil
}

func (f *fakeNode) Migrations(context.Context) (moves []api.Migration, _ error) {
	for k, n := range f.nodes[1:201] {
		serial := uint64(time.Now().Unix())*10 - uint64(k)
		moves = append(moves, api.Migration{Serial: serial, At: time.Now(), Job: "job299", From: f.nodes[0].ID, To: n.ID, Tasks: 8})
	}
	return moves, nil
}

func (f *fakeNode) Recent(context.Context) (api.Recent, error) {
	recent := api.Recent{Jobs: slices.Clone(f.jobs[max(len(f.jobs)-api.MaxRecent, 0):]), Total: len(f.jobs), Unfinished: 1}
	slices.Reverse(recent.Jobs)
	return recent, nil
}

func (f *fakeNode) Timeline(context.Context, string) (api.Timeline, error) { return f.line, nil }

func (f *fakeNode) Spec(context.Context, string) (*job.Spec, error) { return new(job.Spec), nil }

func (f *fakeNode) Watch(_ context.Context, ref string, w api.Watch, fn func(client.Update) error) error {
	r := job.Result{Index: w.Through, Node: f.nodes[0].Name}
	r.Outcome, r.Reason, r.Stdout = job.Lost, f.nodes[0].Name, job.Output{Size: int64(len(f.output)), Inline: []byte(f.output)}
	return fn(client.Update{Job: job.ID(ref), Results: []job.Result{r}, Progress: api.Progress{Total: 10}})
}

func (f *fakeNode) Output(_ context.Context, _ job.ID, o *job.Output) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(string(o.Inline))), nil
}

func (f *fakeNode) handler() http.Handler {
	return New(Options{Node: f, Token: token, Words: func(words []string) string { return strings.Join(words, " ") }})
}

// ask makes a request as the page would, but for the headers that are given.
func ask(h http.Handler, route string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r, w := httptest.NewRequest(method, "http://127.0.0.1:7070"+path, nil), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	h.ServeHTTP(w, r)
	return w
}

func get[T any](t *testing.T, h http.Handler, path string) (value T) {
	t.Helper()
	w := ask(h, "GET "+path)
	if err := json.Unmarshal(w.Body.Bytes(), &value); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%s: %d, %v: %.200s", path, w.Code, err, w.Body)
	}
	return value
}
