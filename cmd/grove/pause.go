package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
)

func newPauseCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "pause [DURATION]",
		Short: "Suspend other nodes' tasks on this machine",
		Long: `Suspend other nodes' tasks at once, and take no more, for DURATION or until grove
resume. After a minute they move to other nodes, at no cost in retries. Your own jobs
go on. The pause lasts through a restart.`,
		Example: "  grove pause\n  grove pause 2h",
		Args:    func(cmd *cobra.Command, args []string) error { return noArgs(cmd, args[min(len(args), 1):]) },
		RunE: func(cmd *cobra.Command, args []string) error {
			w := config.Wish{Mode: core.ModePaused}
			if len(args) > 0 {
				d, err := parseDuration(args[0])
				if err != nil {
					return exit.Usagef("cannot pause for %q: %w", args[0], err)
				}
				w.Until = time.Now().Add(d)
			}
			return runWish(cmd.Context(), g, w, false)
		},
	}
}

func newResumeCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "End a pause or a drain",
		Long:    "End a pause or a drain. The node's --hours, and its rule for the battery, still hold.",
		Example: "  grove resume",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runWish(cmd.Context(), g, config.Wish{}, false) },
	}
}

func newDrainCommand(g *globals) *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "drain",
		Short: "Let other nodes' tasks finish here, and take no more",
		Long: `Let the tasks that this machine runs for other nodes finish, and take no more until
grove resume. Those that have not started go elsewhere. Your own jobs go on. The drain
lasts through a restart.`,
		Example: "  grove drain --wait && grove down",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runWish(cmd.Context(), g, config.Wish{Mode: core.ModeDraining}, wait)
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "return only when the last of them has ended")
	return cmd
}

var wishWords = [...]string{core.ModeOpen: "take other nodes' tasks", core.ModeDraining: "be draining", core.ModePaused: "be paused"}

func runWish(ctx context.Context, g *globals, w config.Wish, wait bool) error {
	s, err := g.dial(ctx)
	if errors.Is(err, client.ErrNoNode) {
		if err := s.home.KeepWish(w); err != nil {
			return fmt.Errorf("cannot leave word for the node: %w", err)
		}
		notef("No node is running in %s. When one starts, it will %s.", s.home.Dir, wishWords[w.Mode])
		return nil
	} else if err != nil {
		return err
	}
	welcome, err := s.Wish(ctx, w)
	if err != nil {
		return err
	}
	if welcome.State == api.NodeUp {
		notef("The node takes other nodes' tasks.")
	} else {
		notef("The node is %s: %s.", welcome.State, show.Harmless(welcome.Reason))
	}
	if !wait {
		return nil
	}
	for welcome.Guests {
		time.Sleep(100 * time.Millisecond)
		if welcome, err = s.Welcome(ctx); err != nil {
			return err
		}
		if welcome.State == api.NodeUp {
			return errors.New("the node was resumed before it had drained: run `grove drain --wait` again")
		}
	}
	notef("No task of another node is left here.")
	return nil
}
