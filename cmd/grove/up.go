package main

import (
	"cmp"
	"context"
	"math"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/cmd/grove/internal/service"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/sim/testbed"
	"github.com/grovegrid/grove/sim/testbed/shape"
)

type upOptions struct {
	settingFlags
	service, system bool
	group           string
	background      bool
	speed           float64
	links           string
}

func newUpCommand(g *globals) *cobra.Command {
	var o upOptions
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run this machine's node, in the foreground",
		Long: `Run this machine's node until Ctrl-C or grove down. The first run creates a grid,
or joins one with --join; later runs need no token.

Settings come from flags, then the environment (GROVE_SLOTS for --slots, and so
on), then the file named by --config. The node remembers its name, site, cluster
and slots. What it shares and allows lasts only for this run.`,
		Example: `  grove up --site campus --cluster lab
  grove up --join TOKEN --site campus --cluster servers --dedicated
  grove up --label disk=ssd --share /data --allow-net
  grove up --metrics 127.0.0.1:9464 --log-format json
  grove up --config node.toml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUp(cmd.Context(), g, o) },
	}
	flags := cmd.Flags()
	o.addFlags(cmd)
	flags.BoolVar(&o.service, "service", false, "run as a service, which creates a grid only with --create")
	flags.BoolVar(&o.system, "system", false, "run as the machine's system node: a service that serves a group of users, with its home in "+config.SystemHome)
	flags.Var(textFlag(&o.group, "NAME"), "group", "the group that the system node admits, by name or number (default "+config.SystemGroup+")")
	flags.BoolVar(&o.background, local.BackgroundFlag, false, "run as the background node")
	flags.Float64Var(&o.speed, testbed.SpeedFlag, 0, "advertise this speed")
	flags.StringVar(&o.links, testbed.LinksFlag, "", "shape links as a testbed's table says")
	for _, name := range []string{local.BackgroundFlag, testbed.SpeedFlag, testbed.LinksFlag} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

func (o upOptions) load(g *globals) (config.Node, error) {
	if !o.background {
		return o.read(os.Getenv)
	}
	home, err := g.openHome()
	if err != nil {
		return config.Node{}, err
	}
	return config.LoadBackground(home, os.Getenv)
}

// asSystem returns nil unless the node is to be the system node, whose home it then chooses.
func (o upOptions) asSystem(g *globals, settings config.Node) (*config.System, error) {
	switch {
	case !o.system && o.group != "":
		return nil, exit.Usagef("--group says whom a system node admits: add --system, or leave it out")
	case !o.system:
		return nil, nil
	case runtime.GOOS != "linux":
		return nil, exit.Usagef("a system node needs Linux: leave out --system, and let each user run a node")
	}
	for _, share := range settings.SharesRW {
		if err := service.CheckWritable(share); err != nil {
			return nil, exit.Usage(err)
		}
	}
	g.home = cmp.Or(g.home, os.Getenv(config.HomeVariable), config.SystemHome)
	system := config.TheSystem()
	system.Group = cmp.Or(o.group, system.Group)
	return &system, o.checkSecrecy()
}

func runUp(ctx context.Context, g *globals, o upOptions) (err error) {
	settings, err := o.load(g)
	if err != nil {
		return err
	}
	log := openLog(settings)
	defer func() { err = log.close(err) }()
	system, err := o.asSystem(g, settings)
	if err != nil {
		return err
	}
	if !(o.speed >= 0) || math.IsInf(o.speed, 0) {
		return exit.Usagef("--%s: use a number above zero", testbed.SpeedFlag)
	}
	home, err := g.openHome()
	if err != nil {
		return err
	}
	offer, err := settings.Offer(home)
	if err != nil {
		return exit.Usage(err)
	}
	options := node.Options{
		Home: home, Settings: settings, Background: o.background, Service: o.service || o.system, System: system,
		Speed: balancer.Speed(o.speed),
		Log:   log.Logger,
		Ready: func(api.Info) {},
	}
	if o.links != "" {
		links, err := shape.Open(o.links) // stays open for as long as the process
		if err != nil {
			return exit.Usage(err)
		}
		options.Shaper = links.Shape
	}
	if !o.background {
		release, err := local.HoldOff(ctx, home)
		if err != nil {
			return err
		}
		defer release()
		options.Ready = func(info api.Info) {
			if err := home.Keep(settings, offer); err != nil {
				options.Log.Warn("the background node will not have these settings", "error", err)
			}
			release()
			announce(log, info, offer)
		}
	}
	go giveMemoryBack(ctx)
	return node.Run(ctx, options)
}

func announce(log nodeLog, info api.Info, offer config.Offer) {
	switch {
	case info.Created:
		log.notef("Created a grid. To add a machine, run `grove invite` here and `grove up --join TOKEN` there.")
	case info.Joined:
		log.notef("Joined the grid. From now on `grove up` needs no token.")
	}
	slots := show.Count(info.Slots, "slot")
	if info.AutoSlots {
		slots += ", and more while tasks mostly wait"
	}
	if len(offer.GPUs) > 0 {
		slots = show.Count(len(offer.GPUs), "GPU") + " and " + slots
	}
	for _, share := range offer.Shares {
		log.notef("Anyone who can submit to this grid can read everything in %s, hidden files too, except Grove's home.", show.Harmless(share))
	}
	for _, share := range offer.SharesRW {
		log.notef("Anyone who can submit to this grid can read, change and delete everything in %s, except Grove's home.", show.Harmless(share))
	}
	if offer.Net {
		log.notef("Anyone who can submit to this grid can use this machine's network: the Internet, the local network, and services that listen only here.")
	}
	log.notef("Node %s is up: %s in %s, with %s", show.Harmless(info.Name), info.Role,
		show.Harmless(info.Site+"/"+info.Cluster), slots)
}
