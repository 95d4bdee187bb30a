package pmi

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/grovegrid/grove/node/core"
)

const (
	version     = 1
	frameHeader = 4

	// MaxPart is the most that a rank may bring to one gathering.
	MaxPart = 256 << 10
	// maxRound is the most that all ranks may bring.
	maxRound = 16 << 20
)

// ErrLeft says that a rank went away, or its node did, while others waited for it.
var ErrLeft = errors.New("another rank left the gang")

var errGarbled = errors.New("garbled message between the hosts of a gang")

// greeting begins a stream. Frames follow: a part from the rank, then all parts
// from the hub, and so on.
type greeting struct {
	Version uint8
	Key     uint64
	Rank    uint32
}

// Link is one rank's stream to its hub.
type Link struct {
	stream io.ReadWriter
	gang   *core.Gang
	rank   int
}

// Join introduces a rank to its hub. Closing the stream is leaving the gang.
func Join(stream io.ReadWriter, g *core.Gang, rank int) (*Link, error) {
	err := binary.Write(stream, binary.BigEndian, greeting{Version: version, Key: g.Key, Rank: uint32(rank)})
	return &Link{stream: stream, gang: g, rank: rank}, err
}

// Gather waits until every rank has called it, and returns their parts in rank
// order. The error is ErrLeft if one never will.
func (l *Link) Gather(part []byte) ([][]byte, error) {
	err := writeFrame(l.stream, part)
	var all []byte
	if err == nil {
		all, err = readFrame(l.stream, maxRound)
	}
	if err != nil {
		return nil, ErrLeft
	}
	parts, err := splitFrames(all)
	if err != nil || len(parts) != len(l.gang.Ranks) {
		return nil, errGarbled
	}
	return parts, nil
}

func appendFrame(b, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(content))), content...)
}

func writeFrame(w io.Writer, content []byte) error {
	_, err := w.Write(appendFrame(nil, content))
	return err
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > limit {
		return nil, errGarbled
	}
	content := make([]byte, size)
	_, err := io.ReadFull(r, content)
	return content, err
}

func splitFrames(b []byte) (frames [][]byte, err error) {
	for len(b) > 0 {
		if len(b) < frameHeader || int64(binary.BigEndian.Uint32(b)) > int64(len(b)-frameHeader) {
			return nil, errGarbled
		}
		end := frameHeader + int(binary.BigEndian.Uint32(b))
		frames, b = append(frames, b[frameHeader:end:end]), b[end:]
	}
	return frames, nil
}
