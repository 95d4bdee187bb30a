package core

import "github.com/grovegrid/grove/node/job"

// Running is a task that is running now, as far as its origin knows.
type Running struct {
	Index job.Index
	Try   uint32
	Node  string // the name of the node that runs it, or that sublets it
}

// Active reports whether this node is the origin of that job, and it has not ended.
func (n *Node) Active(id job.ID) bool { return n.coordinated(id) != nil }

func (n *Node) coordinated(id job.ID) *holding {
	if j := n.jobs[id]; j != nil && j.ledger != nil {
		return j.ledger.h
	}
	return nil
}

// RunningCount returns how many tasks of an active job are running.
func (n *Node) RunningCount(id job.ID) int {
	if h := n.coordinated(id); h != nil {
		return h.running().Len()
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
	for i := range h.running().All() {
		r := Running{i, h.job.try(i), n.cfg.Name}
		for _, t := range h.tenants {
			if t.running.Has(i) {
				r.Node = t.label()
			}
		}
		list = append(list, r)
	}
	return list
}

// Busy reports whether the node has unfinished jobs, other nodes' tasks, or
// results that it has yet to deliver.
func (n *Node) Busy() bool {
	for _, j := range n.jobs {
		if len(j.holdings) > 0 {
			return true
		}
	}
	return n.worker.busy() > 0
}
