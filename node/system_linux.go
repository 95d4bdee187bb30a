package node

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/job"
)

// overflowUID is what the kernel reports for every account that is not mapped, so they would be one caller.
const overflowUID = 65534

// peerUser returns the effective user of the process that opened a connection.
func peerUser(conn net.Conn) (job.Caller, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.New("the connection is not on a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(closed, err); err != nil {
		return 0, err
	}
	if peer.Uid == overflowUID {
		return 0, errors.New("it is nobody, or one that the node's user namespace lacks; use another account, or run the node without PrivateUsers")
	}
	return job.Caller(peer.Uid), nil
}
