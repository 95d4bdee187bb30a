// Package transfer is the protocol that copies content, named by its hash, over one
// stream. docs/files.md has the format. It may import node/job.
package transfer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/grovegrid/grove/node/job"
)

// MaxWants is the most that one request may ask for.
const MaxWants = 1 << 15

// Request asks for some of a job's content.
type Request struct {
	Job   job.ID
	Pass  string // the manifest's
	Wants []Want
}

// Want is content, less the bytes that the asker has from an earlier try.
type Want struct {
	Hash job.Hash
	From int64
}

func (r Request) encode() []byte {
	b := appendText(appendText(nil, string(r.Job)), r.Pass)
	b = binary.AppendUvarint(b, uint64(len(r.Wants)))
	for _, w := range r.Wants {
		b = binary.AppendUvarint(append(b, w.Hash[:]...), uint64(w.From))
	}
	return b
}

// ReadRequest reads the request that starts a stream.
func ReadRequest(stream io.Reader) (Request, error) {
	r := bufio.NewReader(stream)
	id, err := readText(r)
	if err != nil {
		return Request{}, err
	}
	request := Request{Job: job.ID(id)}
	if request.Pass, err = readText(r); err != nil {
		return Request{}, err
	}
	count, err := readNumber(r, MaxWants)
	for ; err == nil && count > 0; count-- {
		var w Want
		if _, err = io.ReadFull(r, w.Hash[:]); err == nil {
			w.From, err = readNumber(r, math.MaxInt64)
		}
		request.Wants = append(request.Wants, w)
	}
	return request, err
}

// maxText bounds a job's ID and its pass.
const maxText = 1 << 10

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func readText(r *bufio.Reader) (string, error) {
	length, err := readNumber(r, maxText)
	if err != nil {
		return "", err
	}
	text := make([]byte, length)
	_, err = io.ReadFull(r, text)
	return string(text), err
}

func readNumber(r io.ByteReader, limit int64) (int64, error) {
	n, err := binary.ReadUvarint(r)
	if err == nil && n > uint64(limit) {
		err = errors.New("a number is out of range")
	}
	return int64(n), err
}

// Download sends a request, and calls take with the whole size of each of its Wants
// and the bytes from its From on. take must verify them, and read them all or fail.
func Download(stream io.ReadWriter, request Request, take func(k int, size int64, rest io.Reader) error) error {
	if _, err := stream.Write(request.encode()); err != nil {
		return err
	}
	r := newReceiver(stream)
	defer r.release()
	for k, w := range request.Wants {
		size, err := readNumber(r, math.MaxInt64)
		if err != nil {
			return err
		}
		if size < w.From {
			return fmt.Errorf("the node offered %d bytes of %x, of which %d are here", size, w.Hash[:6], w.From)
		}
		if err := take(k, size, io.LimitReader(r, size-w.From)); err != nil {
			return err
		}
	}
	return nil
}
