package main

import "testing"

func TestMemoryIsGivenBackOnceAfterWork(t *testing.T) {
	var memory thrift
	var allocated uint64
	for k, look := range []struct {
		more uint64
		due  bool
	}{{50 << 20, false}, {restingBytes, false}, {1000, true}, {1000, false}, {restingBytes, false}, {0, false}, {workedBytes, false}, {0, true}} {
		if allocated += look.more; memory.due(allocated) != look.due {
			t.Errorf("look %d: due is not %v", k, look.due)
		}
	}
}
