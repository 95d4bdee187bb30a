package core

import (
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Lease hands tasks to a node, which from then on answers for them to Lessor.
type Lease struct {
	Job job.ID
	// Manifest is nil if the receiver is known to have it.
	Manifest *job.Manifest
	Revision uint32 // of the manifest
	Term     job.Term
	Lessor   overlay.Contact
	Tasks    job.Set
	Tries    []Task // those of Tasks that are not on their first try
	// Sublet makes the receiver the lessor of whoever it hands the tasks on to.
	Sublet bool
	Work   balancer.Work // expected of each task; 0 if unknown
	Stamp  time.Duration // the sender's clock, echoed to measure the link
	// Gang starts ranks in the slots that a Book has made firm.
	Gang        *Gang
	Checkpoints []Checkpoint
	// Origin is the coordinator of Term, and Keepers are whom to ask if it is gone.
	Origin  overlay.Contact
	Keepers []overlay.Contact
}

// Account tells a lessor everything that the sender holds of a job. Each one
// replaces the last, so a lost one is made good by the next.
type Account struct {
	Job     job.ID
	Origin  overlay.ID
	From    overlay.Contact
	Term    job.Term
	Seq     uint64 // rises with each account of a node, also across restarts
	Queued  job.Set
	Running job.Set
	// Unacked are tasks whose results the sender still keeps.
	Unacked  job.Set
	Batches  []*job.Batch
	Returned job.Set // handed back unstarted
	Passed   []Pass
	Samples  []profile.Sample
	// Sublets says that Running is all that the sender has started or leased out.
	Sublets bool
	// Slots and Speed are the number and mean speed of the slots that run the tasks.
	Slots int
	Speed balancer.Speed
	// Unknown says that the sender got a lease without a manifest that it lacks.
	Unknown bool
	// Astray asks a keeper only who coordinates the job now.
	Astray bool
	// Echo is the last Lease.Stamp plus the time since it arrived; 0 if none.
	Echo time.Duration
}

// Pass says that queued tasks went to a neighbour.
type Pass struct {
	To    overlay.Contact
	Tasks job.Set
}

// Receipt is a lessor's word to a holder.
type Receipt struct {
	Job     job.ID
	Stored  []job.BatchID // the origin has these on disk, or no use for them
	Revoked job.Set       // stop and drop these tasks
	// Closed, if above 0, ends every generation up to it: stop and drop all.
	Closed uint32
	Poll   bool // send an Account now
	// Heard is the Seq of the Account that this answers. It is set only for jobs that use shares.
	Heard  uint64
	Rehome bool // this node no longer sublets the job: answer to its origin
	// Origin, if set, is the coordinator of Term, to which the job's holders now answer.
	Origin overlay.Contact
	Term   job.Term
}

// Copy is one holder of a job's ledger telling another what it has. The one that
// leads sends it, and each follower answers with its own.
type Copy struct {
	Job      job.ID
	From     overlay.Contact
	Manifest *job.Manifest // nil if the receiver is known to have it
	Revision uint32
	// Seq is the leader's, and an answer repeats it. It is 0 in a follower's news.
	Seq   uint64
	Leads bool
	// Missing says that the sender has no copy, and nothing else.
	Missing bool

	Term                     job.Term
	Cancelled, Done, Stocked bool
	Keepers, Holders         []overlay.Contact
	Succeeded, Failed        job.Set
	// Unsure is those of its results that the leader may have another for.
	Unsure job.Set

	Results []job.Result
	Want    job.Set       // results that the leader asks for
	Next    time.Duration // by when the leader will send another
}

// Release carries a Farewell, or answers it.
type Release struct {
	Job    job.ID
	Reason Reason
	Answer bool
}

// Kind implements overlay.Message.
func (*Copy) Kind() string { return "copy" }

// Kind implements overlay.Message.
func (*Release) Kind() string { return "release" }

// Report tells a manager of the idle slots and waiting tasks of one child. Each
// one replaces the last.
type Report struct {
	Group   overlay.Group
	Seq     uint64
	Supply  balancer.Supply
	Demands []Demand
	Bounced []Bounce
	// Seen is the Seq of the last Plan that the sender had from this manager.
	Seen uint64
	// Confirm asks for a Plan in answer, even an empty one, as a sign of life.
	Confirm bool
}

// Bounce gives back the slots of a Lead that came to nothing.
type Bounce struct {
	Supplier overlay.ID
	Round    uint64
	Slots    int
	// Refused means that the child has idle slots, but the supplier will not have them.
	Refused bool
	// Wary means that the supplier wants other slots in their place, as in Reply.
	Wary bool
}

// Demand says that a node has tasks waiting.
type Demand struct {
	Supplier  overlay.Contact
	Path      overlay.Path
	Submitter string
	// Round rises when the supplier would reconsider nodes that it turned down.
	Round uint64
	// Scope is the widest group in which to look for slots.
	Scope overlay.Group
	// Wholesale says that a job could have too many tenants. In a large group,
	// one node of each child should then take tasks, and sublet them to the rest.
	Wholesale bool
	// Fair asks for a fair share of busy slots, as only an origin may. Owed is how
	// many a manager above has already granted to a subletter.
	Fair bool
	Owed int
	balancer.Need
}

// Plan is a manager's advice to a child: whom to offer its slots.
type Plan struct {
	Group overlay.Group
	Seq   uint64
	Leads []Lead
	// Prospects describe the group and those above it. They are nil if unchanged.
	Prospects []balancer.Prospect
}

// Lead is a demand, and the number of a child's slots that should serve it.
type Lead struct {
	Demand Demand
	Slots  int
	// Busy means that the slots are not idle, but the demand is owed its share.
	Busy bool
	// For, if set, has the receiver ask on behalf of that whole group.
	For overlay.Group
}

// Ask offers slots to a supplier, which answers with Leases and then a Reply.
type Ask struct {
	From   overlay.Contact
	Name   string
	Path   overlay.Path
	Ticket uint64
	Speed  balancer.Speed
	Slots  int // that the asker would give this supplier
	Free   int // of Slots, idle now
	Queued int // slots that tasks which wait at the asker will fill
	Sublet bool
	// Bandwidth is the bytes a second that have come from the supplier, or 0.
	Bandwidth float64
	// Traits is nil if the asker sublets, and so takes only tasks that need nothing.
	Traits   *job.Traits
	Confined bool
	// Memory and GPUs are those that no task has now.
	Memory balancer.Bytes
	GPUs   int
	// Window, if above 0, says that the idle slots are promised to a wide task,
	// and can take only tasks that end within this time.
	Window time.Duration
	// Has holds the marks of large inputs that the asker got lately.
	Has []uint32
	// Outlook is how likely the asker is to leave.
	Outlook *stay.Outlook
}

// Invite is an origin's own lead, for a node that meets a job's needs. Managers
// know nothing of those. From has the tasks.
type Invite struct {
	From  overlay.Contact
	Path  overlay.Path
	Share int
}

// Book asks a node for slots for some ranks of a gang. Each one replaces the last
// for that job, and one without Tasks withdraws it. A Booked answers it, and
// again whenever the answer changes.
type Book struct {
	Job      job.ID
	Manifest *job.Manifest // nil if the receiver is known to have it
	Revision uint32
	Ticket   uint64 // rises with each round of booking
	// Origin is the sender, which coordinates the job in Term.
	Origin overlay.Contact
	Term   job.Term
	Since  int64 // when the gang began to wait, in Unix milliseconds
	Tasks  job.Set
	// Work and Upper are the run time that the gang expects, and should stay under.
	Work, Upper time.Duration
	// Wait is how long its slowest host is expected to take to be ready.
	Wait time.Duration
	// Firm asks the node to keep the slots empty, because every host is ready.
	Firm bool
}

// Booked is the state of a booking.
type Booked struct {
	Job    job.ID
	Ticket uint64
	State  Booking
	Wait   time.Duration // until it is expected to be ready
}

// Booking is how near a node is to starting its ranks.
type Booking uint8

// The states of a booking.
const (
	BookingWaits Booking = iota
	BookingReady
	BookingFirm
	BookingRefused
)

// Reply ends the answer to an Ask.
type Reply struct {
	Ticket uint64
	Given  int // the slots that the leased tasks will fill
	// More says that the supplier still has tasks worth asking for.
	More bool
	// Enough, unless it is 0, says that the asker need not ask again while that many slots' tasks are queued there.
	Enough int
	// Sated says that no more of them fit until a task ends at the asker.
	Sated bool
	// Wary says that it keeps tasks for a node that is less likely to leave.
	Wary bool
	// Share is the slots that the supplier's submitter has throughout the grid.
	Share int
}

// Locate asks the manager of a group which of its nodes has a part of a job's inputs.
type Locate struct {
	Part  job.Hash
	Group overlay.Group
	For   overlay.Contact
}

// Located answers a Locate. Without a Holder, the part must come from the origin.
type Located struct {
	Part   job.Hash
	Holder overlay.Contact
}

// Kind implements overlay.Message.
func (*Invite) Kind() string { return "invite" }

// Kind implements overlay.Message.
func (*Book) Kind() string { return "book" }

// Kind implements overlay.Message.
func (*Booked) Kind() string { return "booked" }

// Kind implements overlay.Message.
func (*Locate) Kind() string { return "locate" }

// Kind implements overlay.Message.
func (*Located) Kind() string { return "located" }

// Roll asks for the state of every node in a group, or of the receiver alone
// if Group is empty.
type Roll struct {
	Ticket uint64
	Group  overlay.Group
}

// RollCall answers a Roll.
type RollCall struct {
	Ticket uint64
	Nodes  []NodeState
}

// NodeState is one node as a survey found it.
type NodeState struct {
	Member  *overlay.Member
	Down    bool // its manager lost touch with it, or it did not answer
	Slots   int  // that it admits now
	Usable  int  // the slots that its owner leaves to others
	Running int
	Reports int // idleness reports since it started
	// Traits is nil for a node that is down.
	Traits    *job.Traits
	DiskShort bool
	Mode      Mode
	Suspended int // of Running
	Booked    int // slots that gangs wait for
	// Memory and GPUs are those that no task has now.
	Memory balancer.Bytes
	GPUs   int
	// Clear is how long its running tasks and booked ranks should take to end.
	Clear time.Duration
}

// Kind implements overlay.Message.
func (*Lease) Kind() string { return "lease" }

// Kind implements overlay.Message.
func (*Account) Kind() string { return "account" }

// Kind implements overlay.Message.
func (*Receipt) Kind() string { return "receipt" }

// Kind implements overlay.Message.
func (*Report) Kind() string { return "report" }

// Kind implements overlay.Message.
func (*Plan) Kind() string { return "plan" }

// Kind implements overlay.Message.
func (*Ask) Kind() string { return "ask" }

// Kind implements overlay.Message.
func (*Reply) Kind() string { return "reply" }

// Kind implements overlay.Message.
func (*Roll) Kind() string { return "roll" }

// Kind implements overlay.Message.
func (*RollCall) Kind() string { return "rollcall" }
