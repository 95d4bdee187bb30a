package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

func (n *node) invite(r *http.Request) (api.Invitation, error) {
	var none api.Invitation
	terms, err := readJSON[api.Terms](r)
	switch {
	case err != nil:
		return none, err
	case n.Background:
		return none, api.Errorf(api.Refused, "only a background node is running, and it may exit before anyone joins: run `grove up` first")
	case n.identity.Role() != overlay.RoleAdmin:
		return none, api.Errorf(api.Refused, "only an admin can invite, and this node is a %v: run `grove invite` on an admin's node", n.identity.Role())
	}
	if err := config.CheckName(terms.User); err != nil {
		return none, api.Errorf(api.Invalid, "the user: %v", err)
	}
	token, err := n.identity.Invite(trust.Terms(terms), n.network.DirectAddrs())
	if errors.Is(err, trust.ErrTerms) || errors.Is(err, trust.ErrNotAdmin) {
		return none, api.Errorf(api.Invalid, "%v", err)
	}
	return api.Invitation{Token: token}, err
}

func (n *node) nodes(r *http.Request) ([]api.Node, error) {
	states, err := n.survey(r.Context())
	return nodeRows(states, n.self.ID), err
}

func (n *node) survey(ctx context.Context) ([]core.NodeState, error) {
	const surveyTimeout = 20 * time.Second
	found := make(chan []core.NodeState, 1)
	err := n.do(ctx, func() {
		n.tickets++
		n.surveys[n.tickets] = found
		n.step(core.Survey{Ticket: n.tickets})
	})
	if err != nil {
		return nil, err
	}
	select {
	case states := <-found:
		return n.asOrdered(states), nil
	case <-n.ctx.Done():
		return nil, errStopping
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(surveyTimeout):
		return nil, api.Errorf(api.Failed, "the survey of the grid did not end within %v: see the node's log", surveyTimeout)
	}
}

func nodeRows(states []core.NodeState, self overlay.ID) []api.Node {
	var best balancer.Speed
	for _, s := range states {
		if !s.Down {
			best = max(best, s.Member.Speed)
		}
	}
	rows := make([]api.Node, 0, len(states))
	for _, s := range states {
		m := s.Member
		row := api.Node{
			Name: m.Name, Role: m.Role.String(), Site: m.Path.Site(), Cluster: m.Path.Cluster(),
			State: api.NodeDown, Slots: m.Slots, Manages: []string{},
			ID: m.ID, Speed: float64(m.Speed), Reports: s.Reports, Confined: m.Confined, Self: m.ID == self,
		}
		row.Labels, row.Shares = []string{}, []string{}
		if t := s.Traits; t != nil {
			row.Labels, row.Shares = append(row.Labels, t.Labels...), append(row.Shares, t.Shares...)
			row.Net, row.Memory, row.GPUs = t.Net, int64(t.Memory), t.GPUs
		}
		if !s.Down {
			row.State, row.Slots, row.Running, row.Suspended = modeStates[s.Mode], s.Slots, s.Running, s.Suspended
			if s.Mode == core.ModeOpen && m.Slots > 0 && s.Usable == 0 {
				row.State = api.NodeBusy
			}
			if best > 0 {
				row.Idleness = m.Idleness * float64(m.Speed/best)
			}
			for level := range m.Claims {
				row.Manages = append(row.Manages, overlay.Level(level).String())
			}
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b api.Node) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return rows
}
