package node

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/ledger"
)

const (
	defaultListen = "/ip4/0.0.0.0/tcp/0"
)

// nextProfile returns the profile of this start: the settings that were given,
// and for the rest what the last start had.
func nextProfile(last ledger.Profile, s config.Node) (ledger.Profile, error) {
	p := last
	p.Boot++
	p.Name, p.Site, p.Cluster = cmp.Or(s.Name, p.Name), nextGroup(s.Site, p.Site), nextGroup(s.Cluster, p.Cluster)
	if s.Listen != nil {
		p.Listen = s.Listen
	}
	if s.Announce != nil {
		p.Announce = s.Announce
	}
	if s.Slots != nil {
		p.Slots = int(*s.Slots)
	} else if last.Boot == 0 {
		p.Slots = int(config.AutoSlots)
	}
	if p.Name == "" {
		host, err := os.Hostname()
		if err != nil {
			return p, fmt.Errorf("cannot name the node after its host: %w; give a --name", err)
		}
		host, _, _ = strings.Cut(host, ".")
		p.Name = cmp.Or(host[:min(len(host), config.MaxNameBytes)], "node")
	}
	return p, nil
}

// bootAfterLoss stands in for the count of starts of a member that has lost its
// ledger. Peers ignore a count below the one they know, so this one grows faster
// than a node restarts, and fits the 24 bits that the core gives it for 30 years.
func bootAfterLoss(now time.Time) uint32 {
	minutes := now.Sub(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) / time.Minute
	return uint32(max(minutes, 1))
}

// keepPorts replaces each address that has port 0 with the one that it was bound to.
func keepPorts(asked, bound []string) []string {
	kept := slices.Clone(asked)
	for k, addr := range asked {
		for _, candidate := range bound {
			if anyPort(candidate) == addr && !slices.Contains(kept, candidate) {
				kept[k] = candidate
				break
			}
		}
	}
	return kept
}

// anyPort sets to 0 the port of a multiaddr such as /ip4/HOST/tcp/PORT.
func anyPort(addr string) string {
	const port = 4
	parts := strings.Split(addr, "/")
	if len(parts) > port {
		parts[port] = "0"
	}
	return strings.Join(parts, "/")
}
