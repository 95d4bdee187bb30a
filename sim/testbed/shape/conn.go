package shape

import (
	"math/rand/v2"
	"net"
	"sync"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/grovegrid/grove/overlay"
)

const (
	// A lossless link that is this near and this fast is as good as loopback.
	nearRTT       = time.Millisecond
	fastBandwidth = 1e9 / 8

	resendTime = 200 * time.Millisecond // Linux's least retransmission time-out
	// turn is how much of a pipe's time a connection books at once, and how far
	// ahead. Short turns let transfers share it, and let messages in between.
	turn               = 4 * time.Millisecond
	minChunk, maxChunk = 1500, 64 << 10
	maxInFlight        = 2048 // chunks, each way
	cutPoll            = 10 * time.Millisecond
)

// Shape returns what a host should use in place of a connection that it has just
// dialled. It shapes both directions, so the other end needs nothing. If there is
// nothing to shape, or either end is not in the table, it returns c itself.
func (t *Table) Shape(c net.Conn, from, to overlay.ID) net.Conn {
	a, knowA := t.find(from)
	b, knowB := t.find(to)
	if !knowA || !knowB || t.header.cuttable == 0 && t.route(a, b).plain() && t.route(b, a).plain() {
		return c
	}
	near, far := net.Pipe()
	shaped := &conn{Conn: near, raw: c, closed: make(chan struct{})}
	out, in := t.newLane(a, b, shaped.closed), t.newLane(b, a, shaped.closed)
	out.opens = t.now() + out.rtt() // TCP's handshake
	go out.accept(far)
	go out.deliver(c)
	go in.accept(c)
	go in.deliver(far)
	return shaped
}

func (r *route) plain() bool {
	return time.Duration(r.rtt.Load()) < nearRTT && r.loss == 0 && (r.bandwidth == 0 || r.bandwidth >= fastBandwidth)
}

// conn is the dialler's end of two lanes. The pipe that it embeds provides the deadlines.
type conn struct {
	net.Conn
	raw     net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (c *conn) LocalAddr() net.Addr  { return c.raw.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr { return c.raw.RemoteAddr() }

// Close returns at once. The other end hears of it after all that was written.
func (c *conn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// lane is one direction of a connection.
type lane struct {
	table    *Table
	route    *route
	from, to *host
	opens    time.Duration // nothing leaves earlier
	flight   chan chunk
	closed   <-chan struct{}
}

// chunk is the bytes of one read; none at the end of the stream.
type chunk struct {
	data    []byte // from the pool
	arrives time.Duration
}

func (t *Table) newLane(from, to int, closed <-chan struct{}) *lane {
	return &lane{
		table: t, route: t.route(from, to), from: &t.hosts[from], to: &t.hosts[to],
		flight: make(chan chunk, maxInFlight), closed: closed,
	}
}

func (l *lane) rtt() time.Duration { return time.Duration(l.route.rtt.Load()) }

// accept reads as fast as the pipe allows, and gives each chunk its time of arrival.
func (l *lane) accept(source net.Conn) {
	defer close(l.flight)
	size := maxChunk
	if l.route.bandwidth > 0 {
		size = int(min(max(l.route.bandwidth*turn.Seconds(), minChunk), maxChunk))
	}
	buffer := make([]byte, size)
	for {
		n, err := source.Read(buffer)
		now := l.table.now()
		leaves := max(l.book(n, now), l.opens)
		l.flight <- chunk{append(pool.Get(n)[:0], buffer[:n]...), leaves + l.travel()}
		if err != nil {
			return
		}
		if l.route.bandwidth > 0 {
			time.Sleep(leaves - turn - now)
		}
	}
}

// book queues n bytes for the route's pipe, and returns when the last will have left.
func (l *lane) book(n int, now time.Duration) time.Duration {
	if !(l.route.bandwidth > 0) {
		return now
	}
	takes := time.Duration(float64(n) / (l.route.bandwidth * (1 - l.route.loss)) * float64(time.Second))
	free := &l.table.pipes[l.route.pipe].free
	for {
		was := free.Load()
		if leaves := max(time.Duration(was), now) + takes; free.CompareAndSwap(was, int64(leaves)) {
			return leaves
		}
	}
}

func (l *lane) travel() time.Duration {
	rtt := l.rtt()
	if rand.Float64() < l.route.loss {
		return rtt/2 + rtt + resendTime
	}
	return rtt / 2
}

// deliver writes chunks in order, none before its time, and then closes sink.
func (l *lane) deliver(sink net.Conn) {
	for c := range l.flight {
		time.Sleep(c.arrives - l.table.now())
		if !l.awaitHealing() {
			break
		}
		if len(c.data) == 0 {
			continue
		}
		_, err := sink.Write(c.data)
		if pool.Put(c.data); err != nil {
			// What the other lane carries is still owed, and its end will close sink.
			l.discard()
			break
		}
	}
	_ = sink.Close()
	l.discard()
}

func (l *lane) discard() {
	for range l.flight {
	}
}

// awaitHealing holds the lane while a cut crosses it, as TCP's resending would.
// It reports false if the dialler gives up first.
func (l *lane) awaitHealing() bool {
	for l.from.side.Load() != l.to.side.Load() {
		select {
		case <-l.closed:
			return false
		case <-time.After(cutPoll):
		}
	}
	return true
}
