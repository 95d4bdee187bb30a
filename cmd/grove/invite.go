package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

var rolePowers = map[overlay.Role]string{
	overlay.RoleVolunteer: "may run the tasks of jobs submitted with --volunteers, and nothing else",
	overlay.RoleMember:    "may submit jobs, and may see and run any job's tasks",
	overlay.RoleAdmin:     "may submit jobs, may see and run any job's tasks, and may invite, revoke and change roles",
}

func newInviteCommand(g *globals) *cobra.Command {
	terms := api.Terms{Role: overlay.RoleMember, Uses: 1, Expires: trust.DefaultExpiry}
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a token that lets another machine join the grid",
		Long: `Print a token that lets another machine join the grid with grove up --join.
Only an admin's node can invite, and it must be running when the token is used.`,
		Example: `  grove invite
  grove invite --role volunteer --uses 30 --expires 7d`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runInvite(cmd.Context(), g, terms) },
	}
	role := flagValue{operand: "ROLE", initial: terms.Role.String(), set: func(text string) (err error) {
		terms.Role, err = overlay.ParseRole(text)
		return err
	}}
	flags := cmd.Flags()
	flags.Var(role, "role", "volunteer, member or admin")
	flags.Var(countFlag(&terms.Uses, 1, trust.MaxUses), "uses", "how many nodes the token admits")
	flags.Var(durationFlag(&terms.Expires), "expires", "how long the token lasts (default 24h)")
	flags.Var(textFlag(&terms.User, "NAME"), "user", "the user whose fair share the nodes draw on (default: each node its own)")
	return cmd
}

func runInvite(ctx context.Context, g *globals, terms api.Terms) error {
	if err := config.CheckName(terms.User); err != nil {
		return exit.Usagef("--user: %w", err)
	}
	s, err := g.dial(ctx)
	if err != nil {
		return err
	}
	token, err := s.Invite(ctx, terms)
	if err != nil {
		return err
	}
	if _, err := fmt.Println(token); err != nil {
		return err
	}
	notef("This token admits %s as %s until %s.\nSuch a node %s.\nKeep the token secret. On the other machine: grove up --join TOKEN",
		show.Count(terms.Uses, "node"), terms.Role, time.Now().Add(terms.Expires).Format("2006-01-02 15:04 MST"), rolePowers[terms.Role])
	if terms.Uses > 1 {
		notef("The nodes of one token count as one voice for --verify: give each person a token of their own.")
	}
	return nil
}
