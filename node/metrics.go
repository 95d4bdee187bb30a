package node

import (
	"context"
	"net"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/metrics"
)

// serveMetrics comes before the node joins a grid, so that a port which is taken spends no token.
func (n *node) serveMetrics() error {
	if n.Settings.Metrics == "" {
		return nil
	}
	listener, err := net.Listen("tcp", n.Settings.Metrics)
	if err != nil {
		return api.Errorf(api.Failed, "cannot serve metrics: %v; give --metrics a free port on an address of this machine", err)
	}
	n.metricsAddr = listener.Addr().String()
	n.Log.Info("serving metrics", "url", "http://"+n.metricsAddr+"/metrics")
	server := metrics.NewServer(n.snapshot, n.apiLog())
	n.workers.Go(func() { _ = server.Serve(listener) })
	context.AfterFunc(n.ctx, func() { _ = server.Close() })
	return nil
}

// snapshot asks no other node, and reads no job from the ledger.
func (n *node) snapshot(ctx context.Context) (s metrics.Snapshot, err error) {
	if err := n.awaitReady(ctx, startupWait); err != nil {
		return s, err
	}
	err = n.do(ctx, func() {
		state := n.core.State()
		s.Node, s.DiskShort = nodeRows([]core.NodeState{state}, n.self.ID)[0], state.DiskShort
		s.Jobs, s.Queued, s.Running = n.core.Backlog()
		s.Given = n.meter.Totals(time.Since(n.epoch)).Sum()
	})
	if err != nil {
		return s, err
	}
	reach, err := n.reach(nil)
	if err != nil {
		return s, err
	}
	s.Links, s.Failing = reach.Links, n.ledger.Failure() != nil
	s.DiskFree, _, err = n.diskSpace(n.Home.Dir)
	return s, err
}
