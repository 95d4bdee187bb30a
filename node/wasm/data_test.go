package wasm

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

// withData returns a module that has one page of memory, and that data section.
func withData(section []byte) []byte {
	return appendSized([]byte("\x00asm\x01\x00\x00\x00\x05\x03\x01\x00\x01\x0b"), section)
}

// image returns a module's initial memory according to wazero, or nil.
func image(t *testing.T, module []byte) []byte {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer func() { _ = runtime.Close(t.Context()) }()
	instance, err := runtime.Instantiate(t.Context(), module)
	if err != nil {
		return nil
	}
	content, _ := instance.Memory().Read(0, instance.Memory().Size())
	return content
}

func TestJoiningDataKeepsTheInitialMemory(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		base := rapid.SampledFrom([]uint64{0, 65300}).Draw(r, "base")
		segments := rapid.SliceOf(rapid.Custom(func(r *rapid.T) segment {
			return segment{base + rapid.Uint64Range(0, 240).Draw(r, "at"), rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(r, "data")}
		})).Draw(r, "segments")
		if rapid.Bool().Draw(r, "sorted") {
			slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.at, b.at) })
		}
		module := withData(writeSegments(segments))
		if want := image(t, module); !bytes.Equal(image(t, joinData(module)), want) || base == 0 && want == nil {
			r.Fatal("the memory differs")
		}
	})
	apart := withData([]byte("\x02\x00\x41\x01\x0b\x01a\x00\x41\x04\x0b\x01b"))
	if got := joinData(apart); !bytes.HasSuffix(got, []byte("\x0b\x04a\x00\x00b")) {
		t.Errorf("two segments became %q", got)
	}
}

func FuzzJoinData(f *testing.F) {
	for _, seed := range []string{"", "\x01\x01\x01a", "\x01\x00\x41\x7f\x0b\x01a", "\x02\x00\x41\x01\x0b\x01a\x00\x41\x04\x0b\x01b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		joinData(section)
		module := withData(section)
		if joined := joinData(module); !bytes.Equal(joined, module) {
			if want := image(t, module); want != nil && !bytes.Equal(image(t, joined), want) {
				t.Error("the memory differs")
			}
		}
	})
}
