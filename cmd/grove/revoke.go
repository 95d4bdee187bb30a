package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/overlay"
)

const orderHelp = `NODE is a name from grove nodes, an ID, or the first 6 or more letters of an ID.
Only an admin's node can do this, and not to itself. The whole grid acts on it
within moments, and a node that is away does when it is back.`

func newRevokeCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NODE",
		Short: "Shut a node out of the grid for good",
		Long: `Shut a node out of the grid for good. It stops, its tasks run elsewhere, and the
token that it joined with admits nobody more. Its earlier results stay.

` + orderHelp,
		Example: "  grove revoke lost-laptop",
		Args:    operands(1, "name a node: `grove nodes` lists them"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runOrder(cmd.Context(), g, api.Change{Node: args[0]})
		},
	}
}

func newRoleCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "role NODE ROLE",
		Short: "Make a node a volunteer, a member or an admin",
		Long: `Make a node a volunteer, a member or an admin. The node starts afresh by itself,
and the tasks that it was running run again. If it becomes a volunteer, its own
unfinished jobs are cancelled.

` + orderHelp,
		Example: "  grove role lab-7 member",
		Args:    operands(2, "name a node and a role: volunteer, member or admin"),
		RunE: func(cmd *cobra.Command, args []string) error {
			role, err := overlay.ParseRole(args[1])
			if err != nil {
				return exit.Usage(err)
			}
			return runOrder(cmd.Context(), g, api.Change{Node: args[0], Role: role})
		},
	}
}

func operands(count int, missing string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < count || args[0] == "" {
			return errors.New(missing)
		}
		return noArgs(cmd, args[count:])
	}
}

func runOrder(ctx context.Context, g *globals, order api.Change) error {
	s, err := g.dial(ctx)
	if err != nil {
		return err
	}
	done, err := s.Order(ctx, order)
	if err != nil {
		return err
	}
	name := show.Harmless(cmp.Or(done.Name, string(done.ID)))
	if order.Role == 0 {
		notef("Revoked %s. The token that it joined with admits nobody more.", name)
	} else {
		notef("The role of %s is now %s: it %s.", name, order.Role, rolePowers[order.Role])
	}
	if done.Was == overlay.RoleAdmin.String() && order.Role != overlay.RoleAdmin {
		notef("Of the nodes that it invited, those that `%s nodes` lists stay: look them over. Any others need a new invitation.", s.command)
	}
	switch {
	case done.Name == "":
		notef("The grid has no record of that node now, so check the ID. The order holds if it turns up.")
	case !done.Up:
		notef("It is down, and finds out when it is back.")
	}
	if done.Alone && !done.Up {
		notef("No other node is up. They hear of it from this one, so keep it running.")
	}
	return nil
}
