package core

import (
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxTenants is about how many nodes answer to one lessor before it sublets.
	maxTenants = 64
	// wholesale is the most tasks and tenants that a job may have without subletters.
	wholesale = 4 * maxTenants
	// groupBuffer is the part of a round of tasks that a subletter keeps in stock.
	groupBuffer = 0.25
	maxAsks     = 4096
	// longRenewal replaces lastRenewal for a demand so large that no manager runs
	// out of it. Each round of such a demand goes through many managers.
	longRenewal = 64 * time.Second
)

// supplier offers a node's waiting tasks to others.
type supplier struct {
	n         *Node
	asks      []pendingAsk
	asker     *asker
	recruiter *recruiter
	field     stay.Field[overlay.ID]

	demand  [1]Demand
	active  bool
	renewal time.Duration
	pause   time.Duration
	// relayed says that the demand counts the tasks of the node's own suppliers.
	relayed bool
}

type pendingAsk struct {
	*Ask
	role overlay.Role
	// until is how long the ask may be kept waiting for a better forecast.
	until time.Duration
}

func (s *supplier) takeAsk(role overlay.Role, m *Ask) {
	n := s.n
	s.unlinked(m.From.ID)
	if role < overlay.RoleMember {
		believed := *m
		believed.Slots, believed.Free, believed.Sublet = min(m.Slots, maxVolunteerSlots), min(m.Free, maxVolunteerSlots), false
		m = &believed
	}
	if !m.Sublet && n.cfg.Learners.Stay != stay.None {
		s.field.Meet(m.From.ID, m.Outlook, n.now)
	}
	if len(s.asks) < maxAsks {
		s.asks = append(s.asks, pendingAsk{m, role, n.now + 4*n.delay(m.From.ID) + RunBudget})
	}
}

func (s *supplier) unlinked(peer overlay.ID) {
	s.asks = slices.DeleteFunc(s.asks, func(a pendingAsk) bool { return a.From.ID == peer })
}

// hungry returns the idle slots whose asks wait for an answer.
func (s *supplier) hungry() (slots int) {
	for _, a := range s.asks {
		slots += max(a.Free-a.Queued, 0)
	}
	return slots
}

// spare reports whether h's queued tasks are on offer. Those that were taken on
// to run are, once they have waited longer than they should have.
func (h *holding) spare() bool {
	return h.sublets || (h.n.now >= h.overdue && h.mayPass())
}

// answer serves the asks, nearest first, and returns when to look at those that it keeps.
func (s *supplier) answer() time.Duration {
	if len(s.asks) == 0 {
		return overlay.Never
	}
	n, due := s.n, overlay.Never
	slices.SortStableFunc(s.asks, func(a, b pendingAsk) int {
		return int(n.cfg.Path.Shared(a.Path) - n.cfg.Path.Shared(b.Path))
	})
	s.asks = slices.DeleteFunc(s.asks, func(a pendingAsk) bool {
		d := s.serve(a)
		if d.given == 0 && a.Free > 0 && d.learning && n.now < a.until {
			// The longer the first tasks run, the more it pays to move the next.
			due = min(due, n.now+max(n.delay(a.From.ID)/4, time.Millisecond))
			return false
		}
		if d.given == 0 && a.Free > 0 && !d.left && s.asker.restocking() && n.now < a.until+askTime/4 {
			due = min(due, a.until+askTime/4)
			return false
		}
		// An asker that had idle slots and got too little for them should look elsewhere.
		filled := d.given >= a.Free-a.Queued
		more := d.sated || (filled && (d.left || s.asker.restocking()))
		if !more {
			// A manager keeps the asker away until the next round.
			s.renewal = min(s.renewal, n.now+lastRenewal)
		}
		n.send(a.From, &Reply{Ticket: a.Ticket, Given: d.given, Enough: d.enough, More: more, Sated: d.sated && !filled, Wary: d.wary, Share: s.share()})
		return true
	})
	return due
}

// deal is what came of an ask.
type deal struct {
	given, enough int // slots
	// left says that tasks are left which the asker could run, sated that some of
	// them only lack room there, and learning that the length of some is still unknown.
	left, sated, learning bool
	wary                  bool // some wait for a node that is less likely to leave
}

// suits reports whether an asker may ever run h's tasks.
func (a pendingAsk) suits(h *holding) bool {
	return a.meets(h.job) && !h.job.bars(a.From.ID) && (a.Traits == nil && !h.job.manifest.Verified() || a.Traits != nil && !h.available(a.Traits).Empty())
}

