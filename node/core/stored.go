package core

import (
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Memory is what a node finds in its ledger when it starts.
type Memory struct {
	Jobs      []*Stored // those that are not State.Settled, oldest first
	Parcels   []Parcel
	Farewells []Farewell
	Peers     []overlay.Contact
	Place     overlay.Path // nil if it has had none but the one that it was given
	Learned   Learned
}

// Stored is a job as the ledger of its origin, or of a keeper, has it.
type Stored struct {
	Manifest  *job.Manifest
	State     State
	Succeeded job.Set
	Failed    []Task  // with the try that was recorded
	Tries     []Tries // of tasks that have no result, where it is not their first try
}

// State is the small, changing part of a stored job.
type State struct {
	Generation uint32
	Epoch      uint32
	Cancelled  bool // its tasks without a result count as cancelled
	Done       bool // cancelled, or every task has a result
	// Holders are the nodes to ask what they hold after a restart.
	Holders []overlay.Contact

	Coordinator overlay.Contact // of Epoch
	Keepers     []overlay.Contact
	Stocked     bool // this node has all its inputs
	Safe        bool // keepers had all that they need, when last heard of
	Settled     bool // it is done, and the live copies agree
	// Foreign is a keeper's results that did not come from the origin. If the origin
	// has others for those tasks, they count.
	Foreign job.Set
}

// Tries is the history of a task that has no result yet.
type Tries struct {
	Index    job.Index
	Next     uint32 // the number of its next try
	Failures uint32 // in this generation; --retries limits them
	Losses   uint32 // attempts that vanished with their node, in this generation
	// Checkpoint is the last that an evicted try left, or nil.
	Checkpoint *job.Output
}

// count adds a try that ended so, and reports whether there will be another.
func (t *Tries) count(o job.Outcome, m *job.Manifest) bool {
	if o == job.Lost {
		t.Losses++
		return t.Losses < maxLosses || (m.Volunteers && t.Losses < maxVolunteerLosses)
	}
	t.Failures++
	return t.Failures <= m.Retries
}

// Parcel is a batch of results on its way to the job's origin.
type Parcel struct {
	Origin overlay.Contact
	Batch  *job.Batch
	// Keepers are who to ask if the origin does not answer.
	Keepers []overlay.Contact
}
