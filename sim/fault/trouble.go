package fault

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

// aftermath is how long after healing a fault may still show.
const aftermath = time.Minute

// trouble is what has gone wrong so far.
type trouble struct {
	// excusedUntil is 0 before the first fault, and Never from then until all is healed.
	excusedUntil time.Duration
	gone         *sim.Host // for good
	stilled      []bool    // by host: it has been frozen or asleep
}

// mishap is a kind of fault that befalls one host.
type mishap struct {
	name   string
	strike func(t *trial, h *sim.Host)
}

var mishaps = []mishap{
	{"is killed", func(t *trial, h *sim.Host) { h.Kill(); t.revive(h) }},
	{"shuts down", func(t *trial, h *sim.Host) { h.Stop(); t.revive(h) }},
	{"will crash between two effects", func(t *trial, h *sim.Host) { h.CrashAfter(t.rand.IntN(12)); t.revive(h) }},
	{"restarts with another wall clock", func(t *trial, h *sim.Host) {
		h.Skew = t.upTo(1000*time.Hour) * pick[time.Duration](t, -1, 1)
		h.Kill()
		t.revive(h)
	}},
	{"freezes", func(t *trial, h *sim.Host) { h.Freeze(true); t.later(func() { h.Freeze(false) }) }},
	{"sleeps", func(t *trial, h *sim.Host) { h.Sleep(t.upTo(2 * time.Minute)) }},
	{"has a full disk", func(t *trial, h *sim.Host) { h.FillDisk(true); t.later(func() { h.FillDisk(false) }) }},
	{"is cut off", func(t *trial, h *sim.Host) { t.Cut(h, pick(t, t.Hosts...)); t.later(func() { t.Cut() }) }},
	{"is cut off one way", func(t *trial, h *sim.Host) { h.CutOneWay(pick(t, sim.Mute, sim.Deaf)); t.later(func() { t.Cut() }) }},
	{"finds the network unreliable", func(t *trial, _ *sim.Host) {
		t.Mischief = sim.Mischief{Lose: t.rand.Float64() / 5, Repeat: t.rand.Float64() / 5, Hold: t.rand.Float64() / 5, HoldFor: t.upTo(30 * time.Second)}
	}},
	{"is lied to", (*trial).forge},
}

// later mends a fault after a while, unless all has been healed by then.
func (t *trial) later(mend func()) {
	t.At(t.Now()+t.upTo(2*time.Minute), func() {
		if t.excusedUntil == overlay.Never {
			mend()
		}
	})
}

func (t *trial) revive(h *sim.Host) { t.later(func() { t.start(h) }) }

func (t *trial) start(h *sim.Host) {
	if h != t.gone && h.Node == nil {
		t.logf("== %s starts", h.Config.Name)
		h.Start()
	}
}

// disturb submits jobs while things go wrong. Each seed has only some kinds of
// fault, or none: with all at once, little would get far enough to break.
func (t *trial) disturb() {
	share := t.rand.IntN(8)
	kinds := slices.DeleteFunc(slices.Clone(mishaps), func(mishap) bool { return t.rand.IntN(8) >= share })
	pace := pick(t, time.Second, 8*time.Second, 30*time.Second)
	for range 4 + t.rand.IntN(20) {
		switch turn := t.rand.IntN(10); {
		case turn < 2 || len(t.jobs) == 0:
			if h := pick(t, pick(t, t.members...), t.doomed); h != nil && listens(h) {
				t.submit(h)
			} else if h := pick(t, t.members...); listens(h) {
				t.submit(h)
			}
		case turn == 2:
			t.meddle(pick(t, t.jobs...))
		case turn == 3:
			t.vanish()
		case len(kinds) > 0:
			h, kind := pick(t, pick(t, t.Hosts...), pick(t, t.jobs...).origin), pick(t, kinds...)
			t.logf("== %s %s", h.Config.Name, kind.name)
			t.excusedUntil = overlay.Never
			kind.strike(t, h)
			t.stilled[h.Index] = t.stilled[h.Index] || h.Frozen()
		}
		t.pass(t.upTo(pace))
	}
}

// vanish takes the doomed host away for good, if it calls all its jobs safe.
func (t *trial) vanish() {
	h := t.doomed
	if h == nil || t.gone != nil || slices.ContainsFunc(t.jobs, func(w *work) bool {
		stored := h.Disk.Job(w.ID)
		return w.origin == h && (stored == nil || !stored.State.Safe || w.removed)
	}) {
		return
	}
	t.logf("== %s vanishes for good", h.Config.Name)
	t.gone, t.excusedUntil = h, overlay.Never
	h.Kill()
}

// forge has the lying volunteer tell a host something false about a job.
func (t *trial) forge(to *sim.Host) {
	if t.liar == nil || t.liar == to {
		return
	}
	w, self, seq := pick(t, t.jobs...), t.liar.Config.Self, t.rand.Uint64()>>pick(t, 1, 60)
	all, term := job.Span(1, job.Index(w.Total())), job.Term{Generation: 9, Epoch: 9, Coordinator: self.ID}
	batch := &job.Batch{ID: job.BatchID(seq), Job: w.ID, Author: self.ID, Invitation: t.liar.Config.Traits.Invitation}
	exit := job.Exit{Outcome: pick(t, job.Succeeded, job.Exited), Stdout: job.Output{Size: 1, Inline: []byte{lie}}}
	for i := range all.All() {
		batch.Results = append(batch.Results, job.Result{Index: i, Attempt: job.Attempt{Try: 9}, Worker: self.ID, Exit: exit})
	}
	m := pick[overlay.Message](t,
		&core.Account{Job: w.ID, Origin: w.Origin.ID, From: self, Seq: seq, Speed: 1000, Running: all, Slots: 20},
		&core.Account{Job: w.ID, Origin: w.Origin.ID, From: self, Seq: seq, Speed: 1000, Batches: []*job.Batch{batch}},
		&core.Ask{From: self, Path: t.liar.Config.Path, Ticket: seq, Speed: 1000, Slots: 1e6, Free: 1e6, Confined: true, Traits: &t.liar.Config.Traits},
		&core.Receipt{Job: w.ID, Closed: 9, Origin: self, Term: term},
		&core.Copy{Job: w.ID, From: self, Seq: seq, Leads: true, Term: term, Cancelled: true, Succeeded: all, Results: batch.Results},
		&core.Release{Job: w.ID, Reason: core.Removed},
	)
	t.logf("%s -> %s %s %+v", self.ID, to.Config.Name, m.Kind(), m)
	to.Do(core.Received{From: self.ID, Role: overlay.RoleVolunteer, Message: m})
}

// heal ends every fault but the loss of a host that is gone for good.
func (t *trial) heal() {
	if t.excusedUntil == 0 {
		return
	}
	t.pass(t.upTo(time.Minute))
	t.logf("== all is healed")
	t.Mischief, t.excusedUntil = sim.Mischief{}, t.Now()+aftermath
	t.Cut()
	for _, h := range t.Hosts {
		h.CrashAfter(-1)
		h.FillDisk(false)
		h.Freeze(false)
	}
	t.pass(time.Second) // for shutdowns to end
	for _, h := range t.Hosts {
		t.start(h)
	}
}
