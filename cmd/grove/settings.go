package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay/trust"
)

// settingFlags holds the flags that give a node's settings.
type settingFlags struct {
	settings config.Flags
	file     string
}

func (o *settingFlags) addFlags(cmd *cobra.Command) {
	o.settings = config.Flags{}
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
	setting("create", "bool", "let a service create a grid, unless the node is in one")
	flags.Lookup("create").NoOptDefVal = "true"
	setting("log-level", "LEVEL", strings.Join(config.LogLevels, ", ")+" (default info)")
	setting("log-format", "text|json", "json writes one object on each line (default text)")
	setting("metrics", "HOST:PORT", "serve Prometheus metrics at /metrics there, to anyone who reaches it, such as 127.0.0.1:9464")
	flags.Var(textFlag(&o.file, "FILE"), "config", "read settings from a TOML file (default $"+config.FileVariable+")")
}

// read checks the settings, with those of an environment behind them.
func (o settingFlags) read(getenv func(string) string) (config.Node, error) {
	settings, err := config.Load(o.settings, getenv, cmp.Or(o.file, getenv(config.FileVariable)))
	switch {
	case err != nil:
		return settings, exit.Usage(err)
	case settings.Join == "":
		return settings, nil
	case settings.Create:
		return settings, exit.Usagef("--create makes a new grid and --join enters another: give only one")
	}
	if _, err := trust.ParseToken(settings.Join); err != nil {
		return settings, exit.Usagef("cannot join: %w", err)
	}
	return settings, nil
}

// checkSecrecy refuses a token that the system node's user can read from a file, as its tasks can read /etc.
func (o settingFlags) checkSecrecy() error {
	file := cmp.Or(o.file, os.Getenv(config.FileVariable))
	if filed, _ := config.Load(nil, noVariables, file); filed.Join != "" { // read reports a bad file
		return exit.Usagef("%s has a token, which the system node's tasks might read: remove it, and use `sudo grove service install --join TOKEN`", file)
	}
	return nil
}

func noVariables(string) string { return "" }
