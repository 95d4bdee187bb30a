package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay"
)

// OpenBulk opens a stream to the peer's Handler.Bulk, which hears of it with the
// first Read or Write. If there is no link, it dials as Send does.
// ctx governs only the opening; the stream ends when closed or with the link.
func (n *Network) OpenBulk(ctx context.Context, to overlay.Contact) (io.ReadWriteCloser, error) {
	s, err := n.openBulk(ctx, to)
	if err != nil {
		return nil, fmt.Errorf("open a stream to node %s: %w", to.ID, err)
	}
	return s, nil
}

func (n *Network) openBulk(ctx context.Context, to overlay.Contact) (network.MuxedStream, error) {
	l := n.linkTo(to)
	if l == nil {
		return nil, net.ErrClosed
	}
	if err := l.await(ctx); err != nil {
		return nil, err
	}
	s, err := l.conn.open(ctx, protocolBulk)
	if err != nil {
		return nil, err
	}
	return bulkStream{s}, nil
}

func (n *Network) serveBulk(l *link, s network.MuxedStream) {
	stream := bulkStream{s}
	n.handler.Bulk(l.peer, l.role, stream)
	_ = stream.Close() // the opener finds out by itself what did not arrive
}

// bulkStream follows its end of data with a reset. The peer still reads all that
// was written, but its writes fail, where yamux alone would leave them stuck.
type bulkStream struct{ network.MuxedStream }

func (s bulkStream) Close() error { return errors.Join(s.CloseWrite(), s.Reset()) }
