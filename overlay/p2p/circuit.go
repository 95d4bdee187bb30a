package p2p

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// circuit is a connection through a relay, which can move to a direct one while
// it is in use. It moves beneath TLS, so that the link and all its streams go on
// undisturbed. Each side ends what it sends through the relay and continues on the
// direct connection; the other reads up to that end, and then follows.
type circuit struct {
	network.MuxedStream       // through the relay
	relay               *link // that the stream is on

	writing   sync.Mutex
	out       net.Conn    // set, under writing, once this side sends directly
	in        net.Conn    // set by Read once the other side does
	direct    atomic.Bool // either has happened
	mu        sync.Mutex
	successor net.Conn // where the bytes go on if the stream ends
	closed    bool
}

func newCircuit(relay *link, s network.MuxedStream) *circuit {
	return &circuit{MuxedStream: s, relay: relay}
}

// prepare names the connection to move to. It must precede the other side's move.
func (c *circuit) prepare(successor net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.direct.Load() {
		_ = successor.Close()
		return
	}
	if c.successor != nil {
		_ = c.successor.Close() // the other side did not take it up
	}
	c.successor = successor
}

// commit settles on the prepared connection, and returns it; nil if there is none.
func (c *circuit) commit() net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.direct.Store(c.successor != nil)
	return c.successor
}

// move sends all further bytes on the prepared connection.
func (c *circuit) move() {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.out == nil {
		c.out = c.commit()
		_ = c.CloseWrite() // if the relay is gone, reading fails too
	}
}

func (c *circuit) Read(p []byte) (int, error) {
	if c.in == nil {
		k, err := c.MuxedStream.Read(p)
		if k > 0 {
			return k, nil // any error comes again
		}
		if !errors.Is(err, io.EOF) {
			return 0, err
		}
		if c.in = c.commit(); c.in == nil {
			return 0, io.EOF
		}
		go c.move() // a Write may be waiting for the other side, which must be read meanwhile
	}
	return c.in.Read(p)
}

func (c *circuit) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.out != nil {
		return c.out.Write(p)
	}
	return c.MuxedStream.Write(p)
}

// SetWriteDeadline does nothing. A stream's window opens in leaps, so a slow
// receiver could pass for a dead one; keep-alives find those that are.
func (c *circuit) SetWriteDeadline(time.Time) error { return nil }

func (c *circuit) Close() error {
	c.mu.Lock()
	c.closed = true
	if c.successor != nil {
		_ = c.successor.Close()
	}
	c.mu.Unlock()
	return c.Reset()
}

// carrier returns the connection that the bytes travel on.
func (c *circuit) carrier() net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.direct.Load() {
		return c.successor
	}
	return c.relay.conn.raw
}

func (c *circuit) LocalAddr() net.Addr  { return c.carrier().LocalAddr() }
func (c *circuit) RemoteAddr() net.Addr { return c.carrier().RemoteAddr() }
