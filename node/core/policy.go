package core

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Policy decides where and when queued tasks run. Each node has an instance of
// its own, made by Config.Policy, which acts through a Local and talks to the
// others in messages of its own types.
//
// Everything else is the same under every policy: the tree, leases, results,
// inputs and recovery from faults. Like the rest of the core, a policy must be
// deterministic. Only Grove's own policy has messages that a live node can encode.
type Policy interface {
	// Receive takes a message that the core does not know.
	Receive(from overlay.ID, role overlay.Role, m overlay.Message)
	// Unlinked says that messages to or from a node may have been lost.
	Unlinked(peer overlay.ID)
	// Decide is called at least once at the end of every step. No task starts
	// unless it calls Fill or Start. It returns when it must be called again even if
	// nothing happens, or overlay.Never.
	Decide() time.Duration
}

// Local is a node as its policy sees it.
type Local struct{ n *Node }

// Now returns the time since the node started.
func (l Local) Now() time.Duration { return l.n.now }

// Rand returns the node's seeded randomness.
func (l Local) Rand() *rand.Rand { return l.n.rand }

// Tree returns the node's place in the tree. A policy only reads it.
func (l Local) Tree() *overlay.Tree { return l.n.tree }

// Delay returns the forecast round trip to a node, or 0 if there is no link to it.
func (l Local) Delay(peer overlay.ID) time.Duration { return l.n.delay(peer) }

// Send sends a message. One to the node itself arrives within the step.
func (l Local) Send(to overlay.Contact, m overlay.Message) { l.n.send(to, m) }

// Slots returns how many slots the owner leaves to other nodes' tasks, how many
// of those are idle, and how many slots are busy.
func (l Local) Slots() (usable, idle, busy int) {
	w := &l.n.worker
	return w.usable, w.idle(), w.busy()
}

// InSlot returns the task in a slot, and its job, which is nil if the slot is free.
func (l Local) InSlot(slot int) (*job.Manifest, job.Index) {
	if s := &l.n.worker.slots[slot]; s.holding != nil {
		return s.holding.job.manifest, s.tasks[0].Index
	}
	return nil, 0
}

// Fill starts tasks in all free slots, sharing them evenly among jobs.
func (l Local) Fill() { l.n.worker.fill(nil) }

// Restocked reports whether tasks have joined the node's stock since the last Decide.
func (l Local) Restocked() bool { return l.n.restocked }

// Backlogs yields the tasks that wait at the node, job by job. It is safe to
// move or start the tasks of the one just yielded.
func (l Local) Backlogs() iter.Seq[Backlog] {
	return func(yield func(Backlog) bool) {
		for _, q := range [...]*queue{&l.n.leased, &l.n.stock} {
			for h, left := q.first, q.len; left > 0 && h != nil; left-- {
				next := h.next
				if !yield(Backlog{h}) {
					return
				}
				h = next
			}
		}
	}
}

// Backlog is one job's tasks that wait at a node. It stays valid, but is empty
// for good once the node holds nothing of the job.
type Backlog struct{ h *holding }

// Job returns the tasks' job.
func (b Backlog) Job() *job.Manifest { return b.h.job.manifest }

// Queue returns how many tasks wait, what each is expected to take, and how
// many slots run the job from here.
func (b Backlog) Queue() balancer.Queue { return b.h.snapshot() }

// Waiting returns how many tasks wait.
func (b Backlog) Waiting() int { return b.h.queued.Len() }

// Dealt returns how many tasks have left the queue and have yet to end.
func (b Backlog) Dealt() int { return b.h.tasks.Len() - b.h.queued.Len() }

// Stock reports whether the node leases these tasks out, as their origin or a
// subletter. Other tasks came here to run.
func (b Backlog) Stock() bool { return b.h.sublets }

// Start starts the next task in a free slot, and reports whether it could.
func (b Backlog) Start() bool {
	w := &b.h.n.worker
	if b.h.queued.Empty() || !w.willRun(b.h) || !w.mayStart(b.h) {
		return false
	}
	w.start(b.h, b.h.dequeueFor(&b.h.n.cfg.Traits, 1), nil)
	return true
}

// Give moves up to count tasks to another node's queue.
func (b Backlog) Give(count int, to overlay.Contact) { b.move(count, recipient{Contact: to}) }

// Sublet moves up to count tasks to another node's stock. The nodes that it gives
// them to answer to it, and their results pass through it.
func (b Backlog) Sublet(count int, to overlay.Contact) {
	b.move(count, recipient{Contact: to, sublet: true})
}

func (b Backlog) move(count int, to recipient) {
	if count > 0 && !b.h.queued.Empty() && to.ID != b.h.n.cfg.Self.ID {
		to.speed = b.h.speed
		b.h.lease(b.h.dequeue(count), to)
	}
}
