package api

// Basis is what an Estimate rests on.
type Basis string

// The bases.
const (
	BasisHistory Basis = "history" // like jobs that ended on this node
	BasisTasks   Basis = "tasks"   // the job's own finished tasks
)

// Estimate is how long one task takes on a node as fast as the job's origin.
type Estimate struct {
	ExpectedSeconds float64 `json:"expected_s"`
	UpperSeconds    float64 `json:"upper_s"` // most tasks stay under it
	Basis           Basis   `json:"basis"`
}

// Behaviour is what a job's tasks were seen to do, wherever they ran.
type Behaviour struct {
	Description string           `json:"description"` // all the rest, in plain words
	States      []BehaviourState `json:"states"`      // longest first
	// Transitions[i][j] is the chance that a task in state i is next seen in state j.
	Transitions [][]float64 `json:"transitions"`
	Shares      TimeShares  `json:"shares"`
	PeakMemory  int64       `json:"peak_memory_bytes"` // of one task
}

// BehaviourState is one kind of activity.
type BehaviourState struct {
	Label   string  `json:"label"` // compute, I/O, communication or waiting
	Seconds float64 `json:"time_s"`
	Share   float64 `json:"share"`
}

// TimeShares splits the sampled time. What is left of 1 was spent waiting.
type TimeShares struct {
	Compute       float64 `json:"compute"`
	IO            float64 `json:"io"`
	Communication float64 `json:"communication"`
}

// Why explains where a job's tasks went, and what the queued ones wait for.
type Why struct {
	Status
	Considered []Offer `json:"considered"` // nearest first; never null
	// Obstacles counts every node of the grid once, the commonest cause first. It
	// is empty unless tasks are queued, and never null.
	Obstacles []Obstacle `json:"obstacles"`
	// Suspending names the nodes that run some of its tasks, and have suspended guests.
	Suspending []string `json:"suspending,omitempty"`
	// Warning says that the job could not start, or be verified, even if the grid were idle.
	Warning string `json:"warning,omitempty"`
	// Shunned names the nodes that get none of the origin's jobs, having been outvoted too often.
	Shunned []string `json:"shunned,omitempty"`
}

// Offer is what the origin predicted when a node offered its slots: the last time
// that it gave it tasks or, if it never did, the last time that it refused.
type Offer struct {
	Node            string  `json:"node"`
	Cluster         string  `json:"cluster"`
	Site            string  `json:"site"`
	Within          string  `json:"within"` // the cluster, site or grid that it shares with the origin
	Speed           float64 `json:"speed"`  // as a multiple of the origin's
	DelaySeconds    float64 `json:"round_trip_s"`
	TransferSeconds float64 `json:"transfer_s"`
	// ThereSeconds is how soon a task would end on that node, and HereSeconds how
	// soon if it stayed in the queue; null if no slot was drawing on that.
	ThereSeconds float64  `json:"there_s"`
	HereSeconds  *float64 `json:"here_s"`
	Given        int      `json:"given"`             // tasks, over all offers
	Refusal      Cause    `json:"refusal,omitempty"` // why Given is 0
}

// Cause is why a node takes none of a job's queued tasks.
type Cause string

// The causes.
const (
	CauseDown       Cause = "down"
	CauseNoSlots    Cause = "no_slots"
	CauseVolunteer  Cause = "volunteer"  // and the job is not for volunteers
	CauseUnconfined Cause = "unconfined" // it runs only its own jobs
	CauseLabel      Cause = "label"
	CauseCPUs       Cause = "cpus"
	CauseMemory     Cause = "memory"
	CauseGPUs       Cause = "gpus"
	CauseNet        Cause = "net"
	CauseShare      Cause = "share"
	CauseDisk       Cause = "disk"       // it is down to its reserve
	CauseGang       Cause = "gang"       // it has room, but not all ranks have
	CauseBarred     Cause = "cannot_run" // it tried, and the program did not start, or fails only there
	CauseShunned    Cause = "shunned"    // its answers were outvoted too often
	CauseVoted      Cause = "voted"      // its invitation has answered for every queued task
	CauseOwner      Cause = "owner"
	CausePaused     Cause = "paused" // by its owner, its hours or its battery
	CauseDraining   Cause = "draining"
	CauseBusy       Cause = "busy"
	CauseSlowLink   Cause = "slow_link" // but for the link, a task would end sooner there
	CauseSlowNode   Cause = "slow_node"
	CauseUndecided  Cause = "undecided" // it has free slots, and no refusal is on record
)

// Obstacle counts the nodes that have one Cause.
type Obstacle struct {
	Cause    Cause    `json:"cause"`
	Lacks    string   `json:"lacks,omitempty"` // the label or the path
	Nodes    int      `json:"nodes"`
	Free     int      `json:"free_slots"` // that those nodes' owners leave unused
	Examples []string `json:"examples"`   // the names of a few
}
