package pmi

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// The ports of ranks lie below those that Linux gives to outgoing connections.
const (
	firstPort, lastPort = 20000, 29999
	portTries           = 100
)

// reservePort listens on a free port. The task must be able to bind it, so what
// keeps it from other ranks until ctx ends is an abstract socket named after it.
// That name is shared by just the processes that share the port, other nodes included.
func reservePort(ctx context.Context) (listener net.Listener, err error) {
	for range portTries {
		port := strconv.Itoa(firstPort + rand.IntN(lastPort-firstPort+1))
		var lock net.PacketConn
		if lock, err = net.ListenPacket("unixgram", "@grove-port-"+port); err != nil {
			continue
		}
		if listener, err = net.Listen("tcp", ":"+port); err == nil {
			context.AfterFunc(ctx, func() { _ = lock.Close() })
			return listener, nil
		}
		_ = lock.Close()
	}
	return nil, fmt.Errorf("find a free port from %d to %d: %w", firstPort, lastPort, err)
}
