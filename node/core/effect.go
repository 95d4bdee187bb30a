package core

import (
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Effects is what a node wants done after a step. The lists are reused by the
// next step, but what their elements point to is never changed again.
//
// No send waits for a write: the core holds back whatever relies on a write
// until the driver reports it with a Persisted event.
type Effects struct {
	// Writes go to the ledger in order, those of one step in one transaction.
	Writes []Write
	// Mark numbers this step's writes, for Persisted.
	Mark uint64

	Topics   []Topic // applied before Gossip
	Sends    []Send
	Gossip   []*overlay.News
	Stops    []int // slots whose tasks must be killed; applied before Starts
	Suspends []Suspend
	// Evictions are slots whose running task must be resumed if it is suspended, and
	// told to save its checkpoint and exit. It is reported as job.Evicted, with that
	// folder as its files, or else as unstarted. A Stop may still follow.
	Evictions []int
	Starts    []Start
	Fetches   []Fetch
	Lookups   []Lookup
	Surveys   []Surveyed
	Notes     []Note

	// These two are only for showing.
	Migrations []Migration
	Trips      []Trip
}

// Send queues a message on the stream to a node, dialling it if need be.
type Send struct {
	To      overlay.Contact // without Addrs if the core knows none
	Message overlay.Message
}

// Suspend freezes or resumes a slot's tasks. It ends with them.
type Suspend struct {
	Slot      int
	Suspended bool
}

// Topic joins or leaves a group's gossip.
type Topic struct {
	Group overlay.Group
	Join  bool
}

// RunBudget is how long a slot keeps the unstarted tasks of a Start. Giving a slot
// several tiny tasks at once saves a round trip for each, and handing them back
// after this long keeps them from waiting behind one that turns out to be long.
const RunBudget = 50 * time.Millisecond

// Start has a free slot run tasks one after another. Once RunBudget has passed,
// the slot reports those that ended, hands back those that have not started,
// and later reports the one that was running.
type Start struct {
	Slot  int
	Job   *job.Manifest
	Tasks []Task
	GPUs  []int // numbers of the node's devices, from 0
	Gang  *Gang // for a rank, which is the only one of Tasks
	// Checkpoints are unpacked over the inputs of those of Tasks that have one.
	Checkpoints []Checkpoint
}

// Gang tells a rank where the others are. Each try has a new one.
type Gang struct {
	Key   uint64            // random, and known only to its hosts
	Hosts []overlay.Contact // the nodes, each once
	Ranks []uint32          // each rank's index in Hosts
}

// Task is one try of one task.
type Task struct {
	Index job.Index
	Try   uint32
}

// Fetch copies some of a job's content from a node that has it, unless it is here
// already. It has one of Blobs, Part and Tasks. A Fetched answers it.
type Fetch struct {
	Ticket uint64
	Job    *job.Manifest
	From   overlay.Contact
	Blobs  []Blob // outputs for a copy of the job
	// Resume says that Blobs are checkpoints from the job's coordinator.
	Resume bool
	// Part is one of the job's, which From may itself still be fetching.
	Part *job.Part
	// Tasks asks for those of their inputs that are in no Part. The catalog is here.
	Tasks job.Set
	// Keep asks for all of the job's inputs, on disk and out of the cache, until its DropJob.
	Keep bool
}

// Lookup reads the ledger, as it is after every write so far. A Found answers it.
type Lookup struct {
	Ticket uint64
	Job    job.ID
	// Tasks are those whose results to read. If it is empty, the job itself is read.
	Tasks job.Set
}

// Blob names content that is too large for a message.
type Blob struct {
	Hash job.Hash
	Size balancer.Bytes
}

// Surveyed answers a Survey.
type Surveyed struct {
	Ticket uint64
	Nodes  []NodeState
}

// Note is a line for the log.
type Note struct {
	Warning bool
	Text    string
}

// Migration says that tasks went from one node to another: from or to this one, or
// between two that answer to it.
type Migration struct {
	Job      job.ID
	From, To overlay.ID
	Tasks    int
}

// Trip is a round trip that real traffic took, beside what had been forecast for it.
type Trip struct {
	Peer               overlay.ID
	Forecast, Measured time.Duration
}

// Write is one change to the ledger.
type Write interface{ write() }

// Awaited reports whether the core may wait for a Persisted that covers w. A
// driver may put off other writes, and need not report them.
func Awaited(w Write) bool {
	switch w.(type) {
	case PutParcel, DropParcel, PutPeers, PutPlace, DropFarewell:
		return false
	}
	return true
}

// PutJob stores a new job, or a later revision of its manifest.
type PutJob struct{ Manifest *job.Manifest }

// PutState replaces the state of a job.
type PutState struct {
	Job   job.ID
	State State
}

// PutResults records the one result of each of some tasks.
type PutResults struct {
	Job     job.ID
	Results []job.Result
}

// Reopen removes the results of some tasks, which will run again or get another copy's.
// From then on Stored.Tries gives each its next try.
type Reopen struct {
	Job   job.ID
	Tasks job.Set
}

// PutTries notes the next try of tasks whose last one failed or was lost.
type PutTries struct {
	Job   job.ID
	Tries []Tries
}

// PutParcel keeps results that their origin has not yet stored, with the blobs
// that they name. Most parcels are acknowledged at once, so a driver may wait a
// moment and skip those that a DropParcel has already removed.
type PutParcel struct{ Parcel Parcel }

// DropParcel forgets a parcel, and the blobs that only it named.
type DropParcel struct{ Parcel Parcel }

// PutPeers replaces the nodes to redial after a restart.
type PutPeers struct{ Peers []overlay.Contact }

// DropJob removes a job with its results, blobs and inputs, if the ledger has it.
type DropJob struct{ Job job.ID }

// PutCollected notes in a keeper's copy that the submitter has the results.
type PutCollected struct{ Job job.ID }

// PutFarewell stores a farewell.
type PutFarewell struct{ Farewell Farewell }

// DropFarewell forgets the farewell to that node about that job.
type DropFarewell struct{ Farewell Farewell }

func (DropJob) write()      {}
func (PutCollected) write() {}
func (PutFarewell) write()  {}
func (DropFarewell) write() {}
func (PutJob) write()       {}
func (PutState) write()     {}
func (PutResults) write()   {}
func (Reopen) write()       {}
func (PutTries) write()     {}
func (PutParcel) write()    {}
func (DropParcel) write()   {}
func (PutPeers) write()     {}