// meets gives the same answer for all jobs of one need.
func (a pendingAsk) meets(j *jobState) bool {
	needs := &j.manifest.Needs
	if !j.admits(a.role) {
		return false
	}
	if a.Traits == nil {
		return needs.Plain()
	}
	lack, _ := needs.Lack(a.Traits, j.manifest.Trusted(a.From.ID))
	return lack == 0 && (a.Confined || needs.Wasm)
}

// serve gives an asker what should go there.
func (s *supplier) serve(a pendingAsk) (d deal) {
	n := s.n
	distance := n.cfg.Path.Shared(a.Path)
	var declined []*holding
	var given amounts
	eligible := func(h *holding) bool {
		// Tasks that went back up to a node with more of its own would only come down again.
		upstream := h.sublets && (a.From.ID == h.lessor.ID || a.From.ID == h.job.origin.ID) && s.asker.restocking()
		return h.spare() && !upstream && a.suits(h) && !slices.Contains(declined, h)
	}
	depth := func(h *holding) int {
		if a.meets(h.job) {
			return math.MaxInt
		}
		return 0
	}
	for len(declined) < maxScan {
		h := n.next(choice{eligible, func(h *holding) float64 { return h.turn(a.Path, a.Has) }, depth})
		if h == nil {
			break
		}
		queue, taker := h.snapshot(), a.taker(h, given)
		if h.job.manifest.Verified() {
			queue.Slots = 0 // waiting for those that run the job may never do
		}
		taker.Delay, taker.Transfer = n.delay(a.From.ID), balancer.Transfer(h.lacking(a.Path, a.Has), a.Bandwidth, int(distance))
		waited := n.now - h.waiting
		taker.Handicap = s.field.Handicap(a.Outlook, taker.Transfer+queue.Work.At(a.Speed), waited, n.now)
		count, idle := balancer.Grant(queue, taker), max(taker.Free-taker.Queued, 0)
		if taker.Handicap > taker.Delay+RunBudget && (count == 0 || waited < taker.Handicap) {
			count, d.wary = 0, d.wary || idle > 0
		}
		if n.stock.len > 1 && idle > 1 {
			count = min(count, max(idle/n.stock.len, 1))
		}
		full, wide := a.Free <= a.Queued+given[inSlots], h.job.each() != narrow
		if a.Window > 0 {
			_, cautious := h.job.forecast(a.Speed)
			if count = min(count, idle); a.Window < balancer.Forever && (cautious == 0 || cautious+taker.Delay+taker.Transfer > a.Window) {
				count = 0
			}
		} else if count == 0 && idle == 0 && wide && s.park(h, a) {
			count = 1
		}
		if h.atOrigin() {
			h.job.ledger.decided(a.Ask, queue, taker, count)
		}
		if count == 0 {
			if d.left = true; full {
				break
			}
			d.sated = d.sated || a.Window > 0 || (wide && idle == 0)
			declined, d.learning = append(declined, h), d.learning || (idle > 0 && !d.wary && !h.job.measured())
			continue
		}
		if site := a.Path[len(a.Path)-2]; distance == n.cfg.Path.Top() && !slices.Contains(h.job.sites, site) {
			h.job.sites = append(h.job.sites, site)
		}
		if enough, extra := taker.Stock(queue); extra > 0 && !wide {
			d.enough = enough
		}
		tasks := h.dequeueFor(a.Traits, count)
		h.lease(tasks, recipient{Contact: a.From, name: a.Name, speed: a.Speed, starts: idle, sublet: a.Sublet, volunteer: a.role < overlay.RoleMember})
		given = given.plus(taken(&h.job.manifest.Needs, tasks.Len()))
	}
	d.given = given[inSlots]
	return d
}

// taker describes the asker in h's tasks, after what it has just been given.
func (a pendingAsk) taker(h *holding, given amounts) balancer.Taker {
	t := balancer.Taker{Slots: a.Slots, Free: a.Free, Queued: a.Queued + given[inSlots], Speed: a.Speed}
	if a.Sublet {
		t.Buffer = groupBuffer
	}
	if each := h.job.each(); each != narrow {
		t.Slots = offered(a.Slots, a.Traits.Memory, a.Traits.GPUs).holds(each)
		t.Free = offered(a.Free, a.Memory, a.GPUs).holds(each)
		t.Queued = (t.Queued + each[inSlots] - 1) / each[inSlots]
	}
	return t
}

