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
type fence struct {
	lastSeq  uint64 // of the last account
	lastSent time.Duration
	until    time.Duration
}

func (j *jobState) usesShares() bool { return j.manifest != nil && len(j.manifest.Needs.Paths) > 0 }

// writesShares reports whether the job's tasks may change a share of this node.
func (j *jobState) writesShares() bool {
	return j.usesShares() && slices.ContainsFunc(j.n.cfg.Writable, func(share string) bool {
		return slices.ContainsFunc(j.manifest.Needs.Paths, func(path string) bool { return job.Under(path, share) || job.Under(share, path) })
	})
}

// raiseFence starts the time for a holding that has had no tasks.
func (h *holding) raiseFence() {
	if h.tasks.Empty() {
		h.until = h.n.now + fenceTime
	}
}

func (h *holding) renew(heard uint64) {
	if heard != 0 && heard == h.lastSeq {
		h.until = max(h.until, h.lastSent+fenceTime)
	}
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
