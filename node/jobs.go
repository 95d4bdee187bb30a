package node

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
)

// find returns the job whose whole ID a request gives. To a caller who may not see it, there is none.
func (n *node) find(r *http.Request) (*ledger.Summary, error) {
	s, err := n.ledger.Summary(job.ID(r.URL.Query().Get(api.ParamJob)))
	if err == nil && !n.maySee(r.Context(), &s.Entry) {
		return nil, &ledger.UnknownJobError{Ref: string(s.ID)}
	}
	return s, err
}

// settled returns a job as it is after every write so far.
func (n *node) settled(ctx context.Context, id job.ID) (*ledger.Summary, error) {
	if err := n.ledger.Sync(ctx); err != nil {
		return nil, err
	}
	return n.ledger.Summary(id)
}

// admits says why the node cannot take on tasks of its own.
func (n *node) admits() error {
	if err := n.shutOut(); err != nil {
		return err
	}
	if n.identity.Role() < overlay.RoleMember {
		return api.Errorf(api.Refused, "this node is a volunteer, and only members can submit jobs: ask an admin to run `grove role NODE member`, or use another --home")
	}
	if err := n.ledger.Failure(); err != nil {
		return api.Errorf(api.Failed, "the node takes no job while it cannot write to its disk: %v", err)
	}
	if err := n.content.MakeRoom(0); err != nil {
		return api.Errorf(api.Refused, "the node takes no job: %v", err)
	}
	return nil
}

func (n *node) submit(r *http.Request) (api.Submitted, error) {
	var none api.Submitted
	body, err := readBody(r)
	if err = errors.Join(err, n.admits()); err != nil {
		return none, err
	}
	spec, err := wire.UnmarshalSpec(body)
	if err == nil {
		err = spec.Validate()
	}
	if err != nil {
		return none, api.Errorf(api.Invalid, "%v", err)
	}
	return n.submitSpec(r, spec)
}

// submitSpec takes a valid Spec, whose inputs have been uploaded.
func (n *node) submitSpec(r *http.Request, spec *job.Spec) (none api.Submitted, err error) {
	m := &job.Manifest{ID: n.newID(), Spec: *spec, Caller: accountOf(r.Context()), Submitted: time.Now().UnixMilli(), Pass: rand.Text()}
	if m.Caller != job.Owner && m.Priority > 0 {
		return none, api.Errorf(api.Invalid, "on the system node, a --priority above 0 would pass other people's jobs: give your less urgent jobs one below 0 instead")
	}
	if len(m.After) > 0 {
		n.editing.Lock()
		defer n.editing.Unlock()
	}
	if err := n.accept(r.Context(), m, r.URL.Query().Get(api.ParamAttached) == "true"); err != nil {
		n.content.Keep(keepName(m.ID)).Release()
		return none, err
	}
	if err := n.ledger.Sync(r.Context()); err != nil {
		// Nobody will learn the job's ID, so it must not go on running.
		return none, errors.Join(err, n.halt(n.ctx, m.ID))
	}
	if m.Held {
		n.chain.add(m.ID, m.After)
	}
	return api.Submitted{ID: m.ID}, nil
}

// maxJobs bounds the unfinished jobs that a node has in memory.
const maxJobs = 100_000

// accept completes a new job's manifest, and gives it to the core once its inputs are safe.
func (n *node) accept(ctx context.Context, m *job.Manifest, attached bool) error {
	if len(m.Inputs.Parts) > 0 {
		if err := n.adoptUpload(m, m.Inputs.Parts[0].Hash); err != nil {
			return err
		}
	}
	if err := n.resolveAfter(m); err != nil {
		return err
	}
	if err := n.sign(m); err != nil {
		return err
	}
	var refusal error
	err := n.do(ctx, func() {
		if n.core.Unsettled() >= n.maxJobs {
			refusal = api.Errorf(api.Refused, "the node has %d unfinished jobs, which is its limit: wait for some to end, or make them the tasks of one job", n.maxJobs)
			return
		}
		if attached {
			n.ledger.Linger()
		}
		n.step(core.Submit{Manifest: m, Attached: attached})
	})
	return errors.Join(err, refusal)
}

// newID returns 40 random bits as text. IDs start with a letter, so that none
// is mistaken for a task's index.
func (n *node) newID() job.ID {
	const length = 8
	for {
		if id := job.ID(strings.ToLower(rand.Text()[:length])); id[0] >= 'a' && n.ledger.Entry(id) == nil {
			return id
		}
	}
}

// sign brings the manifest of one of the node's own jobs up to date. One from an earlier start may
// name old addresses, or date from before the node had a membership to sign with.
func (n *node) sign(m *job.Manifest) error {
	self := n.contact()
	if m.Proof != nil && m.Origin.ID == self.ID && m.Submitter == n.identity.User() && slices.Equal(m.Origin.Addrs, self.Addrs) {
		return nil
	}
	m.Origin, m.Submitter, m.Proof = self, n.identity.User(), nil
	return n.codec.SignManifest(m)
}

// halt cancels a job unless it has ended.
func (n *node) halt(ctx context.Context, id job.ID) error {
	return n.do(ctx, func() { n.step(core.Cancel{Job: id}) })
}

