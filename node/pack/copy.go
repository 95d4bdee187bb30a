package pack

import (
	"io"

	"github.com/grovegrid/grove/node/hashed"
)

// copyExactly is io.CopyN in large steps.
func copyExactly(to io.Writer, from io.Reader, size int64) error {
	n, err := hashed.Copy(to, from, size)
	if err == nil && n < size {
		return io.EOF
	}
	return err
}
