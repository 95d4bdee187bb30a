package p2p

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A bulletin is the kernel's word of changes to interfaces and their addresses. It spares
// listing them, which takes a request for each interface. It is -1 if the kernel refused it.
type bulletin int

func openBulletin() bulletin {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return -1
	}
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR
	if unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}) != nil {
		_ = unix.Close(fd)
		return -1
	}
	return bulletin(fd)
}

// quiet reports whether nothing can have changed since the last call.
func (b bulletin) quiet() bool {
	var start [1]byte // a read drops the rest of a message
	for first := true; ; first = false {
		if _, err := unix.Read(int(b), start[:]); err != nil {
			return first && errors.Is(err, unix.EAGAIN) // ENOBUFS says that messages were lost
		}
	}
}

func (b bulletin) close() { _ = unix.Close(int(b)) }
