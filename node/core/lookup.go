package core

import "github.com/grovegrid/grove/node/job"

// lookups are the questions that the ledger has yet to answer.
type lookups struct {
	pending map[uint64]func(Found)
	loading map[job.ID]*loading
}

type loading struct {
	waiting []func(*Stored)
	stale   bool // the job has been written since it was asked for
}

func (n *Node) lookUp(l Lookup, done func(Found)) {
	if n.lookups.pending == nil {
		n.lookups = lookups{map[uint64]func(Found){}, map[job.ID]*loading{}}
	}
	l.Ticket = n.nextSerial()
	n.lookups.pending[l.Ticket], n.fx.Lookups = done, append(n.fx.Lookups, l)
}

func (n *Node) found(e Found) {
	if done := n.lookups.pending[e.Ticket]; done != nil {
		delete(n.lookups.pending, e.Ticket)
		done(e)
	}
}

// load calls done with a job as it is at that moment, or with nil if this node has no copy.
// If there is a replica by then, only the manifest and the state are given.
func (n *Node) load(id job.ID, done func(*Stored)) {
	if r := n.replicas[id]; r != nil {
		done(&Stored{Manifest: r.manifest, State: r.state})
		return
	}
	if l := n.lookups.loading[id]; l != nil {
		l.waiting = append(l.waiting, done)
		return
	}
	l := &loading{waiting: []func(*Stored){done}}
	n.lookUp(Lookup{Job: id}, func(e Found) {
		for ; len(l.waiting) > 0 && !l.stale; l.waiting = l.waiting[1:] {
			l.waiting[0](e.Stored)
		}
		delete(n.lookups.loading, id)
		for _, done := range l.waiting {
			n.load(id, done)
		}
	})
	n.lookups.loading[id] = l
}

// outdate notes that what the ledger is being asked about a job is about to change.
func (n *Node) outdate(id job.ID) {
	if l := n.lookups.loading[id]; l != nil {
		l.stale = true
	}
}