// park reports whether one of h's tasks should wait on a node that has no room for
// it. Narrow tasks would otherwise take each slot there as it becomes free.
func (s *supplier) park(h *holding, a pendingAsk) bool {
	if t := h.byID[a.From.ID]; !h.crowded || (t != nil && t.busy()) || h.queued.Len() <= h.slots {
		return false
	}
	if r := s.recruiter; !slices.Contains(r.parked, h) {
		r.parked = append(r.parked, h)
	}
	return true
}

// share returns the slots that the submitter of this node's stock has in the
// whole grid. For tasks that it only holds, that is what their supplier said.
func (s *supplier) share() int {
	if h := s.n.stock.first; h != nil && h.atOrigin() {
		return s.n.share
	}
	return s.asker.share
}

// demands returns the node's demand, if it has one, and when to renew it.
//
// A subletter's stock is small, and keeps running out and coming back. So from its
// second round on, its demand stands for its suppliers' tasks too, and does not change.
func (s *supplier) demands() ([]Demand, time.Duration) {
	n, d := s.n, &s.demand[0]
	behind := s.asker.behind()
	if n.stock.len+n.leased.len+behind == 0 {
		s.active = false
		return nil, overlay.Never
	}
	fresh := s.describe()
	relays := behind > 0 && s.active && !d.Fair && !fresh.Fair && fresh.Scope == d.Scope && d.Scope == s.asker.scope()
	if fresh.Tasks == 0 && !relays {
		s.active = false
		return nil, overlay.Never
	}
	// Even tasks that come in a stream renew the demand only when they add much to it.
	grown := n.restocked && !relays && (fresh.Tasks > d.Tasks+d.Tasks/4 || fresh.Open > 2*d.Open)
	switch {
	case !s.active || grown || (n.restocked && s.asker.led) || (s.relayed && !relays):
		s.pause, s.relayed, fresh.Owed = firstRenewal, false, s.asker.owed
		s.asker.led, s.asker.owed = false, 0
	case n.now < s.renewal:
		if n.restocked && d.Fair {
			s.renewal = min(s.renewal, n.now+firstRenewal)
		}
		if !relays {
			d.Tasks, d.Open = min(d.Tasks, fresh.Tasks), min(d.Open, fresh.Open)
		}
		return s.demand[:], s.renewal
	case relays:
		if fresh.Tasks == 0 {
			fresh = *d
		}
		if fresh.Tasks, fresh.Owed = max(fresh.Tasks, behind), 0; fresh.Open > 0 {
			fresh.Open = fresh.Tasks
		}
		fresh.Wholesale = fresh.Tasks > wholesale
		s.pause, s.relayed = longRenewal, true
	case fresh.Wholesale:
		s.pause = min(2*s.pause, longRenewal)
	default:
		s.pause = min(2*s.pause, lastRenewal)
	}
	*d, s.active, s.renewal = fresh, true, n.now+s.pause
	d.Round = n.nextSerial()
	return s.demand[:], s.renewal
}

// describe sums up the tasks on offer, from a sample if there are many jobs.
func (s *supplier) describe() Demand {
	n := s.n
	d := Demand{Supplier: n.cfg.Self, Path: n.cfg.Path, Scope: s.asker.scope()}
	for _, q := range [...]*queue{&n.stock, &n.leased} {
		h, seen := q.first, 0
		for ; h != nil && seen < maxScan; h, seen = h.next, seen+1 {
			if !h.spare() {
				continue
			}
			snapshot := h.snapshot()
			if d.Tasks == 0 {
				d.Submitter = h.job.manifest.Submitter
			}
			if d.Tasks += snapshot.Tasks; h.job.manifest.Volunteers {
				d.Open += snapshot.Tasks
			}
			// The job that a faster slot would gain most for sets how far to look.
			if work := snapshot.Work; h.job.work() > 0 && work > d.Work {
				d.Work, d.Bytes = work, h.job.manifest.InputShare(snapshot.Tasks+h.slots)
			}
			// While a subletter's supplier has more, other groups can take those.
			if h.atOrigin() || (n.now >= h.overdue && (!h.sublets || !s.asker.restocking())) {
				d.Scope = overlay.Grid
			}
			d.Fair = d.Fair || h.atOrigin()
			d.Slots += h.slots * h.job.manifest.Needs.Width()
			d.Wholesale = d.Wholesale || (len(h.tenants)+snapshot.Tasks > wholesale && h.job.manifest.Plain())
		}
		if h != nil {
			d.Tasks += q.len - seen
		}
	}
	d.Share = s.share()
	return d
}
