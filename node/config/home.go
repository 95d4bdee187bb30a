package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// HomeVariable is the environment variable that names the home.
const HomeVariable = "GROVE_HOME"

const (
	socketName = "node.sock"
	// maxSocketPath is the longest socket address that every system takes.
	maxSocketPath = 103
)

// Home is the directory that holds one node's state.
type Home struct {
	Dir string // absolute
	// handle is Dir, held open if its path is too long for a socket's address.
	handle *os.File
	// system, if set, is the socket that stands in for the home's.
	system string
}

// OpenHome returns the home at dir, else at $GROVE_HOME, else at this host's
// usual place. It creates the directory, for its user alone, if it is missing.
func OpenHome(dir string) (Home, error) {
	var err error
	if dir = cmp.Or(dir, os.Getenv(HomeVariable)); dir == "" {
		if dir, err = defaultHome(); err != nil {
			return Home{}, fmt.Errorf("cannot tell where to keep state: %w; name a directory with --home or $%s", err, HomeVariable)
		}
	}
	var h Home
	if h.Dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(h.Dir, 0o700)
	}
	if err == nil && len(h.Socket()) > maxSocketPath {
		if runtime.GOOS != "linux" {
			return Home{}, fmt.Errorf("the path of the home %s is too long for a socket: name a shorter one with --home", h.Dir)
		}
		h.handle, err = os.Open(h.Dir)
	}
	if err != nil {
		return Home{}, fmt.Errorf("cannot use %s as the home: %w; name another directory with --home", dir, err)
	}
	return h, nil
}

// defaultHome includes the host's name because labs share home folders among machines.
func defaultHome() (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	state := os.Getenv("XDG_STATE_HOME")
	switch {
	case filepath.IsAbs(state):
	case runtime.GOOS == "darwin": // where the name changes with the network
		host = ""
		fallthrough
	case runtime.GOOS == "windows":
		state, err = os.UserConfigDir()
	default:
		state, err = os.UserHomeDir()
		state = filepath.Join(state, ".local", "state")
	}
	return filepath.Join(state, "grove", host), err
}

// Socket returns the address of the node's local API. The socket is inside the home, unless
// that uses the system node. The address may hold only in this process, so never pass it on.
func (h Home) Socket() string {
	if h.system != "" {
		return h.system
	}
	if h.handle != nil {
		return fmt.Sprintf("/proc/self/fd/%d/%s", h.handle.Fd(), socketName)
	}
	return filepath.Join(h.Dir, socketName)
}

// Lock returns the file that a running node keeps locked.
func (h Home) Lock() string { return filepath.Join(h.Dir, "node.lock") }

// StartLock returns the file that a command keeps locked while it starts the background node.
func (h Home) StartLock() string { return filepath.Join(h.Dir, "start.lock") }

// StopMark returns the file that `grove down` leaves until a node next starts. It
// tells the commands that were attached not to start one.
func (h Home) StopMark() string { return filepath.Join(h.Dir, "stopped") }

// LogFile returns the file that the background node logs to.
func (h Home) LogFile() string { return filepath.Join(h.Dir, "node.log") }
