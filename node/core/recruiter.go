package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/overlay"
)

const (
	// maxInvites bounds the nodes that are invited after one census.
	maxInvites  = 256
	neglectTime = 2 * time.Second
)

// recruiter finds nodes for tasks that not every slot will do for. Managers match
// slots alone, so while such tasks wait, their origin takes a census and leads the
// nodes that meet their needs to them itself, idle ones and near ones first.
type recruiter struct {
	n *Node
	// parked are the holdings that have sent a task to wait on a busy node.
	parked []*holding
	pace   backoff
}

// wanting returns the holdings that nodes are sought for.
func (r *recruiter) wanting() (list []*holding) {
	r.parked = slices.DeleteFunc(r.parked, func(h *holding) bool { return h.dropped || h.stuck() == nil })
	for h, seen := r.n.stock.first, 0; h != nil && len(list) < maxScan && seen < 8*maxScan; h, seen = h.next, seen+1 {
		if h.recruits() && (!h.job.manifest.Plain() || h.neglected()) {
			list = append(list, h)
		}
	}
	return append(list, r.parked...)
}

// recruits reports whether nodes may have to be sought for the holding.
func (h *holding) recruits() bool {
	return h.atOrigin() && (!h.job.manifest.Plain() || h.job.manifest.Volunteers)
}

// neglected reports whether nothing has run the holding's tasks for a while. Managers
// may be leading it to slots that a volunteer only claims to have.
func (h *holding) neglected() bool {
	return h.slots == 0 && h.n.now-max(h.waiting, h.served) > neglectTime
}

// stuck returns a tenant that has tasks and runs none, or nil.
func (h *holding) stuck() *tenant {
	if i := slices.IndexFunc(h.tenants, func(t *tenant) bool { return t.busy() && t.counted == 0 }); i >= 0 {
		return h.tenants[i]
	}
	return nil
}

// recruit returns when to look again.
func (r *recruiter) recruit() time.Duration {
	n := r.n
	if n.stock.picky+len(r.parked) == 0 {
		r.pace = backoff{busy: r.pace.busy}
		return overlay.Never
	}
	if n.restocked {
		r.pace.hurry(n.now)
	}
	if r.pace.start(n.now) {
		if len(r.wanting()) == 0 {
			r.pace.finish(n.now)
			return r.pace.next()
		}
		n.census(func(nodes []NodeState) {
			r.pace.finish(n.now)
			r.invite(nodes)
		})
	}
	return r.pace.next()
}

func (r *recruiter) invite(nodes []NodeState) {
	n := r.n
	var invited []overlay.ID
	for _, h := range r.wanting() {
		m := h.job.manifest
		invitation, wanted := &Invite{From: n.cfg.Self, Path: n.cfg.Path, Share: n.share}, h.queued.Len()
		if wanted == 0 {
			invitation.From, wanted = h.stuck().Contact, 1
		}
		var able []candidate
		for i := range nodes {
			if s := &nodes[i]; s.Room(m) > 0 && !h.job.bars(s.Member.ID) && s.Member.ID != n.cfg.Self.ID && s.Member.ID != invitation.From.ID &&
				(h.queued.Empty() || !h.available(s.Traits).Empty()) {
				able = append(able, candidate{s, s.Vacancy(m, 0)})
			}
		}
		slices.SortStableFunc(able, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(min(b.ranks, 1), min(a.ranks, 1)),
				cmp.Compare(n.cfg.Path.Shared(a.Member.Path), n.cfg.Path.Shared(b.Member.Path)), cmp.Compare(a.Clear, b.Clear))
		})
		h.crowded = len(able) == 0 || able[0].ranks == 0
		for _, s := range able {
			if wanted <= 0 || len(invited) == maxInvites || (h.queued.Empty() && s.ranks == 0) {
				break
			}
			// An idle node that another job has been promised counts for nothing.
			if !slices.Contains(invited, s.Member.ID) {
				if invited = append(invited, s.Member.ID); s.Member.Role >= overlay.RoleMember || !h.neglected() {
					wanted -= max(s.ranks, 1)
				}
				n.send(s.Member.Contact, invitation)
			}
		}
	}
}
