// Package shape makes loopback connections behave like slow, distant or cut
// links, in user space. The processes of a testbed share one Table, mapped from
// a file, so they all see a drift or a cut at once and queue for the same pipes.
//
// It may import overlay, and nothing else of Grove.
package shape

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/grovegrid/grove/overlay"
)

const (
	version = 1
	// maxCount bounds the hosts and the pipes, so that a table's size cannot overflow.
	maxCount = 1 << 20
)

// The file is a header, the hosts, a route for each ordered pair of them, and the pipes.
type (
	header struct {
		version, hosts, pipes int64
		cuttable              int64 // 1 if every connection must be shaped, in case it is cut
	}
	host struct {
		id   [64]byte
		side atomic.Int64 // nothing passes between hosts on different sides
	}
	route struct {
		rtt             atomic.Int64
		pipe            int64
		bandwidth, loss float64
	}
	pipe struct {
		free atomic.Int64 // when all that was sent so far has left, in Unix nanoseconds
	}
)

func (h header) size() int64 {
	return int64(unsafe.Sizeof(h)) + h.hosts*int64(unsafe.Sizeof(host{})) +
		h.hosts*h.hosts*int64(unsafe.Sizeof(route{})) + h.pipes*int64(unsafe.Sizeof(pipe{}))
}

// Table describes the links between hosts, which it names by their index.
type Table struct {
	memory []byte
	opened time.Time
	header *header
	hosts  []host
	routes []route
	pipes  []pipe
}

// Layout is what cannot change in a Table.
type Layout struct {
	Hosts    []overlay.ID
	Pipes    int
	Route    func(from, to int) Route
	Cuttable bool // whether SetSide will be used
}

// Route is the way from one host to another.
type Route struct {
	Pipe      int     // the bottleneck, which all its routes share
	Bandwidth float64 // in bytes a second; 0 is unlimited
	Loss      float64 // the share of writes that must be sent again
}

// Create writes a table whose round trips are all zero.
func Create(path string, l Layout) (*Table, error) {
	h := header{version: version, hosts: int64(len(l.Hosts)), pipes: int64(l.Pipes)}
	if l.Cuttable {
		h.cuttable = 1
	}
	content := make([]byte, h.size())
	copy(content, unsafe.Slice((*byte)(unsafe.Pointer(&h)), unsafe.Sizeof(h)))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return nil, fmt.Errorf("write the table of links: %w", err)
	}
	t, err := Open(path)
	if err != nil {
		return nil, err
	}
	for from, id := range l.Hosts {
		copy(t.hosts[from].id[:], id)
		for to := range l.Hosts {
			if from != to {
				way, r := l.Route(from, to), t.route(from, to)
				r.pipe, r.bandwidth, r.loss = int64(way.Pipe), way.Bandwidth, way.Loss
			}
		}
	}
	return t, nil
}

// Open maps a table that Create wrote.
func Open(path string) (*Table, error) {
	memory, err := mapFile(path)
	if err != nil {
		return nil, fmt.Errorf("open the table of links %s: %w", path, err)
	}
	t, err := parse(memory)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), unmap(memory))
	}
	return t, nil
}

var errForeign = errors.New("not a table of links from this release of Grove")

func parse(memory []byte) (*Table, error) {
	t := &Table{memory: memory, opened: time.Now()}
	if len(memory) < int(unsafe.Sizeof(header{})) {
		return nil, errForeign
	}
	h := &take[header](&memory, 1)[0]
	if h.version != version || uint64(h.hosts) > maxCount || uint64(h.pipes) > maxCount || h.size() != int64(len(t.memory)) {
		return nil, errForeign
	}
	t.header = h
	t.hosts = take[host](&memory, h.hosts)
	t.routes = take[route](&memory, h.hosts*h.hosts)
	t.pipes = take[pipe](&memory, h.pipes)
	for i := range t.routes {
		if r := &t.routes[i]; r.bandwidth > 0 && uint64(r.pipe) >= uint64(h.pipes) {
			return nil, errForeign
		}
	}
	return t, nil
}

// take views the start of memory as n values, and moves past them.
func take[T any](memory *[]byte, n int64) []T {
	if n == 0 {
		return nil
	}
	values := unsafe.Slice((*T)(unsafe.Pointer(&(*memory)[0])), n)
	*memory = (*memory)[uintptr(n)*unsafe.Sizeof(values[0]):]
	return values
}

// Close unmaps the table. No connection that it shaped may still be in use.
func (t *Table) Close() error { return unmap(t.memory) }

// SetRTT sets the round trip between two hosts.
func (t *Table) SetRTT(a, b int, rtt time.Duration) {
	t.route(a, b).rtt.Store(int64(rtt))
	t.route(b, a).rtt.Store(int64(rtt))
}

// SetSide cuts a host off from those on other sides. All start on side 0.
func (t *Table) SetSide(host, side int) { t.hosts[host].side.Store(int64(side)) }

func (t *Table) route(from, to int) *route { return &t.routes[from*len(t.hosts)+to] }

func (t *Table) find(id overlay.ID) (int, bool) {
	for i := range t.hosts {
		if string(bytes.TrimRight(t.hosts[i].id[:], "\x00")) == string(id) {
			return i, true
		}
	}
	return 0, false
}

// now is a clock that the processes agree on, and that does not jump.
func (t *Table) now() time.Duration {
	return time.Duration(t.opened.UnixNano()) + time.Since(t.opened)
}
