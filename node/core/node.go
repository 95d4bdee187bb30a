package core

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Node is one peer. It is not safe for concurrent use.
type Node struct {
	cfg    Config
	now    time.Duration
	rand   *rand.Rand
	fx     Effects
	alarms alarms
	serial uint64  // the last number given to an account, report or ticket
	memory *Memory // until the first step
	inbox  []overlay.Message

	tree     *overlay.Tree
	links    map[overlay.ID]*link
	runtimes estimate.Model
	stay     stay.Learner

	jobs    map[job.ID]*jobState
	stock   queue      // holdings with queued tasks that this node leases out
	leased  queue      // holdings with queued tasks that it took on to run
	sublets []*holding // those of other nodes' jobs that it leases out
	touched []*holding // those that changed in this step
	share   int        // the slots, anywhere, that run jobs submitted here

	replicas  map[job.ID]*replica
	stirred   []*replica // those that changed in this step
	members   members
	farewells farewells
	lookups   lookups

	worker    worker
	policy    Policy
	locator   locator
	marks     []uint32 // of the parts that it got lately
	surveys   []*survey
	counting  []func([]NodeState)   // wait for the census
	mustering []*coordinator        // of jobs whose gangs wait, highest priority first
	records   map[overlay.ID]Record // of the nodes that have verified its jobs
	habits    []habit
	fetches   map[uint64]func(Fetched)

	decideDue time.Duration // when the policy wants to be called again
	// restocked and freed tell the policy that, since it last decided, tasks were
	// added to the stock, or a slot became free.
	restocked, freed bool
	leasedMore       bool // likewise, tasks came to run here

	// needed is the mark of the last step that wrote of a job.
	mark, needed, persisted uint64
	heldBack                []heldSend
}

// heldSend is a message that waits for the writes up to mark.
type heldSend struct {
	Send
	mark uint64
}

// New returns a node that resumes from mem at its first Step.
func New(cfg Config, mem Memory) *Node {
	n := &Node{
		cfg:    cfg,
		rand:   rand.New(rand.NewPCG(cfg.Seed, uint64(cfg.Boot))),
		serial: uint64(cfg.Boot) << bootShift,
		memory: &mem,
		links:  map[overlay.ID]*link{},
		jobs:   map[job.ID]*jobState{},
	}
	n.tree = overlay.NewTree(overlay.Member{
		Contact: cfg.Self, Version: n.serial, Name: cfg.Name, Role: cfg.Role, Path: cfg.Path, Choice: cfg.Choice,
		Slots: cfg.Slots, Speed: cfg.Speed, Dedicated: cfg.Dedicated, Confined: cfg.Confined,
		Idleness: 100, Since: cfg.Epoch,
	}, mem.Peers, cfg.Epoch, n.rand, outlet{n})
	n.cfg.Path = n.tree.Resume(mem.Place)
	n.relabel()
	n.worker.init(n)
	n.farewells.alarm.ring = n.repeatFarewells
	if cfg.Policy != nil {
		n.policy = cfg.Policy(Local{n})
	} else {
		n.policy = newMarket(n)
	}
	return n
}

// bootShift puts the boot count in the high bits of serial numbers, so that they
// rise across restarts without being stored.
const bootShift = 40

func (n *Node) nextSerial() uint64 {
	n.serial++
	return n.serial
}

// Step handles everything that has happened since the last one, then decides
// once what to do. now is monotonic time since the node started. The result is
// valid until the next Step.
func (n *Node) Step(now time.Duration, events ...Event) *Effects {
	n.fx.reset()
	n.now = now
	n.tree.Advance(now)
	if n.memory != nil {
		n.tree.Settle()
		n.recall(n.memory.Learned)
		n.noteStay()
		n.resume(*n.memory)
		n.memory = nil
	}
	for _, e := range events {
		n.handle(e)
	}
	n.alarms.ringDue(now)
	for again := true; again; again = len(n.inbox)+len(n.touched)+len(n.stirred) > 0 {
		for i := 0; i < len(n.inbox); i++ {
			n.receive(n.cfg.Self.ID, n.cfg.Role, n.inbox[i])
		}
		empty(&n.inbox)
		n.tree.Settle()
		n.settleHoldings()
		n.settleReplicas()
		n.worker.settleBookings()
		n.decideDue = n.policy.Decide()
		n.restocked, n.freed, n.leasedMore = false, false, false
	}
	if len(n.fx.Writes) > 0 {
		n.mark++
	}
	n.fx.Mark = n.mark
	return &n.fx
}

