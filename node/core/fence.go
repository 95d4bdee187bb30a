package core

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// fenceTime leaves a worker a second to kill a task before its lease can run out.
const fenceTime = leaseTime - time.Second

// fence keeps two attempts at a task from writing to a share at once. The lessor of
// a job that uses shares answers every account, and gives nothing away before
// leaseTime is over, even if the link breaks. A worker whose share is writable stops
// the job's tasks when no account that it sent in the last fenceTime has been answered.
// A lease may come after it has run out, so its tasks too wait for such an answer.
type fence struct {
	unanswered []sentAccount
	until      time.Duration
	// gate is a serial number from when tasks last came, until a later account is answered.
	gate uint64
}

type sentAccount struct {
	seq uint64
	at  time.Duration
}

func (j *jobState) usesShares() bool { return j.manifest != nil && len(j.manifest.Needs.Paths) > 0 }

// writesShares reports whether the job's tasks may change a share of this node.
func (j *jobState) writesShares() bool {
	return j.usesShares() && slices.ContainsFunc(j.n.cfg.Writable, func(share string) bool {
		return slices.ContainsFunc(j.manifest.Needs.Paths, func(path string) bool { return job.Under(path, share) || job.Under(share, path) })
	})
}

// raiseFence comes before a lease's tasks are added.
func (h *holding) raiseFence() {
	if !h.job.writesShares() {
		return
	}
	if h.tasks.Empty() {
		h.until = h.n.now + fenceTime
	}
	h.gate = h.n.nextSerial()
	h.accountBy(h.n.now)
}

func (h *holding) noteAccount(seq uint64) {
	if now := h.n.now; h.job.writesShares() {
		h.unanswered = slices.DeleteFunc(h.unanswered, func(a sentAccount) bool { return a.at+fenceTime <= now })
		h.unanswered = append(h.unanswered, sentAccount{seq, now})
	}
}

func (h *holding) renew(heard uint64) {
	i := slices.IndexFunc(h.unanswered, func(a sentAccount) bool { return a.seq == heard })
	if i < 0 {
		return
	}
	until := h.unanswered[i].at + fenceTime
	if h.unanswered = h.unanswered[i+1:]; h.gate > 0 && heard > h.gate {
		h.gate = 0
	}
	h.until = max(h.until, until)
}

// answerFence tells a tenant that its account has come, and takes from it, and
// returns, those of the tasks that it claims which have gone to another.
func (h *holding) answerFence(t *tenant, seq uint64, claimed job.Set) (revoked job.Set) {
	revoked = claimed.Without(h.tasks).Clone()
	revoked.Add(t.doubted)
	for _, other := range h.tenants {
		if other != t {
			revoked.Add(claimed.Without(other.sent.strip(claimed.Without(other.held))))
		}
	}
	for s := range h.n.worker.slotsOf(h) {
		revoked.Add(claimed.And(taskSet(s.tasks)))
	}
	h.n.send(t.Contact, &Receipt{Job: h.job.id, Heard: seq, Revoked: revoked})
	return revoked
}

// checkFence gives up the tasks if their time is over, and returns when it will be.
func (h *holding) checkFence() time.Duration {
	if h.tasks.Empty() || !h.job.writesShares() {
		return overlay.Never
	}
	if h.n.now < h.until {
		return h.until
	}
	h.n.warn("job %s: its origin does not answer, so tasks %v, which may write to a share, are stopped", h.job.id, h.tasks)
	h.handBack(h.tasks.Clone())
	return overlay.Never
}

// fenced reports whether a keeper that has taken over must not write to its shares.
// It hears from no other copy, so it may be the one that is cut off.
func (c *coordinator) fenced() bool {
	return !c.own() && c.h.job.writesShares() && !slices.ContainsFunc(c.others, func(k *keeper) bool { return !k.lost && k.said != nil })
}
