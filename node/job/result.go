package job

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// Attempt tells one try of a task from the others. Attempts are ordered by their
// fields, in this order.
type Attempt struct {
	Term
	Try uint32 // counts the task's tries from 1, over all generations
}

// Term is a period in which one node hands out a job's tasks.
type Term struct {
	Generation  uint32 // raised by each retry of the job
	Epoch       uint32 // raised whenever a coordinator starts or takes over
	Coordinator overlay.ID
}

// Before reports whether t is of an earlier generation or epoch than u.
func (t Term) Before(u Term) bool {
	return t.Generation < u.Generation || (t.Generation == u.Generation && t.Epoch < u.Epoch)
}

// Outcome is how an attempt ended.
type Outcome uint8

// The outcomes. They are stored, so their numbers never change.
const (
	Succeeded     Outcome = iota + 1
	Exited                // with a code other than 0
	Signalled             // killed by a signal that Grove did not send
	TimedOut              // ran past the job's time limit
	TooMuchOutput         // printed more than the limit
	NotStarted            // this node could not start it, or could not keep its output
	Lost                  // its node or cell vanished
	OutOfMemory           // used more than Needs.Memory
	Abandoned             // another rank of its gang failed
	Evicted               // it gave way to its node's owner, and Files is its checkpoint; never a task's result
	Disputed              // too few of the nodes that ran it agreed
	OverLimit             // had more processes, or took more disk, than its node allows
)

// Answers reports whether an attempt that ended so says anything about its task.
func (o Outcome) Answers() bool { return o != NotStarted && o != Lost && o != Evicted }

// Hash is a SHA-256 digest.
type Hash [32]byte

// MaxInline is the most output that travels inside a Result, for each stream.
const MaxInline = 8 << 10

// Limits on a result.
const (
	// MaxOutput is the most that a task may write to each stream, or leave in files.
	MaxOutput = 16 << 30
	// MaxPack leaves room for the headers of those files.
	MaxPack = MaxOutput + 4<<30
	// MaxReason is how much of a Reason is sent and stored, in bytes.
	MaxReason = 8 << 10
	// MaxVotes is how many answers to one task are compared.
	MaxVotes = 2*MaxVerify + 2
)

// Output is what a task wrote to one stream: Inline if Size is at most
// MaxInline, else the blob with that Hash.
type Output struct {
	Size   int64
	Inline []byte
	Hash   *Hash // nil if inline
}

// Exit is what a runner saw of an attempt.
type Exit struct {
	Outcome Outcome
	Code    int    // the exit code, or the signal's number
	Reason  string // unless the program ended by itself: the cause, for people
	Started int64  // Unix microseconds on the worker's clock; only ever shown
	Elapsed time.Duration
	CPU     time.Duration
	Stdout  Output
	Stderr  Output
	// Files is a pack of the files that it created or changed. It is empty if there are none.
	Files Output
}

// Outputs returns all that an attempt left.
func (e *Exit) Outputs() [3]*Output { return [...]*Output{&e.Stdout, &e.Stderr, &e.Files} }

// Result is how one attempt at one task ended.
type Result struct {
	Index   Index
	Attempt Attempt
	Worker  overlay.ID
	Node    string        // the worker's name
	Cluster overlay.Group // the worker's cluster
	// Outvoted names the nodes that ran it too, and gave another answer.
	Outvoted []string
	Exit
}

// BatchID is a random number that names a Batch.
type BatchID uint64

// Batch is some results of one job, vouched for by one node: the worker that
// ran them or, for lost attempts, the node that had leased them out.
type Batch struct {
	ID     BatchID
	Job    ID
	Author overlay.ID
	Addrs  []string // the author's, if the results name blobs to fetch from it
	// Invitation is the one that admitted the author. The driver checks it.
	Invitation string
	Results    []Result

	// Proof is the author's signed encoding of all the above. Only the live
	// driver reads or writes it.
	Proof []byte
}
