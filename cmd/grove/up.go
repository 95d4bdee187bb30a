package main

import (
	"cmp"
	"context"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/logqueue"
	"github.com/grovegrid/grove/overlay/trust"
	"github.com/grovegrid/grove/sim/testbed"
	"github.com/grovegrid/grove/sim/testbed/shape"
)

type upOptions struct {
	settings   config.Flags
	file       string
	background bool
	speed      float64
	links      string
}

func newUpCommand(g *globals) *cobra.Command {
	o := upOptions{settings: config.Flags{}}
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
  grove up --config node.toml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUp(cmd.Context(), g, o) },
	}
	flags := cmd.Flags()
	setting := func(key config.Key, operand, usage string) {
		flags.Var(flagValue{operand: operand, set: func(text string) error {
			o.settings.Add(key, text)
			return nil
		}}, string(key), usage)
	}
	setting("name", "NAME", "the node's name (default: the host's)")
	setting("site", "NAME", "the site that the node's cluster belongs to (default auto: by measured delay)")
	setting("cluster", "NAME", "the cluster that the node belongs to (default auto: by measured delay)")
	setting("listen", "MULTIADDR", "where to listen, such as /ip4/0.0.0.0/tcp/7420; port 0 picks one and keeps it; may be repeated")
	setting("announce", "HOST:PORT", "an address that leads here, such as a forwarded port; remembered, until --announce none; may be repeated")
	setting("mdns", "bool", "find peers whose addresses have changed on the local network, with multicast DNS")
	setting("port-map", "bool", "ask the router to forward a port, with UPnP or NAT-PMP")
	flags.Lookup("mdns").NoOptDefVal, flags.Lookup("port-map").NoOptDefVal = "true", "true"
	setting("slots", "N|auto", "how many tasks run at once; 0 only submits (default auto: one for each core, and more while tasks mostly wait)")
	setting("dedicated", "bool", "the machine has no owner to yield to")
	setting("label", "K=V", "a label that jobs can --require; may be repeated")
	setting("share", "PATH", "let everyone's tasks read this folder or file; may be repeated")
	setting("share-rw", "PATH", "let everyone's tasks read, change and delete in this folder; may be repeated")
	setting("allow-net", "bool", "let the tasks of jobs with --net use this machine's network")
	setting("memory", "SIZE", "the memory that jobs may set aside, such as 48G (default: nine tenths of what there is)")
	setting("gpu", "NAME=FILE[:FILE]", "offer a GPU with these device files, or none; may be repeated (default auto: find them)")
	setting("cache", "SIZE", "the disk space for other nodes' input files (default "+humanize.IBytes(uint64(config.DefaultCache))+")")
	setting("disk", "SIZE", "the disk space for all that other nodes' tasks keep here, the cache included")
	setting("hours", "HOURS", `when other nodes' tasks may run, in local time, such as "Mon-Fri 19:00-07:00, Sat, Sun" (default always)`)
	setting("on-battery", "bool", "run other nodes' tasks on battery too")
	flags.Lookup("on-battery").NoOptDefVal = "true"
	flags.Lookup("dedicated").NoOptDefVal, flags.Lookup("allow-net").NoOptDefVal = "true", "true"
	setting("join", "TOKEN", "join the grid with a token from grove invite")
	setting("log-level", "LEVEL", strings.Join(config.LogLevels, ", ")+" (default info)")
	flags.Var(textFlag(&o.file, "FILE"), "config", "read settings from a TOML file")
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
		settings, err := config.Load(o.settings, os.Getenv, o.file)
		if err != nil {
			return settings, exit.Usage(err)
		}
		return settings, nil
	}
	home, err := g.openHome()
	if err != nil {
		return config.Node{}, err
	}
	return config.LoadBackground(home, os.Getenv)
}

func runUp(ctx context.Context, g *globals, o upOptions) error {
	settings, err := o.load(g)
	if err != nil {
		return err
	}
	if settings.Join != "" {
		if _, err := trust.ParseToken(settings.Join); err != nil {
			return exit.Usagef("cannot join: %w", err)
		}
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
	log := logqueue.New(os.Stderr)
	defer log.Close()
	options := node.Options{
		Home: home, Settings: settings, Background: o.background, Speed: balancer.Speed(o.speed),
		Log:   hclog.New(&hclog.LoggerOptions{Output: log, Level: hclog.LevelFromString(cmp.Or(settings.LogLevel, "info"))}),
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
			announce(info, offer)
		}
	}
	return node.Run(ctx, options)
}

func announce(info api.Info, offer config.Offer) {
	switch {
	case info.Created:
		notef("Created a grid. To add a machine, run `grove invite` here and `grove up --join TOKEN` there.")
	case info.Joined:
		notef("Joined the grid. From now on `grove up` needs no token.")
	}
	slots := show.Count(info.Slots, "slot")
	if info.AutoSlots {
		slots += ", and more while tasks mostly wait"
	}
	if len(offer.GPUs) > 0 {
		slots = show.Count(len(offer.GPUs), "GPU") + " and " + slots
	}
	for _, share := range offer.Shares {
		notef("Anyone who can submit to this grid can read everything in %s, hidden files too, except Grove's home.", show.Harmless(share))
	}
	for _, share := range offer.SharesRW {
		notef("Anyone who can submit to this grid can read, change and delete everything in %s, except Grove's home.", show.Harmless(share))
	}
	if offer.Net {
		notef("Anyone who can submit to this grid can use this machine's network: the Internet, the local network, and services that listen only here.")
	}
	notef("Node %s is up: %s in %s, with %s", show.Harmless(info.Name), info.Role,
		show.Harmless(info.Site+"/"+info.Cluster), slots)
}
