package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/cmd/grove/internal/service"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay/trust"
)

type serviceOptions struct {
	settingFlags
	user, print bool
}

func newServiceCommand(g *globals) *cobra.Command {
	var o serviceOptions
	install := &cobra.Command{
		Use:   "install",
		Short: "Have systemd run this machine's node, now and after every restart",
		Long: `Have systemd run this machine's node, now and after every restart. For root that
is the system node, which has its own user and serves the group grove. For anyone
else it is their own node.

It takes the settings of grove up. Run again, it replaces them and restarts the node.
A node that is in no grid needs --create or --join.`,
		Example: `  sudo grove service install --create --dedicated
  sudo grove service install --join TOKEN --share /data
  grove service install --join TOKEN --hours "Mon-Fri 19:00-07:00"`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runInstall(cmd.Context(), g, o) },
	}
	o.addFlags(install)
	install.Flags().BoolVar(&o.print, "print", false, "print the files that it would write, and change nothing")
	cmd := &cobra.Command{
		Use:     "service",
		Short:   "Run this machine's node as a systemd service",
		Example: "  sudo grove service install --join TOKEN\n  sudo grove service uninstall",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			return exit.Usagef("say what to do: `grove service install` or `grove service uninstall`")
		},
	}
	cmd.PersistentFlags().BoolVar(&o.user, "user", false, "act on root's own node, not on the system node")
	cmd.AddCommand(install, &cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the service for good, and keep the node's keys and jobs",
		Example: "  sudo grove service uninstall",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runUninstall(cmd.Context(), g, o) },
	})
	return cmd
}

// service returns the service without its settings, and the home by which its node is reached.
func (o serviceOptions) service(g *globals) (s service.Service, home config.Home, err error) {
	if runtime.GOOS != "linux" {
		return s, home, exit.Usagef("`grove service` needs systemd: here, have launchd or the Task Scheduler run `grove up --service`")
	}
	named := cmp.Or(g.home, os.Getenv(config.HomeVariable)) != ""
	if s.System = os.Geteuid() == 0 && !o.user; s.System && named {
		return s, home, exit.Usagef("the system node's home is %s: name no other, or add --user for a node of root's own", config.SystemHome)
	}
	if s.Program, err = os.Executable(); err != nil {
		return s, home, err
	}
	if s.System {
		return s, config.Home{Dir: config.SystemHome}, nil
	}
	home, err = g.openHome()
	s.Home, s.PerHost = home.Dir, !named
	return s, home, err
}

// configure checks the settings as the service will read them, which is without this environment.
func (o serviceOptions) configure(s *service.Service, home config.Home) error {
	settings, err := o.read(noVariables)
	if err != nil {
		return err
	}
	if _, err := settings.Offer(home); err != nil {
		return err
	}
	if settings.Join == "" && !settings.Create && !trust.Enrolled(home.Dir) {
		return node.ErrNoGrid
	}
	if s.Variables, err = o.settings.Variables(); err == nil && o.file != "" {
		s.Variables[config.FileVariable], err = filepath.Abs(o.file)
	}
	if s.SharesRW = settings.SharesRW; err != nil || !s.System {
		return err
	}
	return cmp.Or(o.checkSecrecy(), service.CheckProgram(s.Program))
}

func runInstall(ctx context.Context, g *globals, o serviceOptions) error {
	s, home, err := o.service(g)
	if err != nil {
		return err
	}
	if err := o.configure(&s, home); err != nil {
		return exit.Usage(err)
	}
	files, err := s.Files()
	if err != nil {
		return exit.Usage(err)
	}
	if o.print {
		for _, f := range files {
			if _, err := fmt.Printf("# %s\n%s\n", f.Path, f.Text); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.CheckSystemd(ctx); err != nil {
		return err
	}
	if info, err := askNode(ctx, home); err == nil && !info.Background && !s.Active(ctx) {
		return fmt.Errorf("a node is already running in %s, as process %d: stop it with `grove down` first", home.Dir, info.PID)
	}
	if err := s.Install(ctx, files); err != nil {
		return err
	}
	return awaitService(ctx, s, home)
}

func askNode(ctx context.Context, home config.Home) (api.Info, error) {
	c, err := local.Dial(ctx, home)
	if err != nil {
		return api.Info{}, err
	}
	defer c.Close()
	return c.Info(ctx)
}

// awaitService says how the node's start went.
func awaitService(ctx context.Context, s service.Service, home config.Home) error {
	const patience = 20 * time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(100 * time.Millisecond) {
		info, err := askNode(ctx, home)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && !info.Starting && !info.Background:
			notef("Node %s is up: %s in %s. `%s` shows its log.", show.Harmless(info.Name), info.Role, show.Harmless(info.Site+"/"+info.Cluster), s.Journal())
			if s.System {
				notef("To let a user submit, run `sudo usermod -aG %s USER`; they must then log in again.", config.SystemGroup)
			} else {
				notef("To keep it running while you are logged out, run `loginctl enable-linger`.")
			}
			return nil
		case !s.Active(ctx):
			return fmt.Errorf("the service is installed, but its node has stopped: `%s` says why; then install it again", s.Journal())
		}
	}
	notef("The service is installed, and its node is still starting or waiting for its inviter: see `%s`.", s.Journal())
	return nil
}

func runUninstall(ctx context.Context, g *globals, o serviceOptions) error {
	s, home, err := o.service(g)
	if err != nil {
		return err
	}
	files, err := s.Files()
	if err != nil {
		return exit.Usage(err)
	}
	if _, err := os.Stat(files[0].Path); errors.Is(err, os.ErrNotExist) {
		notef("`grove service install` has left nothing for the node in %s. For the system node, use sudo.", home.Dir)
		return nil
	}
	if err := s.Uninstall(ctx, files); err != nil {
		return err
	}
	notef("The service is stopped, and will not start again. The node's keys and jobs are still in %s.", home.Dir)
	return nil
}
