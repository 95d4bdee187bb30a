package config

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"runtime"
)

// ChooseHome returns the home that a command uses. If none is named and the usual one has no node running,
// the home leads to the system node. If the machine has one that cannot be used, passedOver says why.
func ChooseHome(named string) (home Home, passedOver string, err error) {
	home, err = OpenHome(named)
	if !maybeSystem(named) {
		return home, "", err
	}
	system := TheSystem()
	if _, absent := os.Stat(system.Dir); absent != nil || (err == nil && knock(home.Socket()) == nil) {
		return home, "", err
	}
	switch refusal := knock(system.Socket()); {
	case refusal == nil && err != nil: // an account needs no folder of its own to be a caller
		return Home{Dir: system.Dir}.Using(system), "", nil
	case refusal == nil:
		return home.Using(system), "", nil
	case errors.Is(refusal, fs.ErrPermission):
		return home, "using your own node, as the system node does not admit you: ask for `sudo usermod -aG " + system.Group + " $USER`, and log in again", err
	}
	return home, "using your own node, as the system node is not running: see `systemctl status grove`", err
}

func maybeSystem(named string) bool {
	return cmp.Or(named, os.Getenv(HomeVariable)) == "" && runtime.GOOS == "linux"
}

// SystemWouldServe reports whether ChooseHome leads to the system node once the home's own has stopped.
func SystemWouldServe(named string) bool {
	return maybeSystem(named) && knock(TheSystem().Socket()) == nil
}

func knock(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}
