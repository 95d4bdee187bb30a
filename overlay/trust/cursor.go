package trust

import "encoding/binary"

// cursor reads untrusted bytes. Once a read runs past the end, short is set and
// every read gives nothing, so a parser checks once, after its reads.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) []byte {
	if c.short || n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	head := c.rest[:n:n]
	c.rest = c.rest[n:]
	return head
}

func (c *cursor) uint8() uint8 {
	if b := c.take(1); !c.short {
		return b[0]
	}
	return 0
}

func (c *cursor) uint16() uint16 {
	if b := c.take(2); !c.short {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (c *cursor) uint32() uint32 { return uint32(c.uint16())<<16 | uint32(c.uint16()) }

func (c *cursor) uint64() uint64 { return uint64(c.uint32())<<32 | uint64(c.uint32()) }
