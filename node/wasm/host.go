// Package wasm is the host: the helper process in which a slot runs the tasks of
// one WebAssembly module, on wazero with WASI preview 1. docs/wasm.md says what a
// module can and cannot do.
//
// A host is the node's own binary, started as cell.HostName, and branches off in
// this package's init. It bounds what a module can reach and allocate. It cannot
// interrupt one, so its node does that from outside. Of Grove, it may import only
// node/pack and node/runner/cell.
package wasm

import (
	"bytes"
	"io"
	"os"

	"github.com/grovegrid/grove/node/runner/cell"
)

// Root is the task's working directory as a module sees it, and Home and Temp
// are its other two folders.
const (
	Root = "/"
	Home = "/.cell/home"
	Temp = "/.cell/tmp"
)

// chunkSize is the most output in one frame.
const chunkSize = 64 << 10

func init() {
	if len(os.Args) != 1 || os.Args[0] != cell.HostName {
		return
	}
	conn := cell.NewConn(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout})
	// Packages are initialized on the main thread, so modules run on the thread that yields.
	_ = serve(conn) // the node sees the end
	os.Exit(1)
}

type frame struct {
	kind cell.Kind
	body []byte
}

// listen ends the process when the node hangs up, even while a module runs.
func listen(conn *cell.Conn, frames chan<- frame) {
	for {
		kind, body, err := conn.Receive()
		if err != nil {
			os.Exit(0)
		}
		frames <- frame{kind, bytes.Clone(body)}
	}
}

func serve(conn *cell.Conn) error {
	frames := make(chan frame)
	go listen(conn, frames)
	var m *module
	err := conn.Send(cell.KindReady, &cell.Ready{})
	for err == nil {
		switch f := <-frames; {
		case f.kind == cell.KindSetup: // no cell came first to take it
			err = settle(f.body)
		case f.kind == cell.KindLoad && m == nil:
			var order cell.Load
			if _, err = cell.Decode(f.body, &order); err == nil {
				var loaded cell.Loaded
				if m, loaded, err = load(&order); err != nil {
					loaded.Failure = err.Error()
				}
				loaded.CPU = processorTime()
				err = conn.Send(cell.KindLoaded, &loaded)
			}
		case f.kind == cell.KindCall && m != nil:
			var call cell.Call
			if _, err = cell.Decode(f.body, &call); err == nil {
				record := m.run(&call, output{conn, 0}, output{conn, 1})
				err = conn.Send(cell.KindRecord, &record)
			}
		default:
			err = cell.ErrGarbled
		}
	}
	return err
}

func settle(body []byte) error {
	var setup cell.Setup
	if _, err := cell.Decode(body, &setup); err != nil || !setup.Idle {
		return err
	}
	return takeIdlePriority()
}

// output holds nothing back, so a task that is killed loses none of what it wrote.
type output struct {
	conn   *cell.Conn
	stream int
}

func (o output) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		data := p[n:min(n+chunkSize, len(p))]
		n, err = n+len(data), o.conn.Send(cell.KindChunk, &cell.Chunk{Stream: o.stream, Data: data})
	}
	return n, err
}
