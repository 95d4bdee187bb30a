package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// manifestLife is how long a node keeps a job of which it holds nothing, so
	// that the next lease need not carry the manifest.
	manifestLife = 30 * time.Second
	// leastWork is about what it costs to start a process.
	leastWork  = balancer.Work(time.Millisecond)
	leastSpeed = balancer.Speed(0.001)
	// A prior is as good as a measurement if most tasks stay under this many times its work.
	tightPrior = 2
)

// jobState is what a node knows of one job.
type jobState struct {
	n        *Node
	id       job.ID
	manifest *job.Manifest // nil if only results are left from before a restart
	origin   overlay.Contact
	keepers  []overlay.Contact // as the last lease had them
	term     job.Term
	ledger   *coordinator // at the origin only
	inputs   *inputs      // elsewhere, once a task has wanted them

	// holdings has one for each lessor. At most one of them sublets.
	holdings []*holding
	tries    map[job.Index]Tries          // of tasks that are past their first
	told     map[overlay.ID]time.Duration // when each node last got a lease from this one
	barred   []overlay.ID                 // nodes that could not start its tasks
	scores   scores
	conducts map[overlay.ID]*conduct // of the volunteers that have had its tasks from here

	estimate estimate.Running
	total    balancer.Work // of the tasks behind estimate
	// sites are those, other than this node's, to which its tasks have gone from here.
	sites    []overlay.Group
	progress time.Duration // when a task last ended, or work began
	expiry   alarm
}

func (n *Node) newJob(id job.ID, origin overlay.Contact) *jobState {
	j := &jobState{n: n, id: id, origin: origin}
	j.expiry.ring = func() {
		if n.worker.booking(id) != nil {
			n.alarms.by(&j.expiry, n.now+manifestLife)
		} else if len(j.holdings) == 0 {
			n.forget(j)
		}
	}
	n.jobs[id] = j
	return j
}

func (n *Node) forget(j *jobState) {
	n.alarms.stop(&j.expiry)
	delete(n.jobs, j.id)
}

// addKeepers adds to those who are asked when the origin is silent.
func (j *jobState) addKeepers(list ...overlay.Contact) {
	for _, c := range list {
		if !slices.ContainsFunc(j.keepers, func(k overlay.Contact) bool { return k.ID == c.ID }) {
			j.keepers = append(slices.Clone(j.keepers[max(len(j.keepers)+1-maxKeepers, 0):]), c)
		}
	}
}

// letting returns the holding from which this node leases the job out, or nil.
func (j *jobState) letting() *holding {
	if i := slices.IndexFunc(j.holdings, func(h *holding) bool { return h.sublets }); i >= 0 {
		return j.holdings[i]
	}
	return nil
}

func (j *jobState) holdingFrom(lessor overlay.ID) *holding {
	if i := slices.IndexFunc(j.holdings, func(h *holding) bool { return h.lessor.ID == lessor }); i >= 0 {
		return j.holdings[i]
	}
	return nil
}

// try returns the number of a task's next or present try.
func (j *jobState) try(i job.Index) uint32 { return max(j.tries[i].Next, 1) }

func (j *jobState) setTries(t Tries) {
	if j.tries == nil {
		j.tries = map[job.Index]Tries{}
	}
	j.tries[t.Index] = t
}

// admits reports whether a node with that role may see and run a job, which may be unknown.
func admits(m *job.Manifest, role overlay.Role) bool {
	return role >= overlay.RoleMember || (role == overlay.RoleVolunteer && m != nil && m.Volunteers)
}

func (j *jobState) admits(role overlay.Role) bool { return admits(j.manifest, role) }

// revise replaces the manifest, and forgets what was true only of the last one.
func (j *jobState) revise(m *job.Manifest) {
	if m != j.manifest {
		j.manifest, j.inputs, j.told = m, nil, nil
		for _, h := range j.holdings {
			if q := h.inQueue; q != nil && h.kind.need != j.need() {
				q.remove(h)
				q.push(h)
			}
		}
	}
}

// observe learns from a result that was computed at the given speed.
func (j *jobState) observe(r *job.Result, speed balancer.Speed, now time.Duration) {
	switch r.Outcome {
	case job.Lost, job.Evicted:
	case job.NotStarted:
		if !slices.Contains(j.barred, r.Worker) {
			j.barred = append(j.barred, r.Worker)
		}
	default:
		j.scores.add(r)
		// A broken node's quick failures would pass for tiny tasks, and earn it many more.
		if s := j.scores.byNode[r.Worker]; s.succeeded == 0 && r.Elapsed < briefTask && (s.failed < suspectAfter || j.failsAlone(r.Worker)) {
			return
		}
		j.estimate.Observe(speed.In(r.Elapsed))
		j.total += speed.In(r.Elapsed)
		j.progress = now
	}
}

// work returns the work expected of a task, or 0 if nothing is known.
func (j *jobState) work() balancer.Work { return j.estimate.Expected() }

// measured reports whether work is sure enough to queue tasks ahead by.
func (j *jobState) measured() bool {
	prior := j.estimate.Prior
	return j.estimate.Samples() > 0 || (prior.Work > 0 && prior.Upper <= tightPrior*prior.Work)
}

// runs reports whether a node can run a job's kind of task safely.
func runs(m *job.Manifest, node *overlay.Member) bool {
	return node.Confined || m.Needs.Wasm || m.Trusted(node.ID)
}

// own reports whether the job was submitted on this node, whose owner it then need not yield to.
func (j *jobState) own() bool { return j.manifest != nil && j.manifest.Origin.ID == j.n.cfg.Self.ID }