// Deadline returns when the node wants a Woke, if it waits for any time.
func (n *Node) Deadline() (time.Duration, bool) {
	at := min(n.alarms.next(), n.tree.Deadline(), n.decideDue)
	return at, at != overlay.Never
}

// Self returns the node's own record.
func (n *Node) Self() *overlay.Member { return n.tree.Self() }

func (n *Node) handle(e Event) {
	switch e := e.(type) {
	case Received:
		n.receive(e.From, e.Role, e.Message)
	case Heard:
		n.tree.Hear(e.From, e.News)
	case Linked:
		n.linked(e)
	case Unlinked:
		n.unlinked(e.Peer)
	case Moved:
		n.moved(e)
	case Expelled:
		n.expel(e.Node)
	case Sampled:
		n.worker.sampled(e.Idleness)
	case Pressed:
		n.worker.press(e)
	case Restrict:
		n.worker.restrict(e.Mode)
		n.noteStay()
	case Loaded:
		n.worker.loaded(e)
	case Behaved:
		n.worker.behaved(e)
	case Ran:
		n.worker.ran(e)
	case Persisted:
		n.persist(e.Mark)
	case Fetched:
		n.fetched(e)
	case Submit:
		n.submit(e)
	case Found:
		n.found(e)
	case Dispose:
		n.dispose(e)
	case Revive:
		n.revive(e.Job)
	case Revise:
		n.revise(e.Manifest)
	case Disk:
		n.worker.disk(e.Short)
	case Cancel:
		n.cancel(e.Job)
	case Retry:
		n.retry(e)
	case Survey:
		n.survey(func(nodes []NodeState) { n.fx.Surveys = append(n.fx.Surveys, Surveyed{e.Ticket, nodes}) })
	case Leave:
		n.worker.leave()
	}
}

func (n *Node) receive(from overlay.ID, role overlay.Role, m overlay.Message) {
	switch m := m.(type) {
	case *Lease:
		n.takeLease(from, role, m)
	case *Account:
		n.takeAccount(from, role, m)
	case *Receipt:
		n.takeReceipt(from, role, m)
	case *Copy:
		n.takeCopy(from, role, m)
	case *Release:
		n.takeRelease(from, role, m)
	case *Book:
		n.worker.takeBook(from, role, m)
	case *Booked:
		n.takeBooked(from, m)
	case unstart:
		n.worker.ran(m.Ran)
	case *Locate:
		n.takeLocate(m)
	case *Located:
		n.takeLocated(m)
	case *Roll:
		n.takeRoll(from, m)
	case *RollCall:
		n.takeRollCall(from, m)
	case *overlay.Sync:
		n.tree.Receive(from, m)
		if market, ok := n.policy.(*market); ok {
			market.synced(from, m.Group)
		}
	default:
		if !n.tree.Receive(from, m) {
			n.policy.Receive(from, role, m)
		}
	}
}

func (n *Node) linked(e Linked) {
	// A handshake outweighs what was learned long ago, or of another address.
	if k := n.links[e.Peer.ID]; k != nil && (k.delay.Predict() > 4*e.RTT || 4*k.delay.Predict() < e.RTT) {
		delete(n.links, e.Peer.ID)
	}
	n.link(e.Peer.ID, e.RTT)
	n.tree.Linked(e.Peer)
	n.bidFarewell(e.Peer.ID)
	if n.worker.cutOff {
		n.worker.cutOff = false
		for _, j := range n.sortedJobs() {
			for _, h := range j.holdings {
				h.relinked(e.Peer)
			}
		}
	}
}

