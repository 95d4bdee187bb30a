// Package local reaches the node of a home: it starts the background node if none
// runs, and finds the node again after a restart. It may import node/client and
// node/config.
package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

const (
	pollEvery    = 2 * time.Millisecond
	startTimeout = time.Minute
)

// Dial connects to a node that is already running.
func Dial(ctx context.Context, home config.Home) (*client.Client, error) {
	c, err := exit.Interruptible(ctx, func() (*client.Client, error) { return client.Dial(home) })
	if errors.Is(err, client.ErrNoNode) && home.UsesSystem() {
		return nil, fmt.Errorf("%w at %s: start it with `sudo systemctl start grove`", err, home.Socket())
	} else if errors.Is(err, client.ErrNoNode) {
		return nil, fmt.Errorf("%w in %s: start one with `grove up`", err, home.Dir)
	}
	return c, err
}

// Connect connects to the home's node, first starting the background node if none
// runs. Of several commands that try at once, the one with the start lock starts it.
func Connect(ctx context.Context, home config.Home) (*client.Client, error) {
	turn := flock.New(home.StartLock())
	defer func() { _ = turn.Close() }()
	var started <-chan error
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		c, err := Dial(ctx, home)
		if !errors.Is(err, client.ErrNoNode) || home.UsesSystem() {
			return c, err
		}
		if started == nil {
			if started, err = startIfFree(home, turn); err != nil {
				return nil, fmt.Errorf("cannot start the background node: %w", err)
			}
		}
		select {
		case err := <-started:
			if err != nil {
				return nil, err
			}
			started = nil // it gave way to another node
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
	return nil, fmt.Errorf("the node in %s is still starting or stopping after %v: see its output, or %s", home.Dir, startTimeout, home.LogFile())
}

// startIfFree starts nothing while another command has the turn, or while a node
// that is starting or stopping holds the home.
func startIfFree(home config.Home, turn *flock.Flock) (<-chan error, error) {
	if mine, err := turn.TryLock(); !mine {
		return nil, err
	}
	probe := flock.New(home.Lock())
	if free, err := probe.TryLock(); !free {
		return nil, err
	}
	if err := probe.Close(); err != nil {
		return nil, err
	}
	return startBackground(home)
}

// HoldOff keeps commands from starting a background node until release is called,
// so that none takes the home from a node that is starting in the foreground.
func HoldOff(ctx context.Context, home config.Home) (release func(), err error) {
	// Whoever keeps the turn for longer is another foreground node, which node.Run reports.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	turn := flock.New(home.StartLock())
	if _, err := turn.TryLockContext(ctx, pollEvery); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	return func() { _ = turn.Close() }, nil
}

// Await connects to the home's node whenever one next runs.
func Await(ctx context.Context, home config.Home) (*client.Client, error) {
	for {
		c, err := Dial(ctx, home)
		if !errors.Is(err, client.ErrNoNode) {
			return c, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
