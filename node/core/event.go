package core

import (
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Event is something that happened to a node.
type Event interface{ event() }

// Received delivers a message from a stream. The driver has checked that From
// belongs to the grid, and every Proof inside the message.
type Received struct {
	From    overlay.ID
	Role    overlay.Role
	Message overlay.Message
}

// Heard delivers gossip that another node of the grid published.
type Heard struct {
	From overlay.ID
	Role overlay.Role
	News *overlay.News
}

// Linked says that a stream to Peer opened, whichever side dialled. It comes
// before any message on that stream.
type Linked struct {
	Peer overlay.Contact
	RTT  time.Duration // of the handshake
}

// Unlinked says that the stream to Peer broke, or that Peer could not be
// dialled. Messages that were on their way may be lost. The next Send dials again.
type Unlinked struct{ Peer overlay.ID }

// Woke says that the time of Node.Deadline has come.
type Woke struct{}

// Sampled gives the share of the machine, from 0 to 100, that its owner left
// unused since the last sample. Grove's own tasks do not count as use.
type Sampled struct{ Idleness float64 }

// Pressed is a quick, unsmoothed look at the owner's use of the machine. Unless the
// node is dedicated, a driver sends it every PressEvery while Node.Guests says so.
type Pressed struct {
	Idleness    float64 // as in Sampled
	MemoryShort bool
}

// Restrict sets what the owner allows other nodes' tasks, by command or by schedule.
type Restrict struct{ Mode Mode }

// Loaded describes the machine over the last Span. With Config.AutoSlots, a driver
// sends it every LoadEvery while any slot is busy, and then once with no Span.
type Loaded struct {
	Span        time.Duration
	TaskCPU     time.Duration
	IdleCPU     float64 // the share of the machine that nothing used, from 0 to 1
	MemoryShort bool
}

// Behaved is a sample of the task that runs in a slot.
type Behaved struct {
	Slot   int
	Sample profile.Sample
}

// Ran reports on the tasks that a Start gave to a slot. Each of them is
// reported once, in Ended or in Unstarted; the slot is then free.
type Ran struct {
	Slot      int
	Ended     []Ended
	Unstarted []job.Index // handed back, or stopped by a Stop
}

// Ended is a task that ran to its end.
type Ended struct {
	Index job.Index
	job.Exit
}

// Persisted says that every write up to Effects.Mark is on disk.
type Persisted struct{ Mark uint64 }

// Fetched answers a Fetch.
type Fetched struct {
	Ticket uint64
	OK     bool           // every byte is verified and on disk
	Bytes  balancer.Bytes // of content that had to be copied
	// Refusal, if not OK, is why this node cannot keep the content, for people.
	// It is empty if the fault lay with the link or the sender.
	Refusal string
}

// Submit adds a job whose origin is this node. The job is accepted once the
// writes of this step are on disk.
type Submit struct {
	Manifest *job.Manifest
	// Attached says that the submitter reads the results as they come.
	Attached bool
}

// Found answers a Lookup.
type Found struct {
	Ticket  uint64
	Stored  *Stored // nil if the ledger has no such job
	Results []job.Result
}

// Dispose says that a job of this node has been collected, or has it removed, here
// and at its keepers. They are those of its stored state.
type Dispose struct {
	Job     job.ID
	Keepers []overlay.Contact
	Reason  Reason
}

// Revive has the node look after a job that has ended, until it has live keepers again.
// A keeper does so only if the copy that leads stays silent.
type Revive struct{ Job job.ID }

// Revise replaces the manifest of an active job whose origin is this node with
// its next revision. Tasks that have started go on with the one that they have.
type Revise struct{ Manifest *job.Manifest }

// Disk says whether the node's disk is down to its reserve. While it is, the node starts no task.
type Disk struct{ Short bool }

// Cancel stops an unfinished job of which this node is the origin or a keeper.
type Cancel struct{ Job job.ID }

// Retry runs again the tasks of a job that did not succeed. The core forgets
// a job when it ends, so unless Node.Active says otherwise, Stored must hold
// the job as the ledger has it after all writes so far.
type Retry struct {
	Job    job.ID
	Stored *Stored
	// Manifest, if not nil, is the job's next revision.
	Manifest *job.Manifest
}

// Survey asks for the state of every node. A Surveyed with the same Ticket
// follows within a few seconds.
type Survey struct{ Ticket uint64 }

// Leave makes the node stop its tasks, which run elsewhere at no cost in
// retries and from their checkpoints, and hand back what it holds. The driver exits shortly after.
type Leave struct{}

func (Received) event()  {}
func (Heard) event()     {}
func (Linked) event()    {}
func (Unlinked) event()  {}
func (Woke) event()      {}
func (Sampled) event()   {}
func (Pressed) event()   {}
func (Restrict) event()  {}
func (Loaded) event()    {}
func (Behaved) event()   {}
func (Ran) event()       {}
func (Persisted) event() {}
func (Fetched) event()   {}
func (Submit) event()    {}
func (Revise) event()    {}
func (Disk) event()      {}
func (Found) event()     {}
func (Dispose) event()   {}
func (Revive) event()    {}
func (Cancel) event()    {}
func (Retry) event()     {}
func (Survey) event()    {}
func (Leave) event()     {}
