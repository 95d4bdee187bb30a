package core

import (
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// maxCopyResults is about how many results one Copy carries.
const maxCopyResults = 1024

// replica is a job as this node's ledger has it, until it has ended and every
// live copy agrees. The origin has one, and so has each keeper.
//
// One copy leads: it coordinates the job, and brings the others up to date. That
// is the origin whenever it runs, and otherwise a keeper that has taken over.
// Copies tell each other which results they have, so any two can merge.
type replica struct {
	n        *Node
	manifest *job.Manifest
	state    State
	changed  bool // state must be written

	succeeded, failedSet job.Set
	failed               []Task // with their last try

	leading
	following
	touched, dropped bool
	alarm            alarm
}

func (n *Node) newReplica(s *Stored) *replica {
	n.outdate(s.Manifest.ID)
	r := &replica{n: n, manifest: s.Manifest, state: s.State, succeeded: s.Succeeded.Clone(), failed: slices.Clone(s.Failed), failedSet: taskSet(s.Failed)}
	r.state.Foreign = r.state.Foreign.Clone()
	r.alarm.ring = r.touch
	if n.replicas == nil {
		n.replicas = map[job.ID]*replica{}
	}
	n.replicas[s.Manifest.ID] = r
	if r.own() {
		r.lead()
	} else {
		r.takeoverAt = n.now + leaseTime
		r.owed = true
	}
	r.touch()
	return r
}

func (r *replica) own() bool { return r.manifest.Origin.ID == r.n.cfg.Self.ID }

func (r *replica) touch() {
	if !r.touched {
		r.touched, r.n.stirred = true, append(r.n.stirred, r)
	}
}

func (r *replica) drop() {
	r.dropped = true
	r.n.alarms.stop(&r.alarm)
	delete(r.n.replicas, r.manifest.ID)
}

func (n *Node) sortedReplicas() (list []*replica) {
	for _, id := range slices.Sorted(maps.Keys(n.replicas)) {
		list = append(list, n.replicas[id])
	}
	return list
}

func (n *Node) settleReplicas() {
	for i := 0; i < len(n.stirred); i++ {
		if r := n.stirred[i]; !r.dropped {
			r.settle()
			r.touched = false
		}
	}
	empty(&n.stirred)
}

func (r *replica) settle() {
	// While the job runs here, its coordinator says when it has ended.
	if !r.n.Active(r.manifest.ID) && r.state.Done != (r.state.Cancelled || r.complete()) {
		r.state.Done, r.changed = !r.state.Done, true
	}
	settle := r.settleFollower
	if r.leads {
		settle = r.settleLeader
	}
	due, settled := settle()
	if r.state.Settled != settled {
		r.state.Settled, r.changed = settled, true
	}
	if r.save(); settled {
		r.drop()
		return
	}
	r.n.alarms.by(&r.alarm, due)
}

func (r *replica) save() {
	if r.changed {
		state := r.state
		r.changed, state.Foreign = false, state.Foreign.Clone()
		r.n.write(PutState{r.manifest.ID, state})
	}
}

// recorded returns those of some tasks that have a result.
func (r *replica) recorded(among job.Set) job.Set {
	tasks := among.And(r.succeeded)
	tasks.Add(among.And(r.failedSet))
	return tasks
}

func (r *replica) complete() bool { return r.succeeded.Len()+r.failedSet.Len() == r.manifest.Total() }

// note adds a task's result to the sets. The caller writes it.
func (r *replica) note(result *job.Result) {
	if result.Outcome == job.Succeeded {
		r.succeeded.Insert(result.Index)
	} else {
		r.failedSet.Insert(result.Index)
		r.failed = append(r.failed, Task{result.Index, result.Attempt.Try})
	}
	r.outdateGaps(job.Span(result.Index, result.Index))
	if !r.own() {
		r.state.Foreign.Insert(result.Index)
		r.changed = true
	}
	r.touch()
}

// reopen removes the results of some tasks.
func (r *replica) reopen(tasks job.Set) {
	if tasks.Empty() {
		return
	}
	r.n.write(Reopen{r.manifest.ID, tasks})
	r.outdateGaps(tasks)
	r.succeeded.Remove(tasks)
	r.failedSet.Remove(tasks)
	r.state.Foreign.Remove(tasks)
	r.mirrored.Remove(tasks)
	r.failed = slices.DeleteFunc(r.failed, func(t Task) bool { return tasks.Has(t.Index) })
	r.changed = true
}

// merge takes in what another copy knows of retries, cancellation and the manifest.
// A retry outdates both a cancellation and the failures before it.
func (r *replica) merge(m *Copy) {
	n, id := r.n, r.manifest.ID
	if m.Manifest != nil && m.Manifest.Revision > r.manifest.Revision && !r.own() {
		r.manifest, r.state.Stocked, r.stocking, r.changed = m.Manifest, false, false, true
		n.write(PutJob{m.Manifest})
		r.yield(m.From, m.Term)
	}
	if m.Term.Generation > r.state.Generation && !r.own() {
		r.yield(m.From, m.Term)
		r.state.Generation, r.state.Cancelled, r.changed = m.Term.Generation, false, true
		r.reopen(r.failedSet.Clone())
	}
	if m.Cancelled && m.Term.Generation == r.state.Generation {
		n.cancel(id)
	}
}

// absorb stores another copy's results once their blobs are here, then calls done.
// A success replaces a failure. With overrule, any result replaces one that is unsure.
func (r *replica) absorb(m *Copy, overrule bool, done func()) {
	wanted := func() []job.Result {
		return slices.DeleteFunc(slices.Clone(m.Results), func(result job.Result) bool {
			i, success := result.Index, result.Outcome == job.Succeeded
			switch {
			case int(i) > r.manifest.Total(), !success && (r.succeeded.Has(i) || m.Term.Generation != r.state.Generation):
				return true
			case overrule && r.state.Foreign.Has(i) && !r.mirrored.Has(i):
				return false
			}
			return r.succeeded.Has(i) || (!success && r.failedSet.Has(i))
		})
	}
	store := func(e Fetched) {
		if r.dropped {
			return
		}
		if e.OK {
			r.store(wanted(), m.From.ID)
		}
		r.touch()
		done()
	}
	if missing := blobs(wanted()); len(missing) > 0 {
		r.n.fetch(Fetch{Job: r.manifest, From: m.From, Blobs: missing}, store)
	} else {
		store(Fetched{OK: true})
	}
}

func (r *replica) store(results []job.Result, from overlay.ID) {
	var tasks job.Set
	results = slices.DeleteFunc(results, func(result job.Result) bool {
		repeated := tasks.Has(result.Index)
		tasks.Insert(result.Index)
		return repeated
	})
	if tasks.Empty() {
		return
	}
	r.reopen(r.recorded(tasks))
	if h := r.n.coordinated(r.manifest.ID); h != nil {
		h.job.ledger.concludeAll(results)
		return
	}
	foreign, changed := r.state.Foreign.Clone(), r.changed
	for i := range results {
		r.note(&results[i])
	}
	switch from {
	case r.manifest.Origin.ID:
		r.state.Foreign, r.changed = foreign, changed
	case r.state.Coordinator.ID:
		r.mirrored.Add(tasks)
	}
	r.n.write(PutResults{r.manifest.ID, results})
}

// read calls done with some of the tasks' results: whole gangs, and not too many.
func (r *replica) read(tasks job.Set, done func([]job.Result)) {
	tasks = r.recorded(tasks)
	if tasks.Empty() {
		done(nil)
		return
	}
	gang := r.manifest.Gang()
	r.n.lookUp(Lookup{Job: r.manifest.ID, Tasks: tasks.Take(max(maxCopyResults/gang, 1) * gang)}, func(e Found) {
		if !r.dropped {
			done(e.Results)
			r.touch()
		}
	})
}

// describe returns a Copy of all that both leaders and followers tell.
func (r *replica) describe() *Copy {
	s := &r.state
	return &Copy{
		Job: r.manifest.ID, From: r.n.cfg.Self, Revision: r.manifest.Revision, Leads: r.leads,
		Term:      r.term(),
		Cancelled: s.Cancelled, Done: s.Done, Stocked: s.Stocked, Keepers: s.Keepers, Holders: s.Holders,
		Succeeded: r.succeeded.Clone(), Failed: r.failedSet.Clone(), Unsure: s.Foreign.Without(r.mirrored).Clone(),
	}
}

// takeCopy finds the replica that a Copy is about, in the ledger if need be, or makes it.
func (n *Node) takeCopy(from overlay.ID, role overlay.Role, m *Copy) {
	if role < overlay.RoleMember || n.cfg.Role < overlay.RoleMember || m.From.ID != from || (m.Manifest != nil && m.Manifest.ID != m.Job) {
		return
	}
	n.load(m.Job, func(s *Stored) {
		r := n.replicas[m.Job]
		switch {
		case r != nil:
		case m.Missing, s == nil && n.releasing(m.Job, from):
			return
		case s != nil:
			r = n.newReplica(s)
		case slices.Contains(n.farewells.tombstones, m.Job):
			n.release(Farewell{m.From, m.Job, Removed})
			return
		case m.Leads && m.Manifest != nil && m.Manifest.Origin.ID != n.cfg.Self.ID && !n.worker.diskShort && !n.worker.leaving:
			n.write(PutJob{m.Manifest})
			r = n.newReplica(&Stored{Manifest: m.Manifest, State: State{Generation: m.Term.Generation}})
			if r.changed = true; from != m.Manifest.Origin.ID {
				n.release(Farewell{m.Manifest.Origin, m.Job, Recruited})
			}
		default:
			n.send(m.From, &Copy{Job: m.Job, From: n.cfg.Self, Seq: m.Seq, Missing: true})
			return
		}
		r.take(m)
	})
}

func (r *replica) take(m *Copy) {
	if m.Manifest != nil && m.Manifest.Origin.ID != r.manifest.Origin.ID {
		return
	}
	if r.touch(); !m.Missing {
		r.merge(m)
	}
	if m.Leads && r.obeys(m) {
		r.follow(m)
	} else if r.leads {
		r.hear(m)
	} else if !m.Missing && m.Leads {
		// Its sender yields once it hears of the copy that leads.
		r.n.sendDurably(m.From, r.answer(m.Seq))
	}
}

// obeys reports whether the sender of m has the better right to lead.
func (r *replica) obeys(m *Copy) bool {
	s := &r.state
	switch {
	case r.own() || m.From.ID == r.manifest.Origin.ID:
		return !r.own()
	case m.From.ID == s.Coordinator.ID:
		return true
	case !r.leads && (r.n.now >= r.takeoverAt || s.Coordinator.ID == r.n.cfg.Self.ID):
		return true // it has no leader
	}
	return m.Term.Epoch > s.Epoch || (m.Term.Epoch == s.Epoch && m.From.ID > s.Coordinator.ID)
}

func (r *replica) unlinked(peer overlay.ID) {
	if k := r.keeper(peer); k != nil {
		r.lose(k)
	}
	if !r.leads && peer == r.state.Coordinator.ID {
		pause := takeoverPause * time.Duration(1+len(r.n.replicas)/jobsPerPause)
		r.takeoverAt = min(r.takeoverAt, r.n.now+r.turn()*pause)
		r.touch()
	}
}

// takeoverPause separates the keepers' turns to take over, and gives a broken link time to come back.
const takeoverPause = time.Second

// jobsPerPause is about how many jobs a node can resume, or take over, in one takeoverPause.
const jobsPerPause = 2000
