package wasm

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	garbageAllowed = 16 << 20
	callsPerLook   = 256
	// maxDescriptor bounds wazero's table of files, which is as long as the highest number in use.
	maxDescriptor = 1 << 16
)

// heap collects the host's garbage while no module's code is running: between
// tasks, and in calls to WASI.
type heap struct {
	collected uint64 // how much had been allocated by then
	calls     uint
}

func allocated() uint64 {
	sample := [1]metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}

func (h *heap) tend() {
	if allocated()-h.collected > garbageAllowed {
		runtime.GC()
		h.collected = allocated()
	}
}

// NewFunctionListener watches one function of WASI.
func (h *heap) NewFunctionListener(f api.FunctionDefinition) experimental.FunctionListener {
	renumbers := f.Name() == "fd_renumber"
	return experimental.FunctionListenerFunc(func(_ context.Context, _ api.Module, _ api.FunctionDefinition, params []uint64, _ experimental.StackIterator) {
		if renumbers && int32(params[1]) >= maxDescriptor {
			panic(fmt.Errorf("a file descriptor must be below %d", maxDescriptor))
		}
		if h.calls++; h.calls%callsPerLook == 0 {
			h.tend()
		}
	})
}
