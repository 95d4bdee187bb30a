package wasm

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

// The tests that run modules are node/runner's.

func FuzzLocal(f *testing.F) {
	for _, seed := range []string{"a/b/", "/.", "//a", "../a", "a/../../b", `a\..\..`, "C:/a", "a:stream", "NUL", "a/COM1", "a\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if native, e := local(name); e == 0 && !filepath.IsLocal(native) {
			t.Errorf("%q became %q", name, native)
		}
	})
}

func TestRoomIsWhatTheFilesLeave(t *testing.T) {
	const limit = 1 << 30
	base := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		root, err := os.OpenRoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		d := &folder{root: root, disk: &disk{room: limit, roots: []*os.Root{root}}}
		name := rapid.SampledFrom([]string{"a", "b", "a/b", "c"})
		size := rapid.Int64Range(0, 9000)
		flags := rapid.SampledFrom([]wasi.Oflag{0, wasi.O_APPEND, wasi.O_TRUNC, wasi.O_EXCL})
		onFile := func(do func(*rapid.T, *file)) func(*rapid.T) {
			return func(t *rapid.T) {
				if open := d.disk.open; len(open) > 0 {
					do(t, open[rapid.IntRange(0, len(open)-1).Draw(t, "file")])
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"open": func(t *rapid.T) {
				_, _ = d.OpenFile(name.Draw(t, "name"), wasi.O_RDWR|wasi.O_CREAT|flags.Draw(t, "flag"), 0)
			},
			"mkdir":    func(t *rapid.T) { _ = d.Mkdir(name.Draw(t, "name"), 0) },
			"rmdir":    func(t *rapid.T) { _ = d.Rmdir(name.Draw(t, "name")) },
			"unlink":   func(t *rapid.T) { _ = d.Unlink(name.Draw(t, "name")) },
			"rename":   func(t *rapid.T) { _ = d.Rename(name.Draw(t, "from"), name.Draw(t, "to")) },
			"write":    onFile(func(t *rapid.T, f *file) { _, _ = f.Write(make([]byte, size.Draw(t, "size"))) }),
			"seek":     onFile(func(t *rapid.T, f *file) { _, _ = f.Seek(size.Draw(t, "to"), io.SeekStart) }),
			"truncate": onFile(func(t *rapid.T, f *file) { _ = f.Truncate(size.Draw(t, "size")) }),
			"close":    onFile(func(_ *rapid.T, f *file) { _ = f.Close() }),
		})
		d.disk.close()
		used := int64(-entryCost) // the folder itself is free
		err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if used += entryCost; err == nil && !info.IsDir() {
				used += info.Size()
			}
			return err
		})
		if err != nil || limit-d.disk.room != used {
			t.Fatalf("%d bytes are charged for %d: %v", limit-d.disk.room, used, err)
		}
	})
}
