package outputs

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
)

// Wherever a pack is cut off, each file is its old self or its new, and a second reading mends it.
func TestAFileIsWrittenWholeOrNotAtAll(t *testing.T) {
	var packed bytes.Buffer
	content, files := strings.Repeat("new", 400), []string{"a", "b"}
	to := pack.NewWriter(&packed)
	for _, name := range files {
		if err := to.Add(pack.Entry{Path: name, Mode: 0o644, Size: int64(len(content))}, strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	cut, home := errors.New("cut off"), t.TempDir()
	for size := 0; size < packed.Len(); size += 300 {
		dir := t.TempDir()
		for _, name := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		w, err := New(&job.Spec{}, Options{Dir: dir, Home: home, Layout: Merged, Overwrite: true})
		if err != nil {
			t.Fatal(err)
		}
		if err := w.Add(1, io.MultiReader(bytes.NewReader(packed.Bytes()[:size]), iotest.ErrReader(cut)), false); !errors.Is(err, cut) {
			t.Fatalf("after %d bytes: %v", size, err)
		}
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if got, _ := os.ReadFile(filepath.Join(dir, e.Name())); len(entries) != len(files) || string(got) != "old" && string(got) != content {
				t.Fatalf("after %d bytes, %s has %d, among %d files", size, e.Name(), len(got), len(entries))
			}
		}
		err = errors.Join(w.Add(1, bytes.NewReader(packed.Bytes()), false), w.Err())
		if got, _ := os.ReadFile(filepath.Join(dir, "b")); err != nil || w.files != len(files) || string(got) != content {
			t.Fatalf("after %d bytes, a second reading made it %d files: %v", size, w.files, err)
		}
		_ = w.target.root.Close()
	}
}
