package config

import (
	"cmp"
	"os"
	"path/filepath"
)

const (
	// SystemHome is the system node's home, unless one is named.
	SystemHome = "/var/lib/grove"
	// SystemGroup is the group that it admits, unless another is named.
	SystemGroup = "grove"
	// SystemDirVariable is the environment variable that moves the folder of its socket.
	SystemDirVariable = "GROVE_SYSTEM_DIR"
)

// System is how the accounts of a machine reach its system node.
type System struct {
	Dir   string // holds the socket
	Group string // a name or a number
}

// TheSystem returns the usual System.
func TheSystem() System {
	return System{Dir: cmp.Or(os.Getenv(SystemDirVariable), "/run/grove"), Group: SystemGroup}
}

// Socket returns the address at which the system node serves its group.
func (s System) Socket() string { return filepath.Join(s.Dir, socketName) }

// Using returns the home with the system node in place of its own.
func (h Home) Using(s System) Home {
	h.system = s.Socket()
	return h
}

// UsesSystem reports whether Socket leads to the system node.
func (h Home) UsesSystem() bool { return h.system != "" }
