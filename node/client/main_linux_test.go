package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"testing"

	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
)

// TestMain gives the examples a real node at $GROVE_HOME.
func TestMain(m *testing.M) {
	if err := withNode(m); err != nil {
		log.Fatal(err)
	}
}

func withNode(m *testing.M) error {
	dir, err := os.MkdirTemp("", "grove")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	home, err := config.OpenHome(dir)
	if err = errors.Join(err, os.Setenv(config.HomeVariable, dir)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	return node.Run(ctx, node.Options{
		Home: home, Settings: config.Node{Dedicated: true, Listen: []string{"/ip4/127.0.0.1/tcp/0"}},
		Ready: func(api.Info) {
			go func() {
				m.Run()
				stop()
			}()
		},
	})
}
