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

// leastBoot is a floor under the count of starts, for a node whose ledger was lost, or restored
// from a backup. Peers ignore a count below the one they know, so the floor rises faster than a
// node restarts. It fits the 24 bits that the core gives it for 30 years.
func leastBoot(now time.Time, lost bool) uint32 {
	// A node that knows of its loss must also get past some starts in quick succession.
	const lead, most = 60, 1<<24 - 1<<20
	minutes := int64(now.Sub(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) / time.Minute)
	if minutes < 0 || minutes > most { // the clock is wrong
		minutes = 0
	}
	if lost {
		minutes += lead
	}
	return uint32(minutes)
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
