package p2p

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"time"
)

// A knock is a bare TCP connection that starts with a zero byte and a password,
// which the node that is knocked on gave out over a link just before. It shows who
// has connected at no cost in TLS. Any other connection starts with multistream's
// header, whose first byte is not zero.
const passwordSize = 32

func newPassword() string {
	var b [passwordSize / 2]byte
	_, _ = rand.Read(b[:]) // never fails
	return hex.EncodeToString(b[:])
}

// expectKnocks hands over the connections that knock with a new password, until ctx ends.
func (n *Network) expectKnocks(ctx context.Context) (password string, knocks <-chan net.Conn) {
	password, d := newPassword(), door{ctx, make(chan net.Conn)}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.doors[password] = d
	context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.doors, password)
	})
	return password, d.knocks
}

type door struct {
	ctx    context.Context
	knocks chan net.Conn
}

func knock(raw net.Conn, password string) error {
	_, err := io.WriteString(raw, "\x00"+password)
	return err
}

// hearKnock returns the password of a knock, or else the byte that came in its place.
func hearKnock(raw io.Reader) (password string, other []byte, err error) {
	var b [1 + passwordSize]byte
	if _, err := io.ReadFull(raw, b[:1]); err != nil || b[0] != 0 {
		return "", b[:1], err
	}
	_, err = io.ReadFull(raw, b[1:])
	return string(b[1:]), nil, err
}

// sort takes a connection that a listener has accepted. Unless that knocks or fails, it returns it secured.
func (n *Network) sort(raw net.Conn) *conn {
	ctx, cancel := context.WithTimeout(n.ctx, handshakeTimeout)
	defer cancel()
	keep := closeWith(ctx, raw)
	password, other, err := hearKnock(raw)
	if !keep() || err != nil {
		_ = raw.Close()
		return nil
	}
	if other != nil {
		return n.secureInbound(&startedConn{raw, other})
	}
	n.mu.Lock()
	d, expected := n.doors[password]
	n.mu.Unlock()
	if expected {
		select {
		case d.knocks <- raw:
			return nil
		case <-d.ctx.Done():
		}
	}
	_ = raw.Close()
	return nil
}

// closeWith closes c when ctx ends, unless keep is called and returns true before that.
func closeWith(ctx context.Context, c io.Closer) (keep func() bool) {
	return context.AfterFunc(ctx, func() { _ = c.Close() })
}

// startedConn gives back the byte that was read to sort it.
type startedConn struct {
	net.Conn
	first []byte
}

func (c *startedConn) Read(p []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(p)
	}
	k := copy(p, c.first)
	c.first = c.first[k:]
	return k, nil
}

// knockAndWait knocks on addr, and returns once the other side has hung up or ctx has ended.
func knockAndWait(ctx context.Context, addr string, from net.Addr, password string) error {
	raw, err := dialTCP(ctx, addr, from)
	if err != nil {
		return err
	}
	defer closeWith(ctx, raw)()
	if err = knock(raw, password); err == nil {
		_, _ = raw.Read(make([]byte, 1)) // hanging up first could discard the password
	}
	return errors.Join(err, raw.Close())
}

// within bounds an exchange on a stream, which it closes when the time is up.
func within(ctx context.Context, limit time.Duration, s io.Closer) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	closeWith(ctx, s)
	return ctx, cancel
}
