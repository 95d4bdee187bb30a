package node

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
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
	waits := status.Queued > 0
	var elsewhere map[string]bool
	if err == nil && status.Running > 0 {
		elsewhere, err = n.runsOn(r.Context(), s.ID)
	}
	if err != nil || (!waits && len(insight.Shunned)+len(elsewhere) == 0) {
		return why, err
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil {
		return why, err
	}
	states, err := n.survey(r.Context())
	w := waiter{Insight: insight, job: m}
	if err == nil {
		err = n.do(r.Context(), func() { w.voted = n.core.Voted(s.ID) })
	}
	if waits {
		why.Warning = w.warning(states)
	}
	// What keeps a node from a held job matters only if it will still do so when the job's turn comes.
	if waits && (!status.Held || why.Warning != "") {
		why.Obstacles = w.obstacles(states)
	}
	for _, s := range states {
		if slices.Contains(insight.Shunned, s.Member.ID) {
			why.Shunned = append(why.Shunned, s.Member.Name)
		}
		if s.Suspended > 0 && elsewhere[s.Member.Name] {
			why.Suspending = append(why.Suspending, s.Member.Name)
		}
	}
	return why, err
}

// runsOn returns the names of the other nodes that run a job's tasks.
func (n *node) runsOn(ctx context.Context, id job.ID) (map[string]bool, error) {
	names := map[string]bool{}
	err := n.do(ctx, func() {
		for _, task := range n.core.Running(id) {
			names[task.Node] = true
		}
	})
	delete(names, n.info.Name)
	return names, err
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
		o.Site, o.Cluster = d.Cluster.Names()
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
	case d.There < d.Here || !d.Measured:
		return api.CauseUndecided
	case d.There-d.Delay-d.Transfer < d.Here:
		return api.CauseSlowLink
	}
	return api.CauseSlowNode
}

// waiter is a job that has queued tasks.
type waiter struct {
	core.Insight
	job   *job.Manifest
	voted []string // invitations
}

// warning is empty unless the job could not start, or be verified, even on an idle grid.
func (w waiter) warning(states []core.NodeState) string {
	room, voices := 0, map[string]bool{}
	for _, s := range states {
		s.Usable = s.Slots
		if tasks := s.Room(w.job); tasks > 0 && !slices.Contains(w.Shunned, s.Member.ID) {
			room, voices[s.Traits.Invitation] = room+tasks, true
		}
	}
	switch {
	case room == 0:
		return "no node can run this job, so it waits until one that can joins"
	case room < w.job.Gang():
		return fmt.Sprintf("the job has %d ranks, but the grid has room for %d, so it waits until more nodes join", w.job.Ranks, room)
	case len(voices) < int(w.job.Verify):
		return fmt.Sprintf("--verify %d needs nodes from %[1]d different invitations, but those that can run this job are from %d, "+
			"so it waits until a node joins with a token from another `grove invite`", w.job.Verify, len(voices))
	}
	return ""
}

func (w waiter) obstacles(states []core.NodeState) []api.Obstacle {
	list := []api.Obstacle{}
	for _, s := range states {
		cause, lacks := w.cause(s)
		k := slices.IndexFunc(list, func(o api.Obstacle) bool { return o.Cause == cause && o.Lacks == lacks })
		if k < 0 {
			k, list = len(list), append(list, api.Obstacle{Cause: cause, Lacks: lacks})
		}
		o := &list[k]
		o.Nodes, o.Free = o.Nodes+1, o.Free+max(s.Open(w.job)-s.Running, 0)
		if len(o.Examples) < maxExamples {
			o.Examples = append(o.Examples, s.Member.Name)
		}
	}
	slices.SortStableFunc(list, func(a, b api.Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return list
}

var lackCauses = [...]api.Cause{
	job.LacksLabel: api.CauseLabel, job.LacksCPUs: api.CauseCPUs, job.LacksMemory: api.CauseMemory,
	job.LacksGPUs: api.CauseGPUs, job.LacksNet: api.CauseNet, job.LacksShare: api.CauseShare,
}

// cause names the most lasting reason first: curing a later one would not help.
// It also returns the label or path that the node lacks.
func (w waiter) cause(s core.NodeState) (api.Cause, string) {
	m := s.Member
	own := w.job.Trusted(m.ID)
	switch {
	case s.Down || s.Traits == nil:
		return api.CauseDown, ""
	case s.Slots == 0:
		return api.CauseNoSlots, ""
	case !m.Confined && !own && !w.job.Needs.Wasm:
		return api.CauseUnconfined, ""
	case m.Role < overlay.RoleMember && !w.job.Volunteers:
		return api.CauseVolunteer, ""
	}
	if lack, what := w.job.Needs.Lack(s.Traits, own); lack != 0 {
		return lackCauses[lack], what
	}
	return w.passingCause(s), ""
}

// passingCause is why a node that meets the job's needs takes none of it now.
func (w waiter) passingCause(s core.NodeState) api.Cause {
	switch {
	case slices.Contains(w.Shunned, s.Member.ID):
		return api.CauseShunned
	case slices.Contains(w.voted, s.Traits.Invitation):
		return api.CauseVoted
	case slices.Contains(w.Barred, s.Member.ID):
		return api.CauseBarred
	case s.DiskShort:
		return api.CauseDisk
	case s.Room(w.job) == 0 && s.Mode == core.ModePaused:
		return api.CausePaused
	case s.Room(w.job) == 0 && s.Mode == core.ModeDraining:
		return api.CauseDraining
	case s.Room(w.job) == 0:
		return api.CauseOwner
	case s.Vacancy(w.job, s.Booked) == 0:
		return api.CauseBusy
	case w.job.Ranks > 0:
		return api.CauseGang
	}
	for _, d := range w.Decisions {
		if d.Node == s.Member.Name && d.Cluster == s.Member.Path[0] && d.Given == 0 {
			return refusal(d)
		}
	}
	return api.CauseUndecided
}
