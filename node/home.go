package node

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay/trust"
)

// ErrRunning means that the home already has a node.
var ErrRunning = errors.New("a node is already running in this home")

// claimHome takes the home's lock, waiting for a node that is on its way out.
func (n *node) claimHome() (*flock.Flock, error) {
	const patience, poll = 30 * time.Second, 10 * time.Millisecond
	lock := flock.New(n.Home.Lock())
	for start := time.Now(); time.Since(start) < patience; {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("cannot lock the home %s: %w", n.Home.Dir, err)
		}
		if locked {
			return lock, nil
		}
		if err := n.displace(); err != nil && !errors.Is(err, client.ErrNoNode) && !errors.Is(err, client.ErrDisconnected) {
			return nil, err
		}
		select {
		case <-n.ctx.Done():
			return nil, n.ctx.Err()
		case <-time.After(poll):
		}
	}
	return nil, fmt.Errorf("another process holds %s but does not answer: end it, or use another --home", n.Home.Lock())
}

// displace stops the home's node if that is one that gives way to this one.
func (n *node) displace() error {
	other, err := client.Dial(n.Home)
	if err != nil {
		return err
	}
	defer other.Close()
	info, err := other.Info(n.ctx)
	if err != nil {
		return err
	}
	if n.Background || !info.Background {
		return fmt.Errorf("%w (%s, process %d): stop it with `grove down`, or give another --home", ErrRunning, n.Home.Dir, info.PID)
	}
	n.Log.Info("taking over from the background node", "pid", info.PID)
	return other.Down(n.ctx)
}

// listenLocal opens the socket of the local API. The caller holds the home's
// lock, so a socket that is already there is a dead node's.
func listenLocal(home config.Home) (net.Listener, error) {
	if err := makePrivate(home.Dir); err != nil {
		return nil, err
	}
	if err := os.Remove(home.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", home.Socket())
	if err != nil {
		return nil, fmt.Errorf("cannot open the node's socket in %s: %w", home.Dir, err)
	}
	if err := os.Chmod(home.Socket(), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// makePrivate closes a home that existed before to other users. That also
// guards the socket between its creation and its chmod.
func makePrivate(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSticky != 0 {
		return api.Errorf(api.Invalid, "the home %s is a directory that users share: name a folder inside it with --home", dir)
	}
	if info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	if err := os.Chmod(dir, info.Mode()&^0o077); err != nil {
		return fmt.Errorf("cannot make the home private: %w; name a directory of your own with --home", err)
	}
	return nil
}

func ignoreClosed(err error) error {
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// CheckHome says why a node could not start from what is stored in a home where none runs. It changes nothing.
func CheckHome(home config.Home) error {
	if err := ledger.Check(filepath.Join(home.Dir, "ledger.db")); err != nil || !trust.Joined(home.Dir) {
		return err
	}
	identity, err := trust.Open(home.Dir)
	if err != nil {
		return err
	}
	return shutOut(identity)
}
