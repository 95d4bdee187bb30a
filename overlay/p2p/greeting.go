package p2p

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/grovegrid/grove/overlay/trust"
)

// Both handshakes are an exchange of greetings, each in a frame:
//
//	greeting = protocol version (4) | verdict (1) | body
//
// This layout and its limit are frozen: a later version may change only the body.
const (
	maxGreeting  = 4 << 10
	greetingHead = 5
)

type verdict uint8

const (
	verdictWelcome verdict = iota
	verdictFailed          // on the answering side, for a reason that may pass
	verdictNotMember
	verdictUsed
	verdictExpired
	verdictUnknown
	verdictWithdrawn
	verdictRevoked // a frame with the order follows
)

var refusals = [...]error{
	verdictFailed:    fmt.Errorf("%w: it could not serve the request; see its log", ErrUnreachable),
	verdictNotMember: trust.ErrNotMember,
	verdictUsed:      trust.ErrUsed,
	verdictExpired:   trust.ErrExpired,
	verdictUnknown:   trust.ErrUnknown,
	verdictWithdrawn: trust.ErrWithdrawn,
	verdictRevoked:   errDismissed,
}

var errBadGreeting = errors.New("the peer's greeting is malformed")

// VersionError says that a peer speaks another protocol than this node.
type VersionError struct{ Ours, Theirs uint32 }

func (e *VersionError) Error() string {
	return fmt.Sprintf("this node speaks protocol version %d and the other speaks version %d: run the same release of Grove on both", e.Ours, e.Theirs)
}

func (n *Network) greet(w io.Writer, v verdict, body []byte) error {
	greeting := slices.Concat(binary.BigEndian.AppendUint32(nil, n.version), []byte{byte(v)}, body)
	if _, err := w.Write(append(frameHeader(greeting), greeting...)); err != nil {
		return fmt.Errorf("%w: %v", ErrUnreachable, err)
	}
	return nil
}

// readGreeting returns the body of a welcome, and any other verdict as an error.
func readGreeting(r io.Reader, version uint32) ([]byte, error) {
	greeting, err := readFrame(r, maxGreeting)
	if err != nil {
		return nil, fmt.Errorf("%w: no greeting: %v", ErrUnreachable, err)
	}
	if len(greeting) < greetingHead {
		return nil, errBadGreeting
	}
	if theirs := binary.BigEndian.Uint32(greeting); theirs != version {
		return nil, &VersionError{Ours: version, Theirs: theirs}
	}
	switch v := verdict(greeting[greetingHead-1]); {
	case v == verdictWelcome:
		return greeting[greetingHead:], nil
	case int(v) < len(refusals):
		return nil, refusals[v]
	}
	return nil, errBadGreeting
}

// refuse tells a peer why it is turned away, and nothing else.
func (n *Network) refuse(c *conn, s network.MuxedStream, cause error) {
	n.logFailure(c, cause)
	if revoked, ok := errors.AsType[*trust.RevokedError](cause); ok {
		if n.greet(s, verdictRevoked, nil) == nil && writeOrders(s, revoked.Proof()) == nil {
			linger(s)
		}
		c.hangUp()
		return
	}
	v := verdictFailed
	if at := slices.IndexFunc(refusals[:], func(r error) bool { return errors.Is(cause, r) }); at >= 0 {
		v = verdict(at)
	}
	n.sayLast(c, s, v, nil)
}

func (n *Network) sayLast(c *conn, s network.MuxedStream, v verdict, body []byte) {
	defer c.hangUp()
	if n.greet(s, v, body) == nil {
		linger(s)
	}
}

// linger lets the peer hang up first, because hanging up discards what it has not read.
func linger(s network.MuxedStream) {
	if s.SetReadDeadline(time.Now().Add(flushTimeout)) == nil {
		_, _ = io.CopyN(io.Discard, s, maxGreeting)
	}
}

// logFailure warns only of what trying again will not mend.
func (n *Network) logFailure(c *conn, err error) {
	if errors.Is(err, ErrUnreachable) || errors.Is(err, trust.ErrRevoked) {
		n.log.Debug("handshake failed", "peer", c.peer, "address", c.RemoteMultiaddr().String(), "error", err)
		return
	}
	n.refusals.Do(func() {
		n.log.Warn("handshake refused", "peer", c.peer, "address", c.RemoteMultiaddr().String(), "error", err)
	})
}

// hello is the body of a link's greetings.
//
//	hello = link's nonce (8) | membership length (2) | membership | addresses, split by spaces
type hello struct {
	nonce      uint64
	membership []byte
	addrs      []string
}

func (h hello) encode() []byte {
	b := binary.BigEndian.AppendUint64(nil, h.nonce)
	b = binary.BigEndian.AppendUint16(b, uint16(len(h.membership)))
	return slices.Concat(b, h.membership, []byte(strings.Join(h.addrs, " ")))
}

func parseHello(b []byte) (hello, error) {
	const head = 10
	if len(b) < head {
		return hello{}, errBadGreeting
	}
	end := head + int(binary.BigEndian.Uint16(b[8:]))
	if end > len(b) {
		return hello{}, errBadGreeting
	}
	h := hello{binary.BigEndian.Uint64(b), b[head:end], strings.Fields(string(b[end:]))}
	if h.nonce == 0 || !validAddrs(h.addrs) {
		return hello{}, errBadGreeting
	}
	return h, nil
}
