// Package config finds a node's home and reads its settings from flags, the
// environment and a TOML file. It may import node/core, node/job and node/sensor.
package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/multiformats/go-multiaddr"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
)

// Node holds checked settings. An empty or nil field was not set, so the node
// uses what it remembers from its last run, or else its default.
type Node struct {
	Name, Site, Cluster string
	Listen              []string // multiaddrs
	Announce            []string // multiaddrs; empty, but not nil, for none
	MDNS, PortMap       bool
	Slots               *Slots
	Dedicated           bool
	Join                string // an invitation's token
	Create              bool   // a service may create a grid
	LogLevel            string // one of LogLevels
	LogJSON             bool
	Metrics             string        // the HOST:PORT that serves them
	Learners            core.Learners // only a file sets these

	Hours     Hours
	OnBattery bool // guests may run on battery

	// Offer checks these against the machine.
	Labels              []string // K=V
	Shares, SharesRW    []string // absolute
	AllowNet            bool
	Memory, Cache, Disk *balancer.Bytes
	GPUs                []GPU // empty, but not nil, for none
}

// Slots is how many tasks a node runs at once, or AutoSlots.
type Slots int

// AutoSlots leaves the number to the node.
const AutoSlots Slots = -1

// The limits of the settings.
const (
	MaxSlots     = 4096
	MaxNameBytes = 63
)

// Count returns the number of slots; for AutoSlots, the one for each core that it starts from.
func (s Slots) Count() int {
	if s == AutoSlots {
		return runtime.NumCPU()
	}
	return int(s)
}

// LogLevels lists the values of Node.LogLevel.
var LogLevels = []string{"trace", "debug", "info", "warn", "error", "off"}

// Key names a setting as a flag and a file do.
type Key string

// Variable returns the environment variable that holds the setting.
func (k Key) Variable() string {
	return "GROVE_" + strings.ToUpper(strings.ReplaceAll(string(k), "-", "_"))
}

// Keys lists the settings.
var Keys = []Key{"name", "site", "cluster", "listen", "announce", "mdns", "port-map", "slots", "dedicated", "join", "create", "log-level",
	"log-format", "metrics", "label", "share", "share-rw", "allow-net", "memory", "gpu", "cache", "disk", "hours", "on-battery"}

func (k Key) paths() bool { return k == "share" || k == "share-rw" }

func (k Key) list() bool {
	return k.paths() || k == "listen" || k == "announce" || k == "label" || k == "gpu"
}

// learnersTable is the one table of a file, and learnerKeys are its settings.
const learnersTable = "learners"

var learnerKeys = []Key{"learners.delay", "learners.idleness", "learners.runtime", "learners.admission", "learners.placement", "learners.stay"}

// Flags holds the text of the flags that were given. Commas separate the items of a list, unless they are paths.
type Flags map[Key]string

// nextItem separates the items of any list, as no item can hold it.
const nextItem = "\x00"

// Add records a flag. If it is repeated a list grows, and any other setting is replaced.
func (f Flags) Add(key Key, text string) {
	if earlier, ok := f[key]; ok && key.list() {
		text = earlier + nextItem + text
	}
	f[key] = text
}

// Variables returns the environment that gives the same settings, in whatever directory it is read.
func (f Flags) Variables() (map[string]string, error) {
	variables := map[string]string{}
	for key, text := range f {
		items, separator := strings.Split(text, nextItem), ","
		if key.paths() {
			separator = string(filepath.ListSeparator)
			for k, item := range items {
				var err error
				if items[k], err = filepath.Abs(strings.TrimSpace(item)); err != nil {
					return nil, err
				}
				if strings.Contains(items[k], separator) {
					return nil, fmt.Errorf("--%s: a variable cannot hold the %q in %s: name that path in a --config file", key, separator, items[k])
				}
			}
		}
		variables[key.Variable()] = strings.Join(items, separator)
	}
	return variables, nil
}

// Load takes each setting from flags, else the environment, else the TOML file at
// path, if that is not empty. An error says where the bad setting came from.
func Load(flags Flags, getenv func(string) string, path string) (Node, error) {
	var n Node
	if path != "" {
		if err := n.readFile(path); err != nil {
			return Node{}, err
		}
	}
	if err := n.apply(Keys, flags, getenv); err != nil {
		return Node{}, err
	}
	return n, nil
}

