package local

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"runtime"

	"github.com/grovegrid/grove/node/config"
)

// Choose returns the home that a command uses. If none is named and the usual one has no node running,
// the home leads to the system node. If the machine has one that cannot be used, passedOver says why.
func Choose(named string) (home config.Home, passedOver string, err error) {
	home, err = config.OpenHome(named)
	if cmp.Or(named, os.Getenv(config.HomeVariable)) != "" || runtime.GOOS != "linux" {
		return home, "", err
	}
	system := config.TheSystem()
	if _, absent := os.Stat(system.Dir); absent != nil || (err == nil && knock(home.Socket()) == nil) {
		return home, "", err
	}
	switch refusal := knock(system.Socket()); {
	case refusal == nil && err != nil: // an account needs no folder of its own to be a caller
		return config.Home{Dir: system.Dir}.Using(system), "", nil
	case refusal == nil:
		return home.Using(system), "", nil
	case errors.Is(refusal, fs.ErrPermission):
		return home, "using your own node, as the system node does not admit you: ask for `sudo usermod -aG " + system.Group + " $USER`, and log in again", err
	}
	return home, "using your own node, as the system node is not running: see `systemctl status grove`", err
}

func knock(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}
