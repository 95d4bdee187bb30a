package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/grovegrid/grove/node/runner/cell"
)

// entry is the function that WASI runs.
const entry = "_start"

// module is a compiled program, and what its tasks share.
type module struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	places   cell.Places
	memory   memory
	heap     heap
	littered bool // the last task may have left files in Home or Temp
}

// load compiles a module, or takes over the code that another host compiled.
// An error is the machine's fault, and a refusal the module's.
func load(order *cell.Load) (m *module, loaded cell.Loaded, err error) {
	m = &module{places: order.Places}
	heap := &m.heap
	debug.SetGCPercent(100)
	defer func() {
		debug.SetGCPercent(-1)
		debug.FreeOSMemory()
		heap.collected = allocated()
	}()
	work, err := os.OpenRoot(order.Places.Work)
	if err != nil {
		return nil, loaded, err
	}
	program, err := work.ReadFile(order.Program)
	if err := errors.Join(err, work.Close()); err != nil {
		return nil, loaded, err
	}

	// wazero gives out and takes compiled code only as files in a folder.
	dir := filepath.Join(order.Places.Temp, "code")
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err == nil && len(order.Code) > 0 {
		name, code, _ := bytes.Cut(order.Code, []byte{0})
		err = os.WriteFile(filepath.Join(dir, string(name)), code, 0o600)
	}
	if err != nil {
		return nil, loaded, err
	}
	ctx := context.Background()
	m.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache).WithDebugInfoEnabled(false))
	if _, err := wasi_snapshot_preview1.Instantiate(experimental.WithFunctionListenerFactory(ctx, heap), m.runtime); err != nil {
		return nil, loaded, err
	}
	if m.compiled, err = m.runtime.CompileModule(ctx, joinData(program)); errors.As(err, new(*fs.PathError)) {
		return nil, loaded, err
	} else if err != nil {
		return nil, cell.Loaded{Refusal: "it is not a valid WebAssembly 2.0 module: " + err.Error()}, nil
	}
	if loaded.Refusal = misfit(m.compiled); loaded.Refusal == "" && len(order.Code) == 0 {
		loaded.Code, err = compiledCode(dir)
	}
	return m, loaded, err
}

// misfit says why a module is not a command for WASI preview 1, if it is not.
func misfit(compiled wazero.CompiledModule) string {
	for _, f := range compiled.ImportedFunctions() {
		if from, name, _ := f.Import(); from != wasi_snapshot_preview1.ModuleName {
			return fmt.Sprintf("it imports %.80q from %.80q, which is not WASI preview 1: build it for wasip1", name, from)
		}
	}
	if compiled.ExportedFunctions()[entry] == nil {
		return "it has no " + entry + " function: build it as a command for wasip1, not as a library"
	}
	return ""
}

// compiledCode returns the name of the one file in a cache, a NUL, and its
// content. There is none where wazero interprets.
func compiledCode(dir string) ([]byte, error) {
	files, err := fs.Glob(os.DirFS(dir), "*/*")
	if len(files) == 0 {
		return nil, err
	}
	code, err := os.ReadFile(filepath.Join(dir, files[0]))
	return append([]byte(files[0]+"\x00"), code...), err
}