func (n *Node) apply(keys []Key, flags Flags, getenv func(string) string) error {
	for _, key := range keys {
		source := "--" + string(key)
		text, given := flags[key]
		if !given {
			source = "$" + key.Variable()
			if text = getenv(key.Variable()); text == "" {
				continue
			}
			if key.paths() {
				text = strings.Join(filepath.SplitList(text), nextItem)
			}
		}
		if err := n.set(key, text, ""); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return nil
}

// set takes relative paths to start from dir.
func (n *Node) set(key Key, text, dir string) (err error) {
	text = strings.TrimSpace(text)
	if key.list() && !key.paths() {
		text = strings.ReplaceAll(text, ",", nextItem)
	}
	items := strings.Split(text, nextItem)
	for k := range items {
		if items[k] = strings.TrimSpace(items[k]); items[k] == "" {
			return errors.New("the value is empty: give one, or leave the setting out")
		}
	}
	switch key {
	case "name":
		n.Name, err = text, CheckName(text)
	case "site":
		n.Site, err = text, CheckName(text)
	case "cluster":
		n.Cluster, err = text, CheckName(text)
	case "listen":
		n.Listen, err = parseListen(items)
	case "announce":
		n.Announce, err = parseAnnounce(items)
	case "mdns":
		n.MDNS, err = parseBool(text)
	case "port-map":
		n.PortMap, err = parseBool(text)
	case "slots":
		n.Slots, err = parseSlots(text)
	case "dedicated":
		n.Dedicated, err = parseBool(text)
	case "label":
		n.Labels, err = parseLabels(items)
	case "share":
		n.Shares, err = parseShares(items, dir)
	case "share-rw":
		n.SharesRW, err = parseShares(items, dir)
	case "allow-net":
		n.AllowNet, err = parseBool(text)
	case "memory":
		n.Memory, err = parseAutoSize(text)
	case "cache":
		n.Cache, err = parseAutoSize(text)
	case "disk":
		n.Disk, err = parseAutoSize(text)
	case "hours":
		n.Hours, err = ParseHours(text)
	case "on-battery":
		n.OnBattery, err = parseBool(text)
	case "gpu":
		n.GPUs, err = parseGPUs(items)
	case "join":
		n.Join = text
	case "create":
		n.Create, err = parseBool(text)
	case "log-level":
		if n.LogLevel = strings.ToLower(text); !slices.Contains(LogLevels, n.LogLevel) {
			err = fmt.Errorf("%q is not a log level: use one of %s", text, strings.Join(LogLevels, ", "))
		}
	case "log-format":
		if n.LogJSON = strings.EqualFold(text, "json"); !n.LogJSON && !strings.EqualFold(text, "text") {
			err = fmt.Errorf("%q is not a format for the log: use text or json", text)
		}
	case "metrics":
		n.Metrics, err = parseMetrics(text)
	case "learners.delay":
		n.Learners.Delay = text
	case "learners.idleness":
		n.Learners.Idleness = text
	case "learners.runtime":
		n.Learners.Runtime = text
	case "learners.admission":
		n.Learners.Admission = text
	case "learners.placement":
		n.Learners.Placement = text
	case "learners.stay":
		n.Learners.Stay = text
	}
	if slices.Contains(learnerKeys, key) {
		return n.Learners.Check()
	}
	return err
}

// CheckName reports why name cannot be that of a node, cluster, site or user.
func CheckName(name string) error {
	switch {
	case len(name) > MaxNameBytes:
		return fmt.Errorf("the name has %d bytes: the limit is %d", len(name), MaxNameBytes)
	case strings.Contains(name, "/"):
		return fmt.Errorf("the name %q holds a slash, which separates sites from clusters: leave it out", name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %q is not printable UTF-8 text", name)
	}
	return nil
}

// parseMetrics never guesses the host, as it decides who can read the metrics.
func parseMetrics(text string) (string, error) {
	if strings.EqualFold(text, "none") {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
		return "", fmt.Errorf("%q is not HOST:PORT: use 127.0.0.1:9464 for this machine alone, 0.0.0.0:9464 for anyone who reaches it, or none", text)
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	b, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return b, nil
}

// parseAutoSize returns nil for auto.
func parseAutoSize(text string) (*balancer.Bytes, error) {
	if strings.EqualFold(text, "auto") {
		return nil, nil
	}
	size, err := ParseSize(text)
	return &size, err
}

func parseSlots(text string) (*Slots, error) {
	if strings.EqualFold(text, "auto") {
		return new(AutoSlots), nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > MaxSlots {
		return nil, fmt.Errorf("%q is not a number of slots: use auto, or a whole number from 0 to %d", text, MaxSlots)
	}
	return new(Slots(n)), nil
}

func parseListen(items []string) ([]string, error) {
	const example = "/ip4/0.0.0.0/tcp/7420"
	var addrs []string
	for _, item := range items {
		addr, err := multiaddr.NewMultiaddr(item)
		if err != nil {
			return nil, fmt.Errorf("%w; write a multiaddr, such as %s", err, example)
		}
		if len(addr) < 2 || addr[0].Code() != multiaddr.P_IP4 && addr[0].Code() != multiaddr.P_IP6 {
			return nil, fmt.Errorf("%q needs an IP address and a port, as in %s", item, example)
		}
		addrs = append(addrs, addr.String())
	}
	return addrs, nil
}
