package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// copyLinger gathers results into fewer Copies.
	copyLinger = 100 * time.Millisecond
	// A Copy lists every result, so each run of failures makes it wait rangeLinger more.
	rangeLinger = 10 * time.Microsecond
	// copyPace stretches the heartbeat when there are so many jobs that it would be a load.
	// Jobs of which nothing runs have waitingPace: a link that falls silent ends sooner than their beat.
	copyPace, waitingPace = 4 * time.Millisecond, 40 * time.Millisecond
	longestBeat           = time.Hour
	// attachedTime is how long a job goes without keepers while its submitter reads the
	// results as they come. Most such jobs end sooner, and are not worth copying.
	attachedTime = time.Second
	maxKeepers   = 8
	// lastRedial is the longest pause between tries to reach a copy that is lost.
	lastRedial = 30 * time.Second
)

// leading is what the copy that leads knows of the others.
type leading struct {
	leads    bool
	others   []*keeper
	ledAt    time.Duration
	keepFrom time.Duration
	// collected is the generation whose results were collected while this copy led, or 0.
	collected uint32
}

// keeper is another copy: a keeper's or, to one that has taken over, the origin's.
type keeper struct {
	overlay.Contact
	said *Copy // its last answer; nil if there is none yet
	told *Copy // the last that was sent to it, without results
	lost bool
	// reading says that results for it are on their way from the ledger, and absorbing that the outputs of its own are on theirs.
	reading, absorbing bool
	// pushed says that told had results, and deaf that the keeper did not take them, or follows another.
	pushed, deaf bool
	// awaited says that told has had no answer, and asked since when nothing has.
	awaited     bool
	sent, asked time.Duration
	pause       time.Duration
	comparison
}

// comparison is the last answer of gaps. Scattered failures make the sets long, so it is mended and not made anew.
type comparison struct {
	with          *Copy
	generation    uint32
	lacks, wanted job.Set
	stale         job.Set // the tasks whose results have changed here since
}

func (k *keeper) busy() bool { return k.reading || k.absorbing }

// lead makes this copy the one that brings the others up to date.
func (r *replica) lead() {
	r.leading, r.following = leading{leads: true, ledAt: r.n.now}, following{}
	if r.state.Settled {
		// This must be on disk before any Copy goes, or a crash would forget a keeper that it woke.
		r.state.Settled, r.changed = false, true
	}
	if r.own() {
		r.state.Stocked = true
	} else {
		r.addKeeper(r.manifest.Origin)
	}
	r.state.Coordinator = r.n.cfg.Self
	for _, c := range r.state.Keepers {
		r.addKeeper(c)
	}
	r.listKeepers()
}

func (r *replica) keeper(id overlay.ID) *keeper {
	if i := slices.IndexFunc(r.others, func(k *keeper) bool { return k.ID == id }); i >= 0 {
		return r.others[i]
	}
	return nil
}

func (r *replica) addKeeper(c overlay.Contact) {
	if c.ID != r.n.cfg.Self.ID && r.keeper(c.ID) == nil && len(r.others) < maxKeepers {
		r.others = append(r.others, &keeper{Contact: c})
		r.n.unrelease(r.manifest.ID, c.ID)
	}
}

// listKeepers brings the stored list up to date.
func (r *replica) listKeepers() {
	var list []overlay.Contact
	if !r.own() {
		list = append(list, r.n.cfg.Self)
	}
	for _, k := range r.others {
		if k.ID != r.manifest.Origin.ID {
			list = append(list, k.Contact)
		}
	}
	if !slices.EqualFunc(list, r.state.Keepers, func(a, b overlay.Contact) bool { return a.ID == b.ID }) {
		r.state.Keepers, r.changed = list, true
	}
}

func (r *replica) lose(k *keeper) {
	k.lost, k.awaited = true, false
	k.pause = min(max(2*k.pause, redial), lastRedial)
	r.n.members.forget(k.ID)
	if h := r.n.coordinated(r.manifest.ID); h != nil {
		h.job.ledger.heardFrom(&h.job.ledger.awaited, k.ID)
		h.touch()
	}
	r.touch()
}

