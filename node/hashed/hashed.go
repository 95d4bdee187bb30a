// Package hashed writes large files while it hashes them. It imports nothing of Grove.
package hashed

import (
	"hash"
	"io"
	"os"
	"sync"
)

const (
	// Step is the size of write that a File is fastest with.
	Step = 256 << 10
	// minShared is the least that is worth hashing on another core.
	minShared = Step / 2
	// sendEvery is how much of a durable file may wait in memory before it is sent to the disk.
	sendEvery = 2 << 20
)

// Buffer is room for one Step.
type Buffer [Step]byte

// Buffers holds each *Buffer that is not in use.
var Buffers = sync.Pool{New: func() any { return new(Buffer) }}

// Copy copies up to limit bytes in large steps, without a new buffer for each file.
func Copy(to io.Writer, from io.Reader, limit int64) (int64, error) {
	buffer := Buffers.Get().(*Buffer)
	defer Buffers.Put(buffer)
	// A file's ReadFrom would make its own.
	return io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, limit), buffer[:])
}

// File appends to a file and to a hash. After a failure the two may differ.
type File struct {
	To   *os.File
	Hash hash.Hash
	// Durable says that the file will be synced. The disk then works meanwhile, and the sync is short.
	Durable bool

	unsent int
}

func (f *File) Write(p []byte) (int, error) {
	if len(p) < minShared {
		f.Hash.Write(p)
	} else {
		var hashing sync.WaitGroup
		hashing.Go(func() { f.Hash.Write(p) })
		defer hashing.Wait()
	}
	n, err := f.To.Write(p)
	if f.unsent += n; f.Durable && f.unsent >= sendEvery {
		f.unsent = 0
		StartSync(f.To)
	}
	return n, err
}