func (n *node) cancel(r *http.Request) (api.Status, error) {
	s, err := n.find(r)
	if err == nil {
		err = n.halt(r.Context(), s.ID)
	}
	if err == nil {
		s, err = n.settled(r.Context(), s.ID)
	}
	if err != nil {
		return api.Status{}, err
	}
	return n.statusOf(r.Context(), s)
}

func (n *node) retry(r *http.Request) (api.Retried, error) {
	n.editing.Lock()
	defer n.editing.Unlock()
	ctx := r.Context()
	s, err := n.find(r)
	if err == nil {
		err = n.admits()
	}
	if err == nil {
		s, err = n.settled(ctx, s.ID)
	}
	if err != nil {
		return api.Retried{}, err
	}
	retried := api.Retried{ID: s.ID, Tasks: s.Failed, From: api.Cursor{Arrival: s.Arrivals, Copy: n.self.ID}}
	if s.Done {
		retried.Tasks = s.Total - s.Succeeded
	}
	if retried.Tasks == 0 {
		return retried, nil
	}
	var revised *job.Manifest
	if r.URL.Query().Has(api.ParamHash) {
		revised, err = n.nextRevision(s.ID, func(m *job.Manifest) error { return n.refresh(m, r) })
	} else if s.Held {
		err = n.mayWait(s.ID, s.After)
	}
	if err == nil {
		err = n.reopen(ctx, s.ID, revised)
	}
	if err != nil {
		return api.Retried{}, err
	}
	err = n.ledger.Sync(n.ctx)
	if s.Held || (revised != nil && revised.Held) {
		n.chain.add(s.ID, s.After)
	}
	return retried, err
}

// refresh gives a job the inputs and needs that a request names. One that came after others
// is held again, to have their files laid over the new ones.
func (n *node) refresh(m *job.Manifest, r *http.Request) error {
	h, err := hashParam(r)
	if err != nil {
		return err
	}
	body, err := readBody(r)
	if err != nil {
		return err
	}
	if m.Needs, err = wire.UnmarshalNeeds(body); err == nil {
		err = m.Validate()
	}
	if err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	if m.Held = len(m.After) > 0; m.Held {
		if err := n.mayWait(m.ID, m.After); err != nil {
			return err
		}
	}
	return n.adoptUpload(m, h)
}

// reopen gives the core a Retry, with the stored job if the core has forgotten it.
func (n *node) reopen(ctx context.Context, id job.ID, revised *job.Manifest) error {
	var active bool
	err := n.do(ctx, func() {
		if active = n.core.Active(id); active {
			n.step(core.Retry{Job: id, Manifest: revised})
		}
	})
	if err != nil || active {
		return err
	}
	if err := n.ledger.Sync(ctx); err != nil {
		return err
	}
	stored, err := n.ledger.Stored(id)
	if err != nil {
		return err
	}
	if err := n.sign(stored.Manifest); err != nil {
		return err
	}
	return n.do(ctx, func() { n.step(core.Retry{Job: id, Stored: stored, Manifest: revised}) })
}

// collected lets a job expire. An admin's look at another user's results does not count.
func (n *node) collected(r *http.Request) (api.Status, error) {
	ctx := r.Context()
	s, err := n.find(r)
	if err == nil && s.Done && !s.Collected() && n.owns(ctx, &s.Entry) {
		if len(s.Keepers) > 0 || !s.Settled {
			err = n.do(ctx, func() { n.step(core.Dispose{Job: s.ID, Keepers: s.Keepers, Reason: core.Collected}) })
		}
		if s.CollectedAt = time.Now(); err == nil {
			n.ledger.MarkCollected(s.ID, s.CollectedAt)
		}
	}
	if err != nil {
		return api.Status{}, err
	}
	return n.statusOf(ctx, s)
}

func (n *node) remove(r *http.Request) (api.Status, error) {
	n.editing.Lock()
	defer n.editing.Unlock()
	ctx, force := r.Context(), r.URL.Query().Get(api.ParamForce) == "true"
	s, err := n.find(r)
	if err == nil && force {
		err = n.halt(ctx, s.ID)
	}
	if err == nil {
		s, err = n.settled(ctx, s.ID)
	}
	switch {
	case err != nil:
		return api.Status{}, err
	case !force && !s.Done:
		return api.Status{}, api.Errorf(api.Invalid, "job %s has not finished: cancel it first, or add --force", s.ID)
	case !force && !s.Collected() && s.Recorded() > 0:
		return api.Status{}, api.Errorf(api.Invalid, "the results of job %s were never collected: read them with `grove logs %[1]s` and `grove get %[1]s DIR`, or add --force", s.ID)
	case !force && s.Orphaned():
		return api.Status{}, api.Errorf(api.Invalid, "job %s ended without the node that it was submitted on, which would run its tasks again if it "+
			"came back and found no copy: wait for that node, or add --force", s.ID)
	}
	if later, waits := n.waiter(s.ID); waits && !force {
		return api.Status{}, api.Errorf(api.Invalid, "job %s comes after job %s and has yet to take over its files: wait for it, or add --force", later, s.ID)
	}
	if err := n.do(ctx, func() { n.step(core.Dispose{Job: s.ID, Keepers: s.Keepers, Reason: core.Removed}) }); err != nil {
		return api.Status{}, err
	}
	return n.newStatus(ctx, s, outlook{}), n.removeFiles(s.ID)
}
