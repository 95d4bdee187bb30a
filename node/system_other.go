//go:build !linux

package node

import (
	"errors"
	"net"

	"github.com/grovegrid/grove/node/job"
)

func peerUser(net.Conn) (job.Caller, error) { return 0, errors.New("a system node needs Linux") }
