package core

import (
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// maxDecisions bounds the decisions kept for one job.
const maxDecisions = 64

// Insight is what an origin has learned of a job, and why it placed it as it did.
type Insight struct {
	// Work is what a task is expected to take, and Upper what most stay under.
	Work, Upper balancer.Work
	Basis       Basis
	// Queued tasks wait at the origin, and Slots run the job anywhere.
	Queued, Slots int
	// Remaining is the predicted time to the last result. It is 0 if unknown, or if the job has ended.
	Remaining time.Duration
	Decisions []Decision   // one for each node that was considered, up to a limit
	Barred    []overlay.ID // nodes that could not start its tasks, or fail what others finish
	Shunned   []overlay.ID // nodes that have been outvoted too often
	Profile   []byte       // a profile.Profile; nil until a task has been sampled
}

// Basis is what an estimate of work rests on. It is stored, so its numbers never change.
type Basis uint8

// The bases.
const (
	BasisElapsed Basis = iota // only how long the running tasks have taken so far
	BasisHistory              // earlier jobs with the same command
	BasisTasks                // the job's own finished tasks
)

// Decision is what the origin predicted when a node offered its slots: the last
// time that it gave it tasks or, if it never did, the last time that it refused.
type Decision struct {
	Node    string
	Cluster overlay.Group
	Level   overlay.Level // of the lowest group that holds both nodes
	Speed   balancer.Speed
	Delay   time.Duration // the predicted round trip
	// Transfer is what a task's inputs were charged for the way.
	Transfer time.Duration
	// There is when a task was predicted to end on that node, and Here when it
	// would if it stayed in the queue. Here is balancer.Forever if no slot drew on that.
	There, Here time.Duration
	// Measured is false if they rest only on how long the first tasks had run.
	Measured bool
	Given    int // tasks, over all offers
}

// PutInsight stores the insight into a job that has ended.
type PutInsight struct {
	Job     job.ID
	Insight Insight
}

func (PutInsight) write() {}

// Insight explains an active job.
func (n *Node) Insight(id job.ID) (Insight, bool) {
	if h := n.coordinated(id); h != nil {
		return h.job.ledger.insight(), true
	}
	return Insight{}, false
}

// Voted lists the invitations whose nodes have answered for every queued task of an active job.
func (n *Node) Voted(id job.ID) []string {
	h := n.coordinated(id)
	if h == nil {
		return nil
	}
	voted := h.job.ledger.voted
	return slices.DeleteFunc(slices.Sorted(maps.Keys(voted)), func(invitation string) bool { return !h.queued.Without(voted[invitation]).Empty() })
}

func (c *coordinator) insight() Insight {
	h, j := c.h, c.h.job
	in := Insight{Work: h.expected(), Decisions: slices.Clone(c.decisions), Barred: slices.Concat(j.barred, j.failing()), Shunned: h.n.shunned()}
	in.Upper = max(j.estimate.Upper(), in.Work)
	if j.estimate.Samples() > 0 {
		in.Basis = BasisTasks
	} else if j.estimate.Prior.Work > 0 {
		in.Basis = BasisHistory
	}
	if c.profile != nil {
		in.Profile = save(c.profile)
	}
	if c.state.Done {
		return in
	}
	if in.Queued, in.Slots = h.queued.Len(), h.slots; in.Basis != BasisElapsed && h.slots > 0 {
		// The running tasks began no later than the last one ended.
		each := in.Work.At(h.speed)
		rounds := max(float64(h.tasks.Len())/float64(h.slots), 1)
		in.Remaining = max(time.Duration(min(rounds*float64(each), float64(balancer.Forever)))-(h.n.now-j.progress), each/10)
	}
	return in
}

// decided notes the predictions behind the answer to an ask.
func (c *coordinator) decided(a *Ask, q balancer.Queue, t balancer.Taker, given int) {
	i := slices.IndexFunc(c.decisions, func(d Decision) bool { return d.Node == a.Name && d.Cluster == a.Path[0] })
	switch {
	case i < 0 && len(c.decisions) == maxDecisions, given == 0 && t.Free <= t.Queued:
		return
	case i < 0:
		i, c.decisions = len(c.decisions), append(c.decisions, Decision{})
	case given == 0 && c.decisions[i].Given > 0:
		return
	}
	c.decisions[i] = Decision{
		Node: a.Name, Cluster: a.Path[0], Level: c.h.n.cfg.Path.Shared(a.Path), Speed: a.Speed, Delay: t.Delay, Transfer: t.Transfer,
		There: t.Finish(1, q.Work), Here: q.Finish(q.Tasks), Measured: c.h.job.work() > 0, Given: c.decisions[i].Given + given,
	}
}

// maxSamples bounds the samples in one account.
const maxSamples = 256

// behaved takes samples of the holding's tasks towards the origin, with the next account.
func (h *holding) behaved(samples ...profile.Sample) {
	if !h.atOrigin() {
		h.samples = append(h.samples, samples[:min(len(samples), maxSamples-len(h.samples))]...)
		return
	}
	for _, s := range samples {
		if h.job.ledger.profile == nil {
			h.job.ledger.profile = &profile.Profile{}
		}
		h.job.ledger.profile.Observe(s)
		h.job.ledger.sampled(s)
	}
}
