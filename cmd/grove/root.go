package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

func newRootCommand() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:   "grove",
		Short: "Run batch jobs on the machines that you already have",
		Long: `Grove turns the machines that you already have into one batch computer.

Exit codes: 0 success; 1 a task failed or was cancelled; 2 bad usage or input;
3 Grove could not do it; 130 interrupted.`,
		Example: `  grove run -- echo hello ::: a b c    # needs no set-up

  a$ grove up                          # creates a grid
  a$ grove invite                      # prints a token
  b$ grove up --join TOKEN             # a second machine joins`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("grove {{.Version}}\n")
	root.PersistentFlags().Var(textFlag(&g.home, "DIR"), "home", "the directory for the node's state (default $"+config.HomeVariable+", or one for this host)")

	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Jobs", []*cobra.Command{
			newRunCommand(g), newSubmitCommand(g), newJobsCommand(g), newStatusCommand(g), newWhyCommand(g), newWaitCommand(g),
			newLogsCommand(g), newGetCommand(g), newCancelCommand(g), newRetryCommand(g), newRmCommand(g), newHistoryCommand(g), newUICommand(g),
		}},
		{"The grid", []*cobra.Command{
			newUpCommand(g), newInviteCommand(g), newNodesCommand(g), newUsageCommand(g), newRoleCommand(g), newRevokeCommand(g),
			newPauseCommand(g), newResumeCommand(g), newDrainCommand(g), newDownCommand(g), newLeaveCommand(g), newServiceCommand(g),
		}},
		{"Experiments", []*cobra.Command{newDemoCommand(), newTestbedCommand(), newSimCommand(), newFaultsCommand()}},
		{"Other", []*cobra.Command{newDoctorCommand(g), newEvalCommand(), newVersionCommand(), newCompletionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(newHelpCommand())
	root.SetHelpCommandGroupID("Other")
	return root
}

// globals holds the flags that every command takes.
type globals struct {
	home    string
	explain sync.Once // why the system node is not used
}

func (g *globals) openHome() (config.Home, error) {
	home, err := config.OpenHome(g.home)
	if err != nil {
		return home, exit.Usage(err)
	}
	return home, nil
}

// chooseHome is openHome, but leads to the system node where that is the one to use.
func (g *globals) chooseHome() (config.Home, error) {
	home, passedOver, err := config.ChooseHome(g.home)
	if err != nil {
		return home, exit.Usage(err)
	}
	if passedOver != "" {
		g.explain.Do(func() { hint(passedOver) })
	}
	return home, nil
}

// A session is a command's connection to its node. It lasts as long as the process.
type session struct {
	*client.Client
	home config.Home
	// command is how to call grove for this home, in the commands that are suggested.
	command string
}

// connect starts the background node if no node runs.
func (g *globals) connect(ctx context.Context) (session, error) { return g.open(ctx, local.Connect) }

// dial fails if no node runs.
func (g *globals) dial(ctx context.Context) (session, error) { return g.open(ctx, local.Dial) }

func (g *globals) open(ctx context.Context, reach func(context.Context, config.Home) (*client.Client, error)) (s session, err error) {
	if s.home, err = g.chooseHome(); err != nil {
		return s, err
	}
	if s.command = "grove"; g.home != "" {
		s.command += " --home " + show.Words([]string{s.home.Dir})
	}
	if s.Client, err = reach(ctx, s.home); err == nil && !s.home.UsesSystem() && config.SystemWouldServe(g.home) {
		if info, err := s.Info(ctx); err == nil && info.Background {
			g.explain.Do(func() {
				hint("using your own background node, as it is still running: to use the system node, run `grove down`")
			})
		}
	}
	return s, err
}

// jobArgs takes a JOB and at most extra more arguments; any number if extra is negative.
func jobArgs(extra int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 || args[0] == "":
			return errors.New("name a job: its ID, its name, or last")
		case extra >= 0 && len(args) > 1+extra:
			return fmt.Errorf("unexpected argument %q", args[1+extra])
		}
		return nil
	}
}

func noArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q", args[0])
	}
	return nil
}

// eachJob acts on every job that is named, even if some fail. The worst failure gives the exit code.
func eachJob(refs []string, act func(ref string) error) error {
	worst := exit.OK
	for _, ref := range refs {
		err := act(ref)
		code, report := exit.For(err)
		if report {
			printError(err)
		}
		worst = max(worst, code)
	}
	return worst
}
