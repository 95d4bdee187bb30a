package node

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// shortID is the fewest letters of its ID that name a node.
const shortID = 6

var errNewRole = errors.New("the node's role has changed")

func (n *node) order(r *http.Request) (api.Ordered, error) {
	var none api.Ordered
	order, err := readJSON[api.Change](r)
	switch {
	case err != nil:
		return none, err
	case n.Background:
		return none, api.Errorf(api.Refused, "only a background node is running, and it may exit before the grid hears of it: run `grove up` first")
	case n.identity.Role() != overlay.RoleAdmin:
		return none, api.Errorf(api.Refused, "only an admin can revoke a node or change its role, and this node is a %v: run the command on an admin's node", n.identity.Role())
	}
	states, err := n.survey(r.Context())
	if err != nil {
		return none, err
	}
	admitted, err := n.identity.Admitted()
	if err != nil {
		return none, err
	}
	done, err := findNode(order.Node, states, admitted)
	if err != nil {
		return none, err
	}
	var known [][]byte
	done.Alone = true
	for _, s := range states {
		known = append(known, s.Member.Proof)
		done.Alone = done.Alone && (s.Down || s.Member.ID == n.self.ID)
	}
	self := done.ID == n.self.ID
	switch {
	case self && order.Role == overlay.RoleAdmin:
		return done, nil
	case self:
		// Since nobody steps down alone, and of two who depose each other one stays, an admin always remains.
		return none, api.Errorf(api.Refused, "%s is this node, and an admin cannot revoke or demote itself, or the grid could be left without one: ask another admin, or run `grove leave`", done.Name)
	case order.Role == 0:
		err = n.identity.Revoke(done.ID, known)
	default:
		err = n.identity.Assign(done.ID, order.Role, known)
	}
	if errors.Is(err, trust.ErrTerms) || errors.Is(err, trust.ErrNotAdmin) || errors.Is(err, trust.ErrRevoked) {
		return none, api.Errorf(api.Refused, "cannot change node %s: %v", order.Node, err)
	}
	return done, err
}

// findNode takes a name, or the start of an ID. A whole ID needs no record, since the
// grid forgets a node that has been away for long.
func findNode(ref string, states []core.NodeState, admitted []overlay.ID) (api.Ordered, error) {
	start := strings.ToLower(ref)
	begins := func(id overlay.ID) bool { return len(start) >= shortID && strings.HasPrefix(string(id), start) }
	var found []api.Ordered
	for _, s := range states {
		if m := s.Member; strings.EqualFold(m.Name, ref) || begins(m.ID) {
			found = append(found, api.Ordered{ID: m.ID, Name: m.Name, Was: m.Role.String(), Up: !s.Down})
		}
	}
	if _, err := trust.KeyOf(overlay.ID(start)); err == nil {
		admitted = []overlay.ID{overlay.ID(start)}
	}
	for _, id := range admitted {
		if begins(id) && !slices.ContainsFunc(found, func(o api.Ordered) bool { return o.ID == id }) {
			found = append(found, api.Ordered{ID: id})
		}
	}
	switch len(found) {
	case 0:
		return api.Ordered{}, api.Errorf(api.NotFound, "the grid has no node %q: `grove nodes` lists their names; for one that it no longer lists, give the ID", ref)
	case 1:
		return found[0], nil
	}
	var choices strings.Builder
	for _, o := range found {
		state := api.NodeDown
		if o.Up {
			state = api.NodeUp
		}
		fmt.Fprintf(&choices, "\n  %s  %s", o.ID, strings.TrimSpace(o.Name+" "+o.Was+" "+string(state)))
	}
	return api.Ordered{}, api.Errorf(api.Invalid, "%q could be any of %d nodes: give one of these IDs, or its start%s", ref, len(found), choices.String())
}

// asOrdered brings a survey up to date with the orders, which a node that is down cannot do to its record.
func (n *node) asOrdered(states []core.NodeState) (current []core.NodeState) {
	for _, s := range states {
		signer, err := n.identity.Standing(s.Member.Proof)
		if errors.Is(err, trust.ErrRevoked) {
			continue
		}
		if signer.Reassigned {
			m := *s.Member
			m.Role, s.Member = signer.Role, &m
		}
		current = append(current, s)
	}
	return current
}

// shutOut says so if the node is no longer in its grid.
func (n *node) shutOut() error { return shutOut(n.identity) }

func shutOut(identity *trust.Identity) error {
	if err := identity.ShutOut(); err != nil {
		return api.Errorf(api.Refused, "this node is out of its grid: %v. Its jobs' results can still be read. "+
			"Run `grove leave` to forget the grid; to join again, it needs a new invitation", err)
	}
	return nil
}

// obey acts on the grid's orders, for a node that started with that role.
func (n *node) obey(role overlay.Role) {
	for {
		book := n.identity.Book()
		if err := n.shutOut(); err != nil {
			n.stopFor(err)
			return
		}
		if now := n.identity.Role(); now != role {
			n.takeRole(now)
			return
		}
		_ = n.do(n.ctx, n.expel) // fails only if the node is stopping
		select {
		case <-book.Outdated():
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *node) expel() {
	var events []core.Event
	for m := range n.core.Known() {
		if _, err := n.identity.Standing(m.Proof); errors.Is(err, trust.ErrRevoked) {
			events = append(events, core.Expelled{Node: m.ID})
		}
	}
	if len(events) > 0 {
		n.step(events...)
	}
}

// takeRole has Run start the node afresh. No other node would run a volunteer's jobs, so those are cancelled.
func (n *node) takeRole(role overlay.Role) {
	n.Log.Warn("an admin has changed this node's role, so it starts afresh", "role", role)
	if role < overlay.RoleMember {
		if err := n.cancelAll("an admin made this node a volunteer, which cannot submit"); err != nil && n.ctx.Err() == nil {
			n.Log.Error("cannot cancel this node's jobs", "error", err)
		}
	}
	n.stopFor(errNewRole)
}

func (n *node) cancelAll(reason string) error {
	if err := n.ledger.Sync(n.ctx); err != nil {
		return err
	}
	var err error
	for _, s := range n.ledger.Entries() {
		if !s.Done && !s.Copy {
			n.ledger.Explain(s.ID, reason)
			err = errors.Join(err, n.halt(n.ctx, s.ID))
		}
	}
	return err
}

// stopFor stops the node with a fate, unless it is stopping already.
func (n *node) stopFor(fate error) {
	if n.ctx.Err() == nil {
		n.fate.CompareAndSwap(nil, &fate)
	}
	n.stop()
}

// meetFate returns what Run makes of a node that has stopped cleanly. It still holds the home.
func (n *node) meetFate() error {
	switch fate := n.fate.Load(); {
	case fate == nil:
		return nil
	case errors.Is(*fate, errLeaving):
		return n.identity.Forget()
	default:
		return *fate
	}
}
