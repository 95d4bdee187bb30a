package wasm

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// MaxMemory is all that a module can address.
	MaxMemory = 4 << 30
	// keptMemory is the most that is cleared for the next task, which is faster
	// than having the system hand out the same pages again.
	keptMemory = 32 << 20
)

// memory is a module's linear memory. It lies in reserved address space outside
// Go's heap, so growing copies nothing, and only pages that are touched cost any.
type memory struct {
	reserved []byte
	size     uint64
}

func (m *memory) prepare(limit int64) (err error) {
	if limit = min(limit, MaxMemory); int64(len(m.reserved)) == limit {
		return nil
	}
	m.drop()
	if m.reserved, err = reserve(int(limit)); err != nil {
		return fmt.Errorf("cannot reserve its memory: %w", err)
	}
	return nil
}

// Allocate serves the one memory that a module may have.
func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.reserved)) {
		panic(excess(cell.OutOfMemory))
	}
	if size > m.size && commit(m.reserved[m.size:size]) != nil {
		return nil
	}
	m.size = size
	return m.reserved[:size:size]
}

// Free leaves the work to recycle, as an instance that fails to start is never freed.
func (m *memory) Free() {}

func (m *memory) recycle() {
	if m.size > keptMemory {
		m.drop()
	}
	clear(m.reserved[:m.size])
	m.size = 0
}

func (m *memory) drop() {
	if m.reserved != nil {
		release(m.reserved)
	}
	*m = memory{}
}
