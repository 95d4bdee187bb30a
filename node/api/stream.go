package api

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Order is the order in which a Watch gives results.
type Order string

// The orders.
const (
	ByArrival Order = "arrival"
	ByIndex   Order = "index"
)

// Cursor is a place among a job's results. It stays good when the node restarts.
// The zero Cursor is the start.
type Cursor struct {
	Arrival uint64 `json:"arrival"` // leave out results up to this one, as Copy stored them
	// Copy is the node that gave the cursor. Any other starts again from its own first
	// arrival, so that the reader must pass over the results that it has had.
	Copy  overlay.ID `json:"copy,omitempty"`
	Index job.Index  `json:"index"` // by index only: leave out tasks up to this one
}

// Watch asks for a job's results.
type Watch struct {
	Order Order `json:"order"`
	// Follow goes on until the job ends. Without it, a Watch gives the results
	// that are stored now, and passes over the tasks that have none.
	Follow bool   `json:"follow"`
	From   Cursor `json:"from"`
	// Through, by index only, is the last task wanted; 0 means the job's last.
	Through job.Index `json:"through"`
}

// Frame is one part of a streamed answer. A stream that stops before a frame
// with Last or Error was cut off.
type Frame struct {
	Job      job.ID   `json:"job"`
	Progress Progress `json:"progress,omitzero"`
	Cursor   Cursor   `json:"cursor"` // just after Body
	Last     bool     `json:"last"`
	Error    *Error   `json:"error,omitempty"`
	Body     []byte   `json:"-"`
}

// WriteFrame writes f as two parts, each after its length: JSON, then the body.
func WriteFrame(w io.Writer, f Frame) error {
	head, err := json.Marshal(f)
	if err != nil {
		return err
	}
	out := make([]byte, 0, 8+len(head)+len(f.Body))
	for _, part := range [][]byte{head, f.Body} {
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(part))), part...)
	}
	_, err = w.Write(out)
	return err
}

// ReadFrame reads what WriteFrame wrote.
func ReadFrame(r io.Reader) (Frame, error) {
	var f Frame
	head, err := readPart(r)
	if err != nil {
		return f, err
	}
	if err := json.Unmarshal(head, &f); err != nil {
		return f, err
	}
	f.Body, err = readPart(r)
	return f, err
}

// readPart allocates as the bytes arrive, so a wrong length costs no memory.
func readPart(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	var part bytes.Buffer
	_, err := io.CopyN(&part, r, int64(binary.BigEndian.Uint32(size[:])))
	return part.Bytes(), err
}
