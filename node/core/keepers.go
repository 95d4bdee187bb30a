package core

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// Keepers is how many a live node gives each of its jobs.
	Keepers = 2
	// A census of the members is good for choosing keepers this long, or for much
	// less if it found too few.
	membersLife = 5 * time.Minute
	fewLife     = 2 * time.Second
	maxMembers  = 16
)

// members are the nodes that could keep this one's jobs, best first.
type members struct {
	list    []*overlay.Member
	counted time.Duration
	known   bool
	waiting bool
}

func (m *members) forget(id overlay.ID) {
	m.list = slices.DeleteFunc(m.list, func(o *overlay.Member) bool { return o.ID == id })
}

// countMembers keeps the best nodes, and among them the best of each kind of place.
// They are the same for every job, so that keepers seldom lack its inputs.
func (n *Node) countMembers(nodes []NodeState) {
	var able []*overlay.Member
	for _, s := range nodes {
		if !s.Down && !s.DiskShort && s.Member.Role >= overlay.RoleMember && s.Member.ID != n.cfg.Self.ID {
			able = append(able, s.Member)
		}
	}
	// A node without slots is often someone's laptop.
	steadiness := func(m *overlay.Member) int {
		if m.Slots > 0 && m.Dedicated {
			return 2
		}
		return min(m.Slots, 1)
	}
	lot := func(m *overlay.Member) uint32 {
		h := fnv.New32a()
		h.Write([]byte(m.ID + n.cfg.Self.ID))
		return h.Sum32()
	}
	slices.SortStableFunc(able, func(a, b *overlay.Member) int {
		return cmp.Or(cmp.Compare(steadiness(b), steadiness(a)), cmp.Compare(lot(a), lot(b)))
	})
	taken := map[overlay.Level]int{}
	able = slices.DeleteFunc(able, func(m *overlay.Member) bool {
		l := n.cfg.Path.Shared(m.Path)
		taken[l]++
		return taken[l] > maxMembers
	})
	n.members = members{list: able, counted: n.now, known: true}
	for _, r := range n.sortedReplicas() {
		r.touch()
	}
}

// staff gives a job as many live keepers as it should have, and lets the rest go.
// It returns when to look again, and whether it waits for a census.
func (r *replica) staff() (due time.Duration, seeking bool) {
	n, all := r.n, &r.n.members
	defer r.listKeepers()
	live := func() int {
		return len(slices.DeleteFunc(slices.Clone(r.others), func(k *keeper) bool { return k.lost }))
	}
	r.trim()
	if r.manifest.Held || live() >= n.cfg.Keepers {
		return overlay.Never, false
	}
	for live() < n.cfg.Keepers && all.known && n.now < all.counted+membersLife && r.recruit() {
	}
	if live() >= n.cfg.Keepers {
		return overlay.Never, false
	}
	if !all.known || n.now >= all.counted+fewLife {
		if !all.waiting {
			all.waiting = true
			n.census(n.countMembers)
		}
		return overlay.Never, true
	}
	// The pauses grow with the job's age.
	return all.counted + min(max(all.counted-r.ledAt, fewLife), lastRedial), false
}

func (n *Node) revive(id job.ID) {
	n.load(id, func(s *Stored) {
		if s != nil && s.State.Settled && n.replicas[id] == nil {
			n.newReplica(s)
		}
	})
}

// recruit adds a keeper, and reports whether there was one. The first is as near as
// can be, to make the job safe soon, and the next as far, to outlive the loss of a site.
func (r *replica) recruit() bool {
	path := r.n.cfg.Path
	free := slices.DeleteFunc(slices.Clone(r.n.members.list), func(m *overlay.Member) bool { return r.keeper(m.ID) != nil })
	if len(r.others) == maxKeepers {
		if i := slices.IndexFunc(r.others, func(k *keeper) bool { return k.lost && k.ID != r.manifest.Origin.ID }); i >= 0 && len(free) > 0 {
			r.dismissKeeper(r.others[i])
		}
	}
	if len(free) == 0 || len(r.others) == maxKeepers {
		return false
	}
	nearer := func(a, b *overlay.Member) int {
		return cmp.Or(cmp.Compare(min(b.Slots, 1), min(a.Slots, 1)), cmp.Compare(path.Shared(a.Path), path.Shared(b.Path)))
	}
	further := func(a, b *overlay.Member) int {
		return cmp.Or(cmp.Compare(min(b.Slots, 1), min(a.Slots, 1)), cmp.Compare(path.Shared(b.Path), path.Shared(a.Path)))
	}
	if slices.ContainsFunc(r.others, func(k *keeper) bool { return !k.lost }) {
		nearer = further
	}
	r.addKeeper(slices.MinFunc(free, nearer).Contact)
	return true
}

// trim lets keepers go that are lost or have been merged, once enough others hold the job.
func (r *replica) trim() {
	holding := 0
	for _, k := range slices.Clone(r.others) {
		if _, wanted := r.gaps(k); r.holds(k) && !k.busy() {
			merged := wanted.Empty() && k.said.Unsure.Empty() && k.said.Term.Coordinator == r.n.cfg.Self.ID
			if holding++; holding > max(r.n.cfg.Keepers, 1) && merged && k.ID != r.manifest.Origin.ID {
				r.dismissKeeper(k)
			}
		}
	}
	for _, k := range slices.Clone(r.others) {
		if k.lost && holding >= max(r.n.cfg.Keepers, 1) && k.ID != r.manifest.Origin.ID {
			r.dismissKeeper(k)
		}
	}
}

func (r *replica) dismissKeeper(k *keeper) {
	r.others = slices.DeleteFunc(r.others, func(o *keeper) bool { return o == k })
	r.n.release(Farewell{To: k.Contact, Job: r.manifest.ID, Reason: Replaced})
}

// Safety is how far a job is from outliving its origin.
type Safety struct {
	Safe bool
	// Copying says that keepers are being sought, or have yet to get the job and its inputs.
	Copying bool
}

// Safety reports on a job that has not ended, or whose copies have yet to agree.
func (n *Node) Safety(id job.ID) (Safety, bool) {
	r := n.replicas[id]
	if r == nil {
		return Safety{}, false
	}
	copying := n.members.waiting || n.now < r.keepFrom || slices.ContainsFunc(r.others, func(k *keeper) bool { return !k.lost })
	if !r.leads {
		return Safety{Safe: r.state.Stocked, Copying: !r.state.Stocked}, true
	}
	return Safety{Safe: r.state.Safe, Copying: copying && !r.state.Safe && !r.manifest.Held}, true
}

// SharesWith reports whether a node holds, or is getting, a copy of a job that this one has.
func (n *Node) SharesWith(id job.ID, peer overlay.ID) bool {
	r := n.replicas[id]
	return r != nil && (r.keeper(peer) != nil || peer == r.state.Coordinator.ID || peer == r.manifest.Origin.ID)
}
