package p2p

import (
	"context"
	"fmt"
	"slices"

	"github.com/libp2p/zeroconf/v2"

	"github.com/grovegrid/grove/overlay"
)

// With mDNS a node answers to its ID on the local network, with its addresses as text.
// So peers that know each other meet again even if all their addresses have changed.
const (
	mdnsService = "_grove._tcp"
	mdnsDomain  = "local."
	mdnsPort    = 1 // a service must name one, but only the text is read
)

// beacon answers lookUp.
type beacon struct{ server *zeroconf.Server }

func (b *beacon) start(id overlay.ID, addrs []string) (err error) {
	b.stop()
	addrs = slices.DeleteFunc(slices.Clone(addrs[:min(len(addrs), maxDirectAddrs)]), isLoopback)
	if len(addrs) == 0 {
		return nil
	}
	ip, _ := ipOf(addrs[0])
	b.server, err = zeroconf.RegisterProxy(string(id), mdnsService, mdnsDomain, mdnsPort, string(id), []string{ip.String()}, addrs, nil)
	return err
}

func (b *beacon) stop() {
	if b.server != nil {
		b.server.Shutdown()
		b.server = nil
	}
}

// lookUp asks the local network for a node's addresses.
func lookUp(ctx context.Context, id overlay.ID) (addrs []string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	entries, ended := make(chan *zeroconf.ServiceEntry), make(chan error)
	go func() {
		ended <- zeroconf.Lookup(ctx, string(id), mdnsService, mdnsDomain, entries, zeroconf.SelectIPTraffic(zeroconf.IPv4))
	}()
	for {
		select {
		case entry, open := <-entries:
			if !open {
				entries = nil
			} else if len(addrs) == 0 {
				addrs, _ = splitAddrs(entry.Text)
				cancel()
			}
		case err := <-ended:
			if len(addrs) > 0 {
				return addrs, nil
			}
			return nil, fmt.Errorf("no answer: %v", err)
		}
	}
}
