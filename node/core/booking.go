package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer/backfill"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// maxBookings bounds the gangs that wait at one node.
const maxBookings = 256

// booking is a gang's claim on a node, until its ranks start.
//
// Every node serves its bookings oldest first, so the oldest gang of all is first
// on each of its hosts, and gangs never wait for each other in a circle. Slots are
// kept empty only while a booking is firm, which is never waited for.
type booking struct {
	job *jobState
	Book
	want         amounts
	since, heard time.Duration
	staged, firm bool
	told         *Booked // nil if an answer is owed
}

func (b *booking) own() bool { return b.job.own() }

func (w *worker) booking(id job.ID) *booking {
	if i := slices.IndexFunc(w.bookings, func(b *booking) bool { return b.Job == id }); i >= 0 {
		return w.bookings[i]
	}
	return nil
}

func (w *worker) takeBook(from overlay.ID, role overlay.Role, m *Book) {
	n, b := w.n, w.booking(m.Job)
	if b != nil && (from != b.job.origin.ID || m.Ticket < b.Ticket) {
		return
	}
	if b != nil && m.Ticket == b.Ticket && m.Tasks.Len() == b.Tasks.Len() {
		b.Wait, b.Firm, b.heard, b.told = m.Wait, b.Firm || m.Firm, n.now, nil
		return
	}
	since := n.now
	if b != nil {
		if w.unbook(b); b.Since == m.Since {
			since = b.since
		}
	}
	if m.Tasks.Empty() {
		return
	}
	j := n.jobs[m.Job]
	if from != n.cfg.Self.ID {
		if j = n.meet(role, m.Job, m.Manifest, m.Revision); j != nil && role >= overlay.RoleMember {
			j.redirect(m.Origin, m.Term)
		}
	}
	if j == nil || j.origin.ID != from || !m.Tasks.Valid(j.manifest.Total()) || len(w.bookings) == maxBookings {
		n.send(overlay.Contact{ID: from}, &Booked{Job: m.Job, Ticket: m.Ticket, State: BookingRefused})
		return
	}
	b = &booking{job: j, Book: *m, want: taken(&j.manifest.Needs, m.Tasks.Len()), since: since, heard: n.now}
	w.bookings = append(w.bookings, b)
	slices.SortFunc(w.bookings, func(a, b *booking) int { return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.Job, b.Job)) })
	// If the inputs cannot be had, starting the ranks will say why.
	n.stage(j, m.Tasks, func(Fetched) { b.staged = true })
}

func (w *worker) unbook(b *booking) {
	w.bookings = slices.DeleteFunc(w.bookings, func(o *booking) bool { return o == b })
	if w.n.freed = true; b.firm {
		w.give(b.want, b.own())
	}
}

func (w *worker) unlinked(origin overlay.ID) {
	for _, b := range slices.Clone(w.bookings) {
		if b.job.origin.ID == origin {
			w.unbook(b)
		}
	}
}

// booked returns the slots that bookings wait for.
func (w *worker) booked() (slots int) {
	for _, b := range w.bookings {
		if !b.firm {
			slots += b.want[inSlots]
		}
	}
	return slots
}

// settleBookings tells origins how near their gangs are to starting here, and
// promises the first its slots.
func (w *worker) settleBookings() {
	n, since := w.n, w.promise.since
	if w.promised != nil {
		w.promised, w.promise = nil, promise{since: since}
	}
	if len(w.bookings) == 0 {
		return
	}
	for _, b := range slices.Clone(w.bookings) {
		answer := w.judge(b)
		if answer.State == BookingRefused {
			w.unbook(b)
		}
		if b.told == nil || b.told.State != answer.State {
			b.told = answer
			n.send(b.job.origin, answer)
		}
		n.alarms.by(&w.bookingAlarm, b.heard+leaseTime)
	}
}

func (w *worker) judge(b *booking) *Booked {
	n, answer := w.n, &Booked{Job: b.Job, Ticket: b.Ticket}
	most := w.total(b.own())
	if w.usable == w.limit {
		most[inSlots] = max(most[inSlots], n.cfg.Traits.CPUs)
	}
	if n.now >= b.heard+leaseTime || !w.takes(b.job) || most.holds(b.want) == 0 {
		answer.State = BookingRefused
		return answer
	}
	// A wide task that was promised its slots before the booking came keeps them.
	first := w.promised == nil && (w.blocked == nil || b.since < w.promise.since)
	wait := max(b.heard+b.Wait-n.now, 0)
	ready := b.staged && w.unused(b.own()).holds(b.want) > 0 && (first || w.promise.allows(b.want, passing(b, wait)))
	if ready && b.Firm && !b.firm {
		b.firm = true
		w.take(b.want, b.own())
	}
	switch {
	case b.firm:
		answer.State = BookingFirm
		return answer
	case first:
		w.promised, w.blocked, w.promise = b, nil, w.reserve(b.want, b.since, 0, b.own())
		answer.Wait = w.promise.wait()
		w.promise = w.reserve(b.want, b.since, wait, b.own())
	case ready:
		w.promise.pass(b.want, passing(b, wait))
	default:
		answer.Wait = w.promise.wait()
		if w.promised != nil {
			answer.Wait += w.promised.Work
		}
	}
	if ready {
		answer.State = BookingReady
	}
	return answer
}

// passing returns how long a gang would keep slots if it went ahead of an older one, or 0 if that is unknown.
func passing(b *booking, wait time.Duration) time.Duration {
	if b.Upper == 0 {
		return 0
	}
	return wait + b.Upper
}

// launch starts ranks in the slots of their firm booking, and reports whether there was one.
func (w *worker) launch(h *holding, ranks job.Set, gang *Gang) bool {
	b := w.booking(h.job.id)
	if b == nil || !b.firm || !slices.Equal(b.Tasks, ranks) || len(gang.Ranks) != h.job.manifest.Gang() {
		return false
	}
	w.unbook(b)
	h.queued.Remove(ranks)
	for i := range ranks.All() {
		w.start(h, job.Span(i, i), gang)
	}
	return true
}

// clearTime returns how long the running tasks and the booked ranks should take to end.
func (w *worker) clearTime() (wait time.Duration) {
	if busy := w.busy(); busy > 0 {
		wait = w.pool(inSlots, 0, busy).Reserve(backfill.Task{Width: busy, Since: w.n.now}).In
	}
	for _, b := range w.bookings {
		wait += b.Work
	}
	return wait
}
