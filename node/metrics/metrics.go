// Package metrics serves a node's figures to Prometheus. They are read when they are asked
// for, so they cost nothing in between. They name no job and no user, as anyone who
// reaches the port can read them.
//
// It may import node/api.
package metrics

import (
	"context"
	"log"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/grovegrid/grove/node/api"
)

// Snapshot is a node at one moment.
type Snapshot struct {
	Node  api.Node
	Given api.Amount // to all submitters
	// Jobs counts the unfinished ones that the node coordinates, and the next two their tasks.
	Jobs, Queued, Running int
	Links                 []api.Link
	DiskFree              int64
	DiskShort, Failing    bool
}

const (
	maxScrapes = 4 // at once
	patience   = 10 * time.Second
)

// NewServer returns a server of GET /metrics, which calls look once for each request.
func NewServer(look func(context.Context) (Snapshot, error), errors *log.Logger) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(look), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return &http.Server{Handler: mux, ErrorLog: errors, ReadTimeout: patience, WriteTimeout: 2 * patience, MaxHeaderBytes: 8 << 10}
}

type collector func(context.Context) (Snapshot, error)

// Describe sends nothing, which lets Collect declare each metric where it reads it.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (look collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	s, err := look(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	sender := func(kind prometheus.ValueType) func(string, string, float64, prometheus.Labels) {
		return func(name, help string, value float64, labels prometheus.Labels) {
			desc := prometheus.NewDesc("grove_"+name, help, nil, labels)
			metric, err := prometheus.NewConstMetric(desc, kind, value)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			out <- metric
		}
	}
	gauge, counter, n := sender(prometheus.GaugeValue), sender(prometheus.CounterValue), s.Node

	gauge("node_info", "Who and where the node is.", 1,
		prometheus.Labels{"id": string(n.ID), "name": n.Name, "role": n.Role, "site": n.Site, "cluster": n.Cluster})
	for _, state := range []api.NodeState{api.NodeUp, api.NodeBusy, api.NodePaused, api.NodeDraining} {
		gauge("node_state", "1 for the state that the node is in.", truth(n.State == state), prometheus.Labels{"state": string(state)})
	}
	gauge("idleness_ratio", "The smoothed share of the machine that its owner leaves.", n.Idleness/100, nil)
	gauge("slots", "The slots that the node admits now.", float64(n.Slots), nil)
	gauge("slots_busy", "The slots that have a task.", float64(n.Running), nil)
	gauge("slots_suspended", "The busy slots whose task gives way to the owner.", float64(n.Suspended), nil)

	for outcome, count := range map[api.State]int64{api.StateSucceeded: s.Given.Succeeded, api.StateFailed: s.Given.Failed} {
		counter("attempts_total", "Attempts that ran to their end here.", float64(count), prometheus.Labels{"outcome": string(outcome)})
	}
	counter("slot_seconds_total", "The time that tasks have had here, times their slots.", s.Given.SlotSeconds, nil)
	counter("cpu_seconds_total", "The processor time of the attempts that ended here.", s.Given.CPUSeconds, nil)
	counter("gpu_seconds_total", "The time that tasks have had here, times their GPUs.", s.Given.GPUSeconds, nil)

	gauge("jobs", "The unfinished jobs that the node coordinates.", float64(s.Jobs), nil)
	for state, count := range map[api.State]int{api.StateQueued: s.Queued, api.StateRunning: s.Running} {
		gauge("job_tasks", "Those jobs' unfinished tasks, anywhere in the grid.", float64(count), prometheus.Labels{"state": string(state)})
	}

	links := map[api.LinkKind]int{api.LinkDirect: 0, api.LinkRelayed: 0, api.LinkPunched: 0}
	for _, link := range s.Links {
		links[link.Kind]++
	}
	for kind, count := range links {
		gauge("links", "Connections to other nodes.", float64(count), prometheus.Labels{"kind": string(kind)})
	}
	gauge("disk_free_bytes", "The free space on the home's disk.", float64(s.DiskFree), nil)
	gauge("disk_short", "1 while the disk is down to its reserve, so that no task starts.", truth(s.DiskShort), nil)
	gauge("ledger_failing", "1 while the ledger cannot be written.", truth(s.Failing), nil)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
