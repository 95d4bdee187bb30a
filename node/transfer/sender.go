package transfer

import (
	"encoding/binary"
	"io"
	"sync"
	"time"
)

// Sender answers a request: Send for each of its Wants, in order, and then Close.
type Sender struct {
	frame *buffer
	used  int // of frame, after its head
	pace  pace

	mu     sync.Mutex // lets Wait share the stream
	stream io.Writer
}

// NewSender returns a Sender that writes to stream.
func NewSender(stream io.Writer) *Sender {
	return &Sender{stream: stream, frame: buffers.Get().(*buffer)}
}

// Send sends the content of a Want, whose whole size is given. It reads rest from w.From on.
func (s *Sender) Send(w Want, size int64, rest io.Reader) error {
	if s.used+binary.MaxVarintLen64 >= frameBytes {
		if err := s.Flush(); err != nil {
			return err
		}
	}
	s.used += binary.PutUvarint(s.frame[headBytes+s.used:], uint64(size))
	for left := size - w.From; left > 0; {
		room := s.frame[headBytes+s.used:]
		n, err := io.ReadFull(rest, room[:min(int64(len(room)), left)])
		if s.used, left = s.used+n, left-int64(n); err == nil && s.used == frameBytes {
			err = s.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Flush sends what has gathered. It must not be called during a Send.
func (s *Sender) Flush() error {
	if s.used == 0 {
		return nil
	}
	frame := putHead(s.frame[:headBytes+s.used], framePlain)
	s.used = 0
	if s.pace.worthCompressing() {
		scratch, began := buffers.Get().(*buffer), time.Now()
		defer buffers.Put(scratch)
		packed := encoder().EncodeAll(frame[headBytes:], scratch[:headBytes])
		s.pace.compressed(len(frame), len(packed), time.Since(began))
		if len(packed) < len(frame) {
			frame = putHead(packed, frameZstd)
		}
	}
	began := time.Now()
	err := s.write(frame)
	s.pace.sent(len(frame), time.Since(began))
	return err
}

// Wait tells the asker not to give up. It may be called from any goroutine.
func (s *Sender) Wait() error { return s.write(putHead(make([]byte, headBytes), frameWait)) }

// Close ends the answer, with the reason if it is incomplete. It leaves the stream open.
func (s *Sender) Close(refusal Refusal) error {
	err := s.Flush()
	if err == nil && refusal != "" {
		err = s.write(putHead(append(s.frame[:headBytes], refusal[:min(len(refusal), refusalBytes)]...), frameRefusal))
	}
	buffers.Put(s.frame)
	s.frame = nil
	return err
}

func (s *Sender) write(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.stream.Write(frame)
	return err
}
