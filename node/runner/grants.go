package runner

import (
	"errors"
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/runner/cell"
)

// networkFiles say how to find names and whom to trust. They are often links to
// outside the system folders.
var networkFiles = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem"}

// grantsFor returns what the cell of a Start must allow.
func (l *launcher) grantsFor(start *core.Start, own bool) (cell.Grants, error) {
	m, g := start.Job, l.shares.Grants
	g.Net = m.Needs.Net
	if g.Net && !own && !l.cfg.AllowNet {
		return g, errors.New("it needs the network, and this node was not started with --allow-net")
	}
	for _, number := range start.GPUs {
		for _, file := range l.cfg.GPUs[number].Files {
			g.Devices = append(g.Devices, trail(file)...)
		}
	}
	g.Devices = outermost(g.Devices)
	if own {
		return g, nil
	}
	more := l.shares.interpreters(m)
	if g.Net {
		for _, file := range networkFiles {
			more = append(more, trail(file)...)
		}
	}
	g.System = l.shares.unseen(slices.Concat(g.System, more))
	return g, nil
}

func sameGrants(a, b *cell.Grants) bool {
	return a.Net == b.Net && slices.Equal(a.Devices, b.Devices) && slices.Equal(a.System, b.System)
}