func (n *Node) unlinked(peer overlay.ID) {
	n.tree.Lost(peer)
	n.locator.forget(peer)
	n.worker.unlinked(peer)
	n.members.forget(peer)
	for _, r := range n.sortedReplicas() {
		r.unlinked(peer)
	}
	n.policy.Unlinked(peer)
	for _, s := range slices.Clone(n.surveys) {
		s.answered(peer, nil)
	}
	for _, j := range n.sortedJobs() {
		delete(j.told, peer)
		for _, h := range slices.Clone(j.holdings) {
			h.unlinked(peer)
		}
	}
}

func (n *Node) sortedJobs() []*jobState {
	jobs := make([]*jobState, 0, len(n.jobs))
	for _, id := range slices.Sorted(maps.Keys(n.jobs)) {
		jobs = append(jobs, n.jobs[id])
	}
	return jobs
}

// send delivers a message to this node itself within the step, so that a
// manager treats itself like any other child.
func (n *Node) send(to overlay.Contact, m overlay.Message) {
	if to.ID == n.cfg.Self.ID {
		n.inbox = append(n.inbox, m)
		return
	}
	n.fx.Sends = append(n.fx.Sends, Send{to, m})
}

// sendDurably sends m once every write of a job so far is on disk.
func (n *Node) sendDurably(to overlay.Contact, m overlay.Message) {
	if mark := n.needed; mark > n.persisted {
		n.heldBack = append(n.heldBack, heldSend{Send{to, m}, mark})
		return
	}
	n.send(to, m)
}

func (n *Node) persist(mark uint64) {
	n.persisted = max(n.persisted, mark)
	ready := 0
	for ; ready < len(n.heldBack) && n.heldBack[ready].mark <= n.persisted; ready++ {
		n.send(n.heldBack[ready].To, n.heldBack[ready].Message)
	}
	n.heldBack = slices.Delete(n.heldBack, 0, ready)
}

func (n *Node) write(w Write) {
	if n.fx.Writes = append(n.fx.Writes, w); Awaited(w) {
		n.needed = n.mark + 1
	}
}

func (n *Node) warn(format string, args ...any) {
	n.fx.Notes = append(n.fx.Notes, Note{Warning: true, Text: fmt.Sprintf(format, args...)})
}

func (n *Node) migrated(id job.ID, from, to overlay.ID, tasks job.Set) {
	if from != to && !tasks.Empty() {
		n.fx.Migrations = append(n.fx.Migrations, Migration{id, from, to, tasks.Len()})
	}
}

// outlet turns what the tree does into effects.
type outlet struct{ n *Node }

func (o outlet) Send(to overlay.Contact, m overlay.Message) { o.n.send(to, m) }
func (o outlet) Gossip(news *overlay.News)                  { o.n.fx.Gossip = append(o.n.fx.Gossip, news) }
func (o outlet) Remember(peers []overlay.Contact)           { o.n.write(PutPeers{peers}) }
func (o outlet) Subscribe(g overlay.Group, join bool) {
	o.n.fx.Topics = append(o.n.fx.Topics, Topic{g, join})
}

func (fx *Effects) reset() {
	empty(&fx.Writes)
	empty(&fx.Topics)
	empty(&fx.Sends)
	empty(&fx.Gossip)
	empty(&fx.Stops)
	empty(&fx.Suspends)
	empty(&fx.Evictions)
	empty(&fx.Starts)
	empty(&fx.Fetches)
	empty(&fx.Lookups)
	empty(&fx.Surveys)
	empty(&fx.Notes)
	empty(&fx.Migrations)
	empty(&fx.Trips)
}

// empty empties a list for reuse, without keeping what it pointed to alive.
func empty[T any](list *[]T) {
	if len(*list) > 0 {
		clear(*list)
		*list = (*list)[:0]
	}
}