// hear takes another copy's answer or news. One that nobody expected, which may
// have carried on behind a partition, counts as a keeper until it has been merged.
func (r *replica) hear(m *Copy) {
	n := r.n
	if !m.Missing {
		r.addKeeper(m.From)
	}
	k := r.keeper(m.From.ID)
	if k == nil {
		return
	}
	answers := k.told != nil && m.Seq == k.told.Seq && !m.Leads
	if m.Missing {
		if answers && k.told.Manifest != nil {
			r.lose(k) // it will not keep the job
			k.pause = lastRedial
		} else if answers {
			k.said, k.told, k.awaited = nil, nil, false
		}
		return
	}
	if k.lost || m.Leads || m.Seq == 0 {
		k.told, k.awaited = nil, false
	}
	k.Contact, k.lost, k.pause, k.asked = m.From, false, 0, n.now
	switch {
	case m.Term.Epoch < r.state.Epoch:
	case m.Term.Coordinator == n.cfg.Self.ID:
		r.advance(m.Term.Epoch)
	case r.own():
		r.advance(m.Term.Epoch + 1)
	case !m.Leads:
		// It follows a later leader, which this copy must meet.
		r.addKeeper(overlay.Contact{ID: m.Term.Coordinator})
	}
	for _, c := range m.Keepers {
		if m.Term.Coordinator != n.cfg.Self.ID && !n.releasing(m.Job, c.ID) {
			r.addKeeper(c)
		}
	}
	if h := n.coordinated(m.Job); h != nil {
		n.freed = n.freed || h.job.writesShares() // it may have been fenced
		// Tasks that have ended elsewhere need not run while their results come.
		ended := m.Succeeded.And(h.tasks)
		h.queued.Remove(ended)
		h.relist()
		h.limbo.remove(ended)
		h.suspend(ended, n.now+leaseTime)
		if m.Term.Coordinator != n.cfg.Self.ID || k.said == nil {
			h.job.ledger.await(m.Holders)
		}
		h.job.ledger.heardFrom(&h.job.ledger.awaited, k.ID)
	}
	if !answers && k.awaited {
		return
	}
	if k.awaited = false; k.absorbing {
		return
	}
	k.absorbing = true
	k.deaf = answers && (m.Term.Coordinator != n.cfg.Self.ID || (k.pushed && k.said != nil &&
		slices.Equal(m.Succeeded, k.said.Succeeded) && slices.Equal(m.Failed, k.said.Failed) && slices.Equal(m.Unsure, k.said.Unsure)))
	r.absorb(m, false, func() { k.said, k.absorbing = m, false })
}

// advance moves a leader to an epoch after that of the copy which led before it.
func (r *replica) advance(epoch uint32) {
	if epoch == r.state.Epoch {
		return
	}
	r.state.Epoch, r.changed = epoch, true
	if h := r.n.coordinated(r.manifest.ID); h != nil {
		h.job.term.Epoch = r.state.Epoch
		for _, t := range h.tenants {
			r.n.send(t.Contact, h.job.ledger.summons())
		}
	}
}

// gaps returns the results that a keeper lacks, and those that this copy wants of it. Its next call changes both.
func (r *replica) gaps(k *keeper) (lacks, wanted job.Set) {
	if k.said == nil {
		return nil, nil
	}
	if k.with != k.said || k.generation != r.state.Generation {
		k.comparison = comparison{with: k.said, generation: r.state.Generation, stale: job.Span(1, job.Index(r.manifest.Total()))}
	}
	if k.stale.Empty() {
		return k.lacks, k.wanted
	}
	succeeded, failed := k.stale.And(k.said.Succeeded), k.stale.And(k.said.Failed)
	if k.said.Term.Generation != r.state.Generation {
		failed = nil
	}
	ownSucceeded, ownFailed := k.stale.And(r.succeeded), k.stale.And(r.failedSet)
	k.lacks.Remove(k.stale)
	k.lacks.Add(ownSucceeded.Without(succeeded))
	k.lacks.Add(k.said.Unsure.And(ownSucceeded))
	k.lacks.Add(ownFailed.Without(failed).Without(succeeded))
	k.lacks.Add(k.said.Unsure.And(ownFailed).Without(succeeded))
	k.wanted.Remove(k.stale)
	k.wanted.Add(succeeded.Without(ownSucceeded))
	k.wanted.Add(failed.Without(ownFailed).Without(ownSucceeded))
	k.stale = nil
	return k.lacks, k.wanted
}

// outdateGaps notes that the results of some tasks have changed.
func (r *replica) outdateGaps(tasks job.Set) {
	for _, k := range r.others {
		k.stale.Add(tasks)
	}
}

// holds reports whether a keeper could carry the job on.
func (r *replica) holds(k *keeper) bool {
	return !k.lost && k.said != nil && k.said.Revision == r.manifest.Revision && k.said.Term.Generation == r.state.Generation &&
		(k.said.Stocked || k.said.Done)
}

// current reports whether a keeper has heard, and answered, all but the latest results.
func (r *replica) current(k *keeper) bool {
	s, t := &r.state, k.told
	return t != nil && k.said != nil && k.said.Revision == r.manifest.Revision && k.said.Term.Coordinator == r.n.cfg.Self.ID &&
		t.Term == r.term() && t.Cancelled == s.Cancelled && t.Done == s.Done && len(t.Keepers) == len(s.Keepers)
}

