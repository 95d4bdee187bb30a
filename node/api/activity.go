package api

import (
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Delay is what a node forecasts and has measured of the round trip to one peer.
type Delay struct {
	Peer             overlay.ID `json:"peer"`
	ForecastSeconds  float64    `json:"forecast_s"`  // of the next round trip
	HandshakeSeconds float64    `json:"handshake_s"` // when the link was last made
	// Trips are the latest, oldest first; never null. They are measured only while
	// the peer holds tasks of this node.
	Trips []Trip `json:"trips"`
}

// Trip is one round trip, beside what had been forecast for it.
type Trip struct {
	At              time.Time `json:"at"`
	ForecastSeconds float64   `json:"forecast_s"`
	MeasuredSeconds float64   `json:"measured_s"`
}

// Migration counts the tasks of a job that went from one node to another within a second.
type Migration struct {
	Serial uint64     `json:"serial"` // counts from 1 since the node started
	At     time.Time  `json:"at"`
	Job    job.ID     `json:"job"`
	From   overlay.ID `json:"from"`
	To     overlay.ID `json:"to"`
	Tasks  int        `json:"tasks"`
}

// Timeline says when and where a job's finished tasks ran. Its size does not grow with the job's.
type Timeline struct {
	Start       time.Time `json:"start"`  // when the job was submitted
	StepSeconds float64   `json:"step_s"` // the length of each of a lane's steps
	Lanes       []Lane    `json:"lanes"`  // by site, cluster and node; never null
	// Spans has every result of a small job, and none of a large one; never null.
	Spans []Span `json:"spans"`
	// Failed and Running are the first few such tasks, by index; never null.
	Failed  []job.Index   `json:"failed"`
	Running []RunningTask `json:"running"`
	// Unread counts the results that are left out so far. Each request reads more of them.
	Unread int `json:"unread"`
}

// Lane is one node of a Timeline. If those are too many, it is a cluster, a site or the
// whole grid, and the names below that level are empty.
type Lane struct {
	Site    string `json:"site"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	Tasks   int    `json:"tasks"`
	// For each step, the mean number of tasks that ran, and how many failed.
	Busy     []float64 `json:"busy"`
	Failures []int     `json:"failures"`
}

// Span is when one task ran, in seconds from the Timeline's Start.
type Span struct {
	Index        job.Index `json:"index"`
	Lane         int       `json:"lane"` // its place in Lanes
	StartSeconds float64   `json:"start_s"`
	EndSeconds   float64   `json:"end_s"`
	Failed       bool      `json:"failed"`
}

// RunningTask is a task, and the node that runs or sublets it.
type RunningTask struct {
	Index job.Index `json:"index"`
	Node  string    `json:"node"`
}
