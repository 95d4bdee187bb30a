package api

import (
	"cmp"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// State is how far a job or a task has come.
type State string

// The states of jobs and tasks.
const (
	StateQueued    State = "queued"
	StateRunning   State = "running"
	StateSucceeded State = "succeeded"
	StateFailed    State = "failed"
	StateCancelled State = "cancelled"
)

// Ended reports whether only a retry can change s.
func (s State) Ended() bool {
	return s == StateSucceeded || s == StateFailed || s == StateCancelled
}

// Progress counts a job's tasks. The five states add up to Total.
type Progress struct {
	State     State `json:"state"`
	Total     int   `json:"total"`
	Queued    int   `json:"queued"`
	Running   int   `json:"running"`
	Succeeded int   `json:"succeeded"`
	Failed    int   `json:"failed"`
	Cancelled int   `json:"cancelled"`
	// RemainingSeconds predicts the time to the last result. It is 0 if that is unknown, or past.
	RemainingSeconds float64 `json:"remaining_s,omitzero"`
}

// Status describes a job.
type Status struct {
	ID job.ID `json:"id"`
	Progress
	// Safe means that the job would outlive its origin.
	Safe bool   `json:"safe"`
	User string `json:"user"`
	// Caller is the user ID of the account that submitted it to a system node, unless that was the node's owner.
	Caller job.Caller `json:"caller,omitempty"`
	// Remote says that the job was submitted on another node than the one that was asked, or by another account.
	Remote  bool     `json:"remote"`
	Origin  Holder   `json:"origin"`
	Keepers []Holder `json:"keepers"` // never null
	Name    string   `json:"name"`
	// Command is for showing: a very long one is cut short.
	Command    []string  `json:"command"`
	Submitted  time.Time `json:"submitted"`
	Finished   time.Time `json:"finished,omitzero"`
	RunSeconds float64   `json:"run_s"` // summed over the results
	CPUSeconds float64   `json:"cpu_s"`
	Collected  bool      `json:"collected"`
	// Held says that the job waits for those that it comes after.
	Held bool `json:"held,omitempty"`
	// Reason, for people, is what a held job waits for, or why Grove cancelled the job.
	Reason   string  `json:"reason,omitempty"`
	Nodes    []Share `json:"nodes"`    // most tasks first; never null
	Clusters []Share `json:"clusters"` // likewise, without Node
	// Disagreements counts the tasks that nodes gave different answers for, and Dissenters,
	// most tasks first, how often each node's answer was not the accepted one.
	Disagreements int       `json:"disagreements,omitempty"`
	Dissenters    []Dissent `json:"dissenters,omitempty"`
	// Only RouteStatus and RouteWhy give these, and only once they are known.
	Estimate  *Estimate  `json:"estimate,omitempty"`
	Behaviour *Behaviour `json:"behaviour,omitempty"`
}

// MaxRecent is the most jobs that a Recent has.
const MaxRecent = 100

// Recent is the user's newest jobs. If those are too many, the unfinished have the first claim.
type Recent struct {
	Jobs []Status `json:"jobs"` // newest first; never null
	// These two count all the user's jobs.
	Total      int `json:"total"`
	Unfinished int `json:"unfinished"`
}

// Holder is a node that has a copy of a job.
type Holder struct {
	ID overlay.ID `json:"id"`
	// Name is given by RouteStatus alone, and only if the node could be asked.
	Name string `json:"name,omitempty"`
}

// Safety answers RouteSafety.
type Safety struct {
	Safe   bool   `json:"safe"`
	Reason string `json:"reason,omitempty"` // for people: why it is not
}

// Share is how many of a job's results came from one node or cluster.
type Share struct {
	Node    string `json:"node,omitempty"`
	Cluster string `json:"cluster"`
	Site    string `json:"site"`
	Tasks   int    `json:"tasks"`
}

// Dissent is how many of one node's answers to a job were not accepted.
type Dissent struct {
	Node  string `json:"node"`
	Tasks int    `json:"tasks"`
}

// Task is one row of a job's tasks. A running one has a Node and Attempts; the
// rest is known once it has a result.
type Task struct {
	Index      job.Index `json:"index"`
	State      State     `json:"state"`
	Node       string    `json:"node"`
	Cluster    string    `json:"cluster"`
	Site       string    `json:"site"`
	Attempts   int       `json:"attempts"`
	Started    time.Time `json:"started,omitzero"` // on the worker's clock
	Finished   time.Time `json:"finished,omitzero"`
	RunSeconds float64   `json:"run_s"`
	CPUSeconds float64   `json:"cpu_s"`
	Exit       *int      `json:"exit"` // null unless the program exited by itself
	Signal     int       `json:"signal,omitempty"`
	Reason     string    `json:"reason,omitempty"` // why it failed, if neither of those says
	// Outvoted names the nodes whose answers were not accepted: all of them, if none was.
	Outvoted []string `json:"outvoted,omitempty"`
}

// TaskOf returns the row of a task that has a result.
func TaskOf(r *job.Result) Task {
	row := Task{
		Index: r.Index, State: StateFailed, Node: r.Node, Attempts: int(r.Attempt.Try),
		RunSeconds: r.Elapsed.Seconds(), CPUSeconds: r.CPU.Seconds(), Reason: r.Reason, Outvoted: r.Outvoted,
	}
	row.Site, row.Cluster = r.Cluster.Names()
	// A worker's clock may say anything, and JSON has no year past 9999.
	if started := time.UnixMicro(r.Started); r.Started > 0 && started.Year() < 9000 {
		row.Started, row.Finished = started, started.Add(r.Elapsed)
	}
	switch r.Outcome {
	case job.Succeeded:
		row.State, row.Exit = StateSucceeded, new(0)
	case job.Exited:
		row.Exit = new(r.Code)
	case job.Signalled:
		row.Signal = r.Code
	case job.TimedOut:
		row.Reason = cmp.Or(r.Reason, "it ran past the time limit")
	}
	return row
}

// Submitted answers RouteSubmit, once the job is on disk.
type Submitted struct {
	ID job.ID `json:"id"`
}

// Retried answers RouteRetry, once the retry is on disk.
type Retried struct {
	ID    job.ID `json:"id"`
	Tasks int    `json:"tasks"` // failed or cancelled, and now queued again; may be 0
	From  Cursor `json:"from"`  // a Watch from here gives only the new results
}
