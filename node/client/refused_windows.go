package client

import "golang.org/x/sys/windows"

// errRefused is what Winsock says of a socket that is dead or missing. It is not syscall.ECONNREFUSED.
const errRefused = windows.WSAECONNREFUSED