func (r *replica) term() job.Term {
	return job.Term{Generation: r.state.Generation, Epoch: r.state.Epoch, Coordinator: r.state.Coordinator.ID}
}

func (r *replica) settleLeader() (due time.Duration, settled bool) {
	n, s := r.n, &r.state
	if len(r.others) == 0 && (n.cfg.Keepers == 0 || r.manifest.Held || n.now < r.keepFrom) {
		if r.setSafe(false); n.cfg.Keepers > 0 && n.now < r.keepFrom {
			return r.keepFrom, s.Done
		}
		return overlay.Never, s.Done
	}
	due, seeking := r.staff()
	holding, live, merged := 0, 0, !seeking
	for _, k := range r.others {
		if k.awaited && n.now >= k.asked+leaseTime {
			r.lose(k)
		}
		lacks, wanted := r.gaps(k)
		complete := r.current(k) && lacks.Empty() && wanted.Empty() && !k.busy()
		due = min(due, r.update(k, lacks, wanted, complete))
		if !k.lost {
			live, merged = live+1, merged && complete && !k.awaited && r.holds(k)
		}
		if r.holds(k) && (!s.Done || complete || s.Safe) {
			holding++
		}
	}
	// A keeper that is being added does not make a safe job unsafe.
	r.setSafe(holding > 0 && (holding == live || s.Safe) && !r.manifest.Held)
	if s.Done && merged && r.own() {
		r.leaveWord()
	}
	if s.Done && merged && r.collected == s.Generation {
		for _, k := range r.others {
			if !k.lost && k.ID != r.manifest.Origin.ID { // it may have got its copy only since
				n.release(Farewell{k.Contact, r.manifest.ID, Collected})
			}
		}
	}
	return due, s.Done && merged
}

// leaveWord makes sure that the keepers that missed the end of the job hear of it.
// They may have carried on, and would otherwise keep other results for ever.
func (r *replica) leaveWord() {
	for _, k := range r.others {
		if k.lost && r.n.farewellAt(r.manifest.ID, k.ID) < 0 {
			r.n.release(Farewell{To: k.Contact, Job: r.manifest.ID, Reason: Behind})
		}
	}
}

func (r *replica) setSafe(safe bool) {
	if r.state.Safe != safe {
		r.state.Safe, r.changed = safe, true
	}
}

// update sends a keeper what it lacks when that is due, and returns when to look again.
func (r *replica) update(k *keeper, lacks, wanted job.Set, complete bool) time.Duration {
	n := r.n
	pace := copyPace
	if h := n.coordinated(r.manifest.ID); h != nil && h.slots == 0 {
		pace = waitingPace
	}
	beat := min(max(heartbeat, pace*time.Duration(len(n.replicas))), longestBeat)
	due := k.sent + beat
	if k.told != nil {
		due = min(due, k.sent+k.told.Next) // the keeper takes over if this word is not kept
	}
	switch {
	case k.reading:
		return overlay.Never
	case k.lost:
		due = k.sent + max(k.pause, beat-heartbeat)
	case k.awaited || k.absorbing:
		// Either may be waiting for large outputs. A reminder shows that both are alive.
		due = k.sent + heartbeat
	case k.deaf:
		due = k.sent + takeoverPause
	case k.told == nil || (!complete && r.state.Done && k.sent < n.now) || lacks.Len()+wanted.Len() >= maxCopyResults:
		due = n.now
	case !complete || !slices.EqualFunc(k.told.Holders, r.state.Holders, func(a, b overlay.Contact) bool { return a.ID == b.ID }):
		due = k.sent + min(copyLinger+rangeLinger*time.Duration(len(r.failedSet)), heartbeat)
		if !r.current(k) {
			due = k.sent + time.Millisecond
		}
	}
	if n.now < due {
		if k.awaited {
			return min(due, k.asked+leaseTime)
		}
		return due
	}
	if k.lost || k.awaited || k.absorbing {
		lacks, wanted = nil, nil
	}
	if !k.awaited {
		k.asked = n.now
	}
	k.reading, wanted = true, wanted.Clone()
	r.read(lacks, func(results []job.Result) {
		if k.reading = false; !r.leads {
			return
		}
		r.save()
		m := r.describe()
		m.Seq, m.Want, m.Next = n.nextSerial(), wanted, beat
		if k.said == nil || k.said.Revision < m.Revision {
			m.Manifest = r.manifest
		}
		told := *m
		m.Results, k.told, k.sent, k.awaited = results, &told, n.now, !k.lost
		k.pushed = len(results) > 0
		n.sendDurably(k.Contact, m)
	})
	return n.now + min(beat, max(k.pause, redial))
}
