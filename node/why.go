package node

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// maxExamples bounds the nodes that are named for one cause.
const maxExamples = 3

func (n *node) why(r *http.Request) (api.Why, error) {
	s, err := n.find(r)
	if err != nil {
		return api.Why{}, err
	}
	status, insight, err := n.explained(r.Context(), s)
	why := api.Why{Status: status, Considered: offers(insight.Decisions, n.Speed), Obstacles: []api.Obstacle{}}
	if err != nil || status.Queued == 0 {
		return why, err
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil {
		return why, err
	}
	states, err := n.survey(r.Context())
	why.Obstacles = waiter{Insight: insight, origin: n.self.ID, volunteers: m.Volunteers}.obstacles(states)
	return why, err
}

func offers(decisions []core.Decision, own balancer.Speed) []api.Offer {
	nearestFirst := func(a, b core.Decision) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.Delay, b.Delay), cmp.Compare(a.Node, b.Node))
	}
	list := make([]api.Offer, 0, len(decisions))
	for _, d := range slices.SortedFunc(slices.Values(decisions), nearestFirst) {
		o := api.Offer{
			Node: d.Node, Within: d.Level.String(), Speed: float64(d.Speed / own), Given: d.Given, Refusal: refusal(d),
			DelaySeconds: d.Delay.Seconds(), TransferSeconds: d.Transfer.Seconds(), ThereSeconds: d.There.Seconds(),
		}
		o.Site, o.Cluster = placeOf(d.Cluster)
		if d.Here < balancer.Forever {
			o.HereSeconds = new(d.Here.Seconds())
		}
		list = append(list, o)
	}
	return list
}

// refusal is empty for a node that was given tasks.
func refusal(d core.Decision) api.Cause {
	switch {
	case d.Given > 0:
		return ""
	case d.There < d.Here:
		return api.CauseUndecided
	case d.There-d.Delay-d.Transfer < d.Here:
		return api.CauseSlowLink
	}
	return api.CauseSlowNode
}

// waiter is a job that has queued tasks.
type waiter struct {
	core.Insight
	origin     overlay.ID
	volunteers bool
}

func (w waiter) obstacles(states []core.NodeState) []api.Obstacle {
	list := []api.Obstacle{}
	for _, s := range states {
		cause := w.cause(s)
		k := slices.IndexFunc(list, func(o api.Obstacle) bool { return o.Cause == cause })
		if k < 0 {
			k, list = len(list), append(list, api.Obstacle{Cause: cause})
		}
		o := &list[k]
		o.Nodes, o.Free = o.Nodes+1, o.Free+max(w.open(s)-s.Running, 0)
		if len(o.Examples) < maxExamples {
			o.Examples = append(o.Examples, s.Member.Name)
		}
	}
	slices.SortStableFunc(list, func(a, b api.Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return list
}

// open returns the slots that a node's owner leaves. The origin's jobs are its owner's.
func (w waiter) open(s core.NodeState) int {
	if s.Member.ID == w.origin {
		return s.Slots
	}
	return s.Usable
}

// cause names the most lasting reason first: curing a later one would not help.
func (w waiter) cause(s core.NodeState) api.Cause {
	m := s.Member
	switch {
	case s.Down:
		return api.CauseDown
	case s.Slots == 0:
		return api.CauseNoSlots
	case !m.Confined && m.ID != w.origin:
		return api.CauseUnconfined
	case m.Role < overlay.RoleMember && !w.volunteers:
		return api.CauseVolunteer
	case slices.Contains(w.Barred, m.ID):
		return api.CauseBarred
	case w.open(s) == 0:
		return api.CauseOwner
	case s.Running >= w.open(s):
		return api.CauseBusy
	}
	for _, d := range w.Decisions {
		if d.Node == m.Name && d.Cluster == m.Path[0] && d.Given == 0 {
			return refusal(d)
		}
	}
	return api.CauseUndecided
}
