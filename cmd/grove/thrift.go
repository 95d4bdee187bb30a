package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/grovegrid/grove/overlay/beat"
)

// A node is at rest once it allocates under restingBytes in restTime, and has worked if it
// has allocated workedBytes since it last gave memory back.
const (
	restTime                  = 5 * time.Second
	restingBytes, workedBytes = 256 << 10, 2 << 20
)

// thrift follows the count of all bytes ever allocated.
type thrift struct{ looked, freed uint64 }

func (t *thrift) due(allocated uint64) bool {
	due := allocated-t.looked < restingBytes && allocated-t.freed >= workedBytes
	if t.looked = allocated; due {
		t.freed = allocated
	}
	return due
}

// giveMemoryBack does so whenever the node comes to rest. With nothing to set off a
// collection, the runtime would take several minutes.
func giveMemoryBack(ctx context.Context) {
	var t thrift
	for allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}; ; {
		select {
		case <-ctx.Done():
			return
		case <-beat.After(restTime):
		}
		if metrics.Read(allocated); t.due(allocated[0].Value.Uint64()) {
			runtime.GC() // a pool keeps its buffers through one collection
			debug.FreeOSMemory()
		}
	}
}
