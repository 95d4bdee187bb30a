package sim

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Host is a machine that runs one node.
type Host struct {
	// What every message touches comes first, since a large grid waits mostly for memory.
	Index int
	Node  *core.Node // nil while it is switched off
	// Messages counts what it has sent and received, gossip included.
	Messages int

	grid    *Grid
	side    int    // hosts on different sides cannot reach each other
	boot    uint32 // Config.Boot
	frozen  bool
	oneWay  Way
	fuse    int32 // if above 0, it crashes just before that effect from now
	started time.Duration
	due     time.Duration // when the node wants a Woke
	wake    time.Duration // of the earliest wakening on the agenda
	recent  *link         // brought its last message, and is likely to carry its next
	links   []*link
	linkTo  map[overlay.ID]*link // once there are too many links to search
	topics  []overlay.Group
	flooded uint64 // the last gossip that reached it
	slots   []run
	parts   map[job.Hash]*cachedPart
	load    float64 // the owner's

	Config core.Config
	Disk   Disk
	// Skew is how far its wall clock is ahead. A node reads that only when it starts.
	Skew time.Duration

	backlog []happening // what came while it was frozen
	surveys map[uint64]func([]core.NodeState)
}

// Start switches the host on, with what is on its disk.
func (h *Host) Start() {
	if h.Node != nil {
		return
	}
	h.Config.Boot++
	h.boot = h.Config.Boot
	h.started, h.Config.Epoch = h.grid.now, (h.grid.now + h.Skew).Milliseconds()
	h.slots = make([]run, h.Config.SlotCount())
	h.Node = core.New(h.Config, h.Disk.memory())
	h.Do(core.Woke{})
	if h.Disk.full {
		h.Do(core.Disk{Short: true})
	}
	if !h.Config.Dedicated {
		h.followOwner()
		h.sample()
	}
}

// Kill switches the host off as SIGKILL would: its peers see their links close,
// and writes that had not reached the disk are lost.
func (h *Host) Kill() {
	if h.Node == nil {
		return
	}
	for _, l := range slices.Clone(h.links) {
		h.grid.sever(l, h.grid.model.RTT(l.a.Index, l.b.Index, h.grid.now)/2)
	}
	for i := range h.slots {
		h.abandon(&h.slots[i])
	}
	learned := h.Node.Learned(h.lastSave())
	h.Disk.learned = core.Learned{Stay: learned.Stay, Records: learned.Records}
	h.Disk.crash(h.grid.now)
	h.Node, h.topics, h.frozen, h.backlog, h.wake = nil, nil, false, nil, overlay.Never
}

// lastSave returns the node's age when it last stored what it has learned.
func (h *Host) lastSave() (at time.Duration) {
	up := h.grid.now - h.started
	if h.Disk.flushed == h.grid.now {
		return up // it shut down in good order
	}
	for at+core.SaveAfter(at) <= up {
		at += core.SaveAfter(at)
	}
	return at
}

// leaveTime is how long a node that is shutting down takes to exit.
const leaveTime = 300 * time.Millisecond

// Stop shuts the node down in good order.
func (h *Host) Stop() {
	if h.Node != nil {
		h.Do(core.Leave{})
		h.after(leaveTime, func() {
			h.Disk.flushed = h.grid.now
			h.Kill()
		})
	}
}

// Freeze stops the node's process without closing its links, or lets it go on.
func (h *Host) Freeze(frozen bool) {
	if h.frozen = frozen && h.Node != nil; h.frozen {
		h.grid.watch(h)
		return
	}
	backlog := h.backlog
	h.backlog = nil
	for _, next := range backlog {
		h.happen(next)
	}
}

// Do gives the node an event now, if it is switched on.
func (h *Host) Do(e core.Event) { h.happen(happening{host: h, boot: h.boot, event: e}) }

// OwnerLoad returns the share of the host, from 0 to 100, that its owner uses now.
func (h *Host) OwnerLoad() float64 { return h.load }

// Survey asks the node for the state of the whole grid.
func (h *Host) Survey(done func([]core.NodeState)) {
	if h.surveys == nil {
		h.surveys = map[uint64]func([]core.NodeState){}
	}
	ticket := h.grid.rand.Uint64()
	h.surveys[ticket] = done
	h.Do(core.Survey{Ticket: ticket})
}

func (h *Host) after(d time.Duration, do func()) {
	h.grid.agenda.push(h.grid.now+d, happening{host: h, boot: h.boot, do: do})
}

func (h *Host) tell(at time.Duration, via *link, e core.Event) {
	h.grid.agenda.push(at, happening{host: h, boot: h.boot, link: via, event: e})
}

func (h *Host) happen(next happening) {
	g := h.grid
	switch {
	case h.Node == nil || next.boot != h.boot || (next.link != nil && next.link.lost(g.now)):
		return
	case h.frozen:
		h.backlog = append(h.backlog, next)
		return
	case next.do != nil:
		next.do()
		return
	}
	if next.link != nil {
		h.recent = next.link
	}
	if next.event == nil && h.wake <= g.now {
		h.wake = overlay.Never
	}
	switch {
	case next.also != nil:
		h.step(next.event, next.also)
	case next.event != nil:
		h.step(next.event)
	case h.due <= g.now:
		h.step(core.Woke{})
	}
	if h.due < h.wake {
		h.wake = max(h.due, g.now)
		h.tell(h.wake, nil, nil)
	}
}

func (h *Host) step(events ...core.Event) {
	h.apply(h.Node.Step(h.grid.now-h.started, events...))
	if h.due = overlay.Never; h.Node == nil {
		return
	}
	if at, ok := h.Node.Deadline(); ok {
		h.due = h.started + at
	}
}

func (h *Host) apply(fx *core.Effects) {
	if h.fuse > 0 {
		if fx = h.burn(fx); h.fuse == 0 {
			defer h.Kill()
		}
	}
	if h.grid.Observer.Acted != nil {
		h.grid.Observer.Acted(h, fx)
	}
	h.store(fx.Writes, fx.Mark)
	for _, t := range fx.Topics {
		if h.topics = slices.DeleteFunc(h.topics, func(g overlay.Group) bool { return g == t.Group }); t.Join {
			h.topics = append(h.topics, t.Group)
		}
	}
	h.send(fx.Sends)
	for _, news := range fx.Gossip {
		h.gossip(news)
	}
	for _, slot := range fx.Stops {
		h.stop(slot)
	}
	for _, s := range fx.Suspends {
		h.suspend(s)
	}
	for _, slot := range fx.Evictions {
		h.evict(slot)
	}
	for _, s := range fx.Starts {
		h.start(s)
	}
	for _, f := range fx.Fetches {
		h.fetch(f)
	}
	for _, l := range fx.Lookups {
		h.lookUp(l)
	}
	for _, s := range fx.Surveys {
		done := h.surveys[s.Ticket]
		delete(h.surveys, s.Ticket)
		h.after(0, func() { done(s.Nodes) })
	}
}
