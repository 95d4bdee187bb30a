package wasm

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	headerSize                    = 8
	dataSection, dataCountSection = 11, 12
	// atConstant and end are around the address of a segment that fills the memory at the start.
	atConstant, end = "\x00\x41", 0x0b
	// maxGap is the most zeros that are put between two segments to make them one.
	maxGap = 32
)

type segment struct {
	at   uint64
	data []byte
}

// joinData returns a module with the same initial memory in fewer segments. Go's linker
// writes tens of thousands, and wazero spends most of a short task on placing them.
// A module that is out of the ordinary, or damaged, is returned as it is.
func joinData(module []byte) []byte {
	for rest := module[min(headerSize, len(module)):]; len(rest) > 0 && rest[0] != dataCountSection; { // with which code may name segments
		content, after, ok := cutSized(rest[1:])
		if !ok {
			break
		}
		if rest[0] == dataSection {
			segments, ok := readSegments(content)
			if !ok {
				break
			}
			return slices.Concat(module[:len(module)-len(rest)+1], appendSized(nil, writeSegments(join(segments))), after)
		}
		rest = after
	}
	return module
}

func join(segments []segment) (joined []segment) {
	for _, s := range segments {
		if n := len(joined); n > 0 {
			last := &joined[n-1]
			ends := last.at + uint64(len(last.data))
			if s.at < ends { // out of order, a gap's zeros could cover other data
				return segments
			}
			if s.at-ends <= maxGap {
				last.data = append(append(last.data, make([]byte, s.at-ends)...), s.data...)
				continue
			}
		}
		joined = append(joined, segment{s.at, slices.Clip(s.data)})
	}
	return joined
}

func readSegments(b []byte) (segments []segment, ok bool) {
	count, n := binary.Uvarint(b)
	for b = b[max(n, 0):]; len(b) > len(atConstant) && string(b[:len(atConstant)]) == atConstant; {
		b = b[len(atConstant):]
		const sign = 0x40
		at, n := binary.Uvarint(b)
		if n <= 0 || n == len(b) || b[n-1]&sign != 0 || at > math.MaxInt32 || b[n] != end {
			return nil, false
		}
		s := segment{at: at}
		if s.data, b, ok = cutSized(b[n+1:]); !ok {
			return nil, false
		}
		segments = append(segments, s)
	}
	return segments, n > 0 && len(b) == 0 && uint64(len(segments)) == count
}

func writeSegments(segments []segment) []byte {
	b := binary.AppendUvarint(nil, uint64(len(segments)))
	for _, s := range segments {
		b = append(b, atConstant...)
		for shift := 0; shift < 28; shift += 7 { // in five bytes, the last of which has no sign
			b = append(b, byte(s.at>>shift)|0x80)
		}
		b = appendSized(append(b, byte(s.at>>28), end), s.data)
	}
	return b
}

func cutSized(b []byte) (content, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n:][:size], b[n:][size:], true
}

func appendSized(b, content []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(content))), content...)
}
