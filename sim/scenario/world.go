package scenario

import (
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// A World is one draw of a scenario. Nodes and jobs are known by their position in it.
// Its methods are pure, and safe for concurrent use.
type World struct {
	Name   string
	Nodes  []Node  // by site, then by cluster
	Jobs   []Job   // by At
	Faults []Fault // by At, churn included

	network
	owners   []replay // by node; empty for a dedicated one
	arrivals span
}

// A Node is a machine.
type Node struct {
	Name          string // unique in the world
	Site, Cluster string
	Choice        overlay.Choice // which of the two the node is not told
	Slots         int
	Speed         balancer.Speed
	Memory        balancer.Bytes // 0 if unlimited
	Dedicated     bool           // false if it has an owner
	Volunteer     bool           // rather than a member
	Wrong         bool           // every answer that it returns is wrong, and unlike any other node's
	Capacity      balancer.Work  // the queued work that saturates it, for the published policies; 0 if unset
}

// A Job is submitted to its origin at a time.
type Job struct {
	At          time.Duration
	Origin      int
	Name        string
	Tasks       int
	Talk        *Talk          // if set, the tasks are the ranks of one gang
	CPUs        int            // the slots that each task takes
	Memory      balancer.Bytes // and the memory
	Verify      int            // how many nodes must agree on each result; 0 if it is not checked
	Checkpoint  bool           // an evicted task resumes where it was
	SharedInput balancer.Bytes // one input for all tasks
	TaskInput   balancer.Bytes // each task's own
	Command     []string       // what the testbed runs in place of a sleep, if set

	stream *stream
	mean   float64 // of its tasks' work
	size   float64 // Tasks, before scaling and rounding
	dice   dice
}

type span struct{ start, end time.Duration }

// Work returns the work of task i, counted from 1, of the job at position j.
func (w *World) Work(j int, i job.Index) balancer.Work {
	of := &w.Jobs[j]
	s := of.stream
	work := of.mean * s.spread.draw(of.dice.at(int(i))) / s.meanSpread
	return balancer.Work(min(max(work, s.minWork), s.maxWork))
}

// Utilization returns the work of all jobs over the work that the nodes could do during
// the arrival period with what their owners leave. It is 0 if that period has no length.
func (w *World) Utilization() float64 {
	var offered, capacity float64
	for j := range w.Jobs {
		for i := range w.Jobs[j].Tasks {
			offered += float64(w.Work(j, job.Index(i+1))) * float64(w.Jobs[j].CPUs)
		}
	}
	for i, n := range w.Nodes {
		left := float64(w.arrivals.end-w.arrivals.start) - w.owners[i].integral(w.arrivals)/100
		capacity += float64(n.Slots) * float64(n.Speed) * left
	}
	if capacity <= 0 {
		return 0
	}
	return offered / capacity
}
