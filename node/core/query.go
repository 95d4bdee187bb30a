package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Running is a task that is running now, as far as its origin knows.
type Running struct {
	Index job.Index
	Try   uint32
	Node  string // the name of the node that runs it, or that sublets it
}

// Active reports whether this node is the origin of that job, and it has not ended.
func (n *Node) Active(id job.ID) bool { return n.coordinated(id) != nil }

// Unsettled counts the jobs, its own and those that it keeps, that the node still works on.
func (n *Node) Unsettled() int { return len(n.replicas) }

func (n *Node) coordinated(id job.ID) *holding {
	if j := n.jobs[id]; j != nil && j.ledger != nil {
		return j.ledger.h
	}
	return nil
}

// RunningCount returns how many tasks of an active job are running.
func (n *Node) RunningCount(id job.ID) int {
	if h := n.coordinated(id); h != nil {
		return min(h.slots, h.tasks.Len())
	}
	return 0
}

// Running lists the running tasks of an active job, in index order.
func (n *Node) Running(id job.ID) []Running {
	h := n.coordinated(id)
	if h == nil {
		return nil
	}
	var list []Running
	for s := range n.worker.slotsOf(h) {
		list = append(list, Running{s.tasks[0].Index, s.tasks[0].Try, n.cfg.Name})
	}
	for _, t := range h.tenants {
		for i := range t.started().All() {
			list = append(list, Running{i, h.job.try(i), t.label()})
		}
	}
	list = slices.DeleteFunc(list, func(r Running) bool { return !h.tasks.Has(r.Index) })
	slices.SortStableFunc(list, func(a, b Running) int { return cmp.Compare(a.Index, b.Index) })
	return slices.CompactFunc(list, func(a, b Running) bool { return a.Index == b.Index })
}

// Busy reports whether the node has unfinished jobs, other nodes' tasks, or
// results that it has yet to deliver.
func (n *Node) Busy() bool {
	for _, j := range n.jobs {
		if len(j.holdings) > 0 {
			return true
		}
	}
	for _, r := range n.replicas {
		if r.leads {
			return true
		}
	}
	return n.worker.busy() > 0
}

// Manifest returns a job that the node holds tasks of, or did a moment ago, or else nil.
func (n *Node) Manifest(id job.ID) *job.Manifest {
	if j := n.jobs[id]; j != nil {
		return j.manifest
	}
	return nil
}

// Delay returns the forecast round trip to a node, or 0 if there has been no link to it.
func (n *Node) Delay(peer overlay.ID) time.Duration { return n.delay(peer) }
