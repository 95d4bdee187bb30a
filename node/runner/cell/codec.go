package cell

import (
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// Both ends of the socket are the same binary, so the protocol has no version.

// Kind says what a frame holds.
type Kind byte

// The kinds of frame.
const (
	KindSetup    Kind = iota + 1 // to the cell, first
	KindRun                      // to the cell, while it is idle
	KindStop                     // to the cell; ignored while it is idle
	KindReady                    // from the cell, first
	KindChunk                    // from the cell
	KindProgress                 // from the cell
	KindChore                    // from the cell, which then waits
	KindKill                     // to the cell: the running task dies, and is recorded
	KindDone                     // to the cell
	KindYield                    // to the cell; ignored while it is idle
)

const (
	headerSize = 5
	maxFrame   = 1 << 30
)

// ErrGarbled says that bytes from the other end do not follow the protocol.
var ErrGarbled = errors.New("garbled message between a node and its cell")

// Message is the content of a frame, or a Record.
type Message interface{ fields(*codec) }

// Conn exchanges frames. One goroutine may send while another receives.
type Conn struct {
	rw      io.ReadWriter
	in, out []byte
}

// NewConn speaks over rw. It never reads ahead, so polling rw stays meaningful.
func NewConn(rw io.ReadWriter) *Conn { return &Conn{rw: rw} }

// Send writes one frame; m may be nil.
func (c *Conn) Send(k Kind, m Message) error {
	c.out = append(c.out[:0], byte(k), 0, 0, 0, 0)
	if m != nil {
		c.out = Append(c.out, m)
	}
	binary.LittleEndian.PutUint32(c.out[1:], uint32(len(c.out)-headerSize))
	_, err := c.rw.Write(c.out)
	return err
}

// Receive reads one frame, whose body is valid until the next call.
func (c *Conn) Receive() (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.rw, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if size > maxFrame {
		return 0, nil, ErrGarbled
	}
	if int(size) > cap(c.in) {
		c.in = make([]byte, size)
	}
	_, err := io.ReadFull(c.rw, c.in[:size])
	return Kind(header[0]), c.in[:size], err
}

// Append adds the encoding of m to b.
func Append(b []byte, m Message) []byte {
	c := codec{buf: b}
	m.fields(&c)
	return c.buf
}

// Decode fills m from the start of b and returns the rest. Byte slices in m
// point into b.
func Decode(b []byte, m Message) (rest []byte, err error) {
	c := codec{buf: b, decoding: true}
	m.fields(&c)
	if c.garbled {
		return nil, ErrGarbled
	}
	return c.buf, nil
}

// codec encodes or decodes, so that each message lists its fields only once.
type codec struct {
	buf               []byte
	decoding, garbled bool
}

func number[T ~uint8 | ~int | ~int64](c *codec, v *T) {
	if !c.decoding {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	x, n := binary.Varint(c.buf)
	if n <= 0 {
		c.garbled = true
		return
	}
	*v, c.buf = T(x), c.buf[n:]
}

// length codes the size of something whose elements take a byte or more each.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.decoding && (c.garbled || n < 0 || n > len(c.buf)) {
		c.garbled = true
		return 0
	}
	return n
}

func text[T string | []byte](c *codec, v *T) {
	n := c.length(len(*v))
	if c.decoding {
		*v, c.buf = T(c.buf[:n:n]), c.buf[n:]
	} else {
		c.buf = append(c.buf, *v...)
	}
}

func list[T any](c *codec, v *[]T, each func(*codec, *T)) {
	n := c.length(len(*v))
	if c.decoding {
		*v = make([]T, n)
	}
	for i := range *v {
		each(c, &(*v)[i])
	}
}

func (c *codec) flags(flags ...*bool) {
	for _, f := range flags {
		var n uint8
		if *f {
			n = 1
		}
		if number(c, &n); c.decoding {
			*f = n != 0
		}
	}
}

func (c *codec) durations(ds ...*time.Duration) {
	for _, d := range ds {
		number(c, d)
	}
}

func (s *Setup) fields(c *codec) {
	number(c, &s.Mode)
	text(c, &s.Dir)
	list(c, &s.Hidden, text)
	c.flags(&s.Own, &s.Idle, &s.AsNobody, &s.MapRoot, &s.Managed, &s.Module, &s.Net)
	for _, paths := range []*[]string{&s.System, &s.Shares, &s.SharesRW, &s.Devices} {
		list(c, paths, text)
	}
	number(c, &s.MaxLandlock)
	c.durations(&s.Budget, &s.Grace)
	number(c, &s.MaxThreads)
	number(c, &s.MaxFile)
	number(c, &s.MaxInline)
	number(c, &s.MaxOutput)
}

// Ready answers a Setup.
type Ready struct{ Failure string }

func (r *Ready) fields(c *codec) { text(c, &r.Failure) }

func (r *Run) fields(c *codec) {
	text(c, &r.Program)
	text(c, &r.Path)
	list(c, &r.Env, text)
	c.durations(&r.TimeLimit)
	number(c, &r.Memory)
	number(c, &r.Disk)
	number(c, &r.Processes)
	c.flags(&r.Stocked, &r.Restocked)
	list(c, &r.Tasks, func(c *codec, t *Task) {
		list(c, &t.Argv, text)
		list(c, &t.Env, text)
	})
}

func (r *Record) fields(c *codec) {
	number(c, &r.End)
	number(c, &r.Code)
	text(c, &r.Reason)
	number(c, &r.Started)
	c.durations(&r.Elapsed, &r.CPU)
	text(c, &r.Inline[0])
	text(c, &r.Inline[1])
}

func (p *Progress) fields(c *codec) {
	number(c, &p.Journal)
	number(c, &p.Started)
	c.flags(&p.Done, &p.Spent)
}

func (k *Chore) fields(c *codec) {
	number(c, &k.Task)
	c.flags(&k.After, &k.Evicted)
}

func (y *Yield) fields(c *codec) { c.flags(&y.Suspended, &y.Evicted) }

func (d *Done) fields(c *codec) {
	text(c, &d.Failure)
	c.flags(&d.Stopped, &d.Spent)
}

func (k *Chunk) fields(c *codec) {
	number(c, &k.Task)
	number(c, &k.Stream)
	text(c, &k.Data)
}
