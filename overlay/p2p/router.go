package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	igd "github.com/huin/goupnp/dcps/internetgateway2"
	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-netroute"
)

// router forwards one of its ports to one of this machine's. libp2p has such a
// thing, but on Linux it never finds a NAT-PMP router, and it never gives a port back to one.
type router interface {
	// forward makes or renews the mapping.
	forward(ctx context.Context) (outside netip.AddrPort, err error)
	// release ends it. If that fails, it lapses by itself.
	release(ctx context.Context)
}

// findRouter asks the default gateway for NAT-PMP, and then the local network for UPnP.
func findRouter(ctx context.Context, port uint16) (router, error) {
	routes, err := netroute.New()
	if err != nil {
		return nil, err
	}
	_, gateway, inside, err := routes.Route(net.IPv4(192, 0, 2, 1)) // any far address; nothing is sent to it
	if err != nil || gateway == nil {
		return nil, errors.Join(errors.New("there is no default gateway"), err)
	}
	pmp := natpmp.NewClientWithTimeout(gateway, flushTimeout)
	if _, err := pmp.GetExternalAddress(); err == nil {
		return &pmpRouter{client: pmp, port: port, outer: port}, nil
	}
	for _, search := range []func() igdService{
		func() igdService { return firstService(igd.NewWANIPConnection1ClientsCtx(ctx)) },
		func() igdService { return firstService(igd.NewWANIPConnection2ClientsCtx(ctx)) },
		func() igdService { return firstService(igd.NewWANPPPConnection1ClientsCtx(ctx)) },
	} {
		if service := search(); service != nil {
			return &upnpRouter{service: service, inside: inside.String(), port: port}, nil
		}
	}
	return nil, fmt.Errorf("%v answers neither", gateway)
}

type pmpRouter struct {
	client      *natpmp.Client // it has its own time limit
	port, outer uint16
}

func (r *pmpRouter) forward(context.Context) (outside netip.AddrPort, err error) {
	addr, err := r.client.GetExternalAddress()
	if err != nil {
		return outside, err
	}
	mapping, err := r.client.AddPortMappingWithDuration("tcp", int(r.port), int(r.outer), mappingLife)
	if err != nil {
		return outside, err
	}
	r.outer = mapping.MappedExternalPort
	return netip.AddrPortFrom(netip.AddrFrom4(addr.ExternalIPAddress), r.outer), nil
}

func (r *pmpRouter) release(context.Context) {
	_, _ = r.client.AddPortMapping("tcp", int(r.port), 0, 0)
}

// igdService is what UPnP's three kinds of connection have in common.
type igdService interface {
	GetExternalIPAddressCtx(ctx context.Context) (string, error)
	AddPortMappingCtx(ctx context.Context, remoteHost string, outer uint16, protocol string, port uint16, inside string, enabled bool, description string, seconds uint32) error
	DeletePortMappingCtx(ctx context.Context, remoteHost string, outer uint16, protocol string) error
}

func firstService[S igdService](found []S, _ []error, _ error) igdService {
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

type upnpRouter struct {
	service     igdService
	inside      string
	port, outer uint16 // outer is zero until there is a mapping
}

func (r *upnpRouter) forward(ctx context.Context) (outside netip.AddrPort, err error) {
	text, err := r.service.GetExternalIPAddressCtx(ctx)
	if err != nil {
		return outside, err
	}
	ip, err := netip.ParseAddr(text)
	if err != nil {
		return outside, err
	}
	// UPnP refuses a port that another machine has, where NAT-PMP picks a free one.
	const firstDynamic = 3 << 14
	for _, outer := range []uint16{cmp.Or(r.outer, r.port), firstDynamic + rand.N[uint16](1<<14)} {
		if err = r.service.AddPortMappingCtx(ctx, "", outer, "TCP", r.port, r.inside, true, "Grove", uint32(mappingLife/time.Second)); err == nil {
			r.outer = outer
			return netip.AddrPortFrom(ip.WithZone(""), outer), nil
		}
	}
	return outside, err
}

func (r *upnpRouter) release(ctx context.Context) {
	if r.outer != 0 {
		_ = r.service.DeletePortMappingCtx(ctx, "", r.outer, "TCP")
	}
}
