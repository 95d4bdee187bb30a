package pack

import (
	"io"

	"github.com/grovegrid/grove/node/hashed"
)

// copyExactly is io.CopyN in large steps, without a new buffer for each file.
func copyExactly(to io.Writer, from io.Reader, size int64) error {
	buffer := hashed.Buffers.Get().(*hashed.Buffer)
	defer hashed.Buffers.Put(buffer)
	// A file's ReadFrom would make its own.
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, size), buffer[:])
	if err == nil && n < size {
		return io.EOF
	}
	return err
}
