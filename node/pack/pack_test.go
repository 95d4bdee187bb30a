package pack

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func link(path, target string) Entry {
	return Entry{Path: path, Mode: fs.ModeSymlink | 0o777, Link: target}
}

// packOf gives each file a content of that many x.
func packOf(t rapid.TB, entries ...Entry) []byte {
	var b bytes.Buffer
	w := NewWriter(&b)
	for _, e := range entries {
		must(t, w.Add(e, strings.NewReader(strings.Repeat("x", int(e.Size)))))
	}
	return b.Bytes()
}

// forged is a pack that no Writer would make.
func forged(t rapid.TB, headers ...tar.Header) []byte {
	b := bytes.NewBufferString(header)
	w := tar.NewWriter(b)
	for _, h := range headers {
		must(t, w.WriteHeader(&h))
	}
	return b.Bytes()
}

// folder returns an empty root that is the only entry of its parent.
func folder(t *testing.T) *os.Root {
	dir := filepath.Join(t.TempDir(), "root")
	must(t, os.Mkdir(dir, 0o700))
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestAnyEntriesSurviveAPack(t *testing.T) {
	part := rapid.SampledFrom([]string{"a", "a b", "a.b", "-", "\xff\n", "...", `\`, strings.Repeat("é", 100)})
	property.Check(t, func(t *rapid.T) {
		var entries []Entry
		for _, parts := range rapid.SliceOf(rapid.SliceOfN(part, 3, 3)).Draw(t, "paths") {
			path := strings.Join(parts, "/")
			entries = append(entries, rapid.SampledFrom([]Entry{
				{Path: path, Mode: 0o751, Size: int64(len(path))}, {Path: path}, {Path: path, Mode: fs.ModeDir | 0o700}, link(path, "/"+path),
			}).Draw(t, "entry"))
		}
		slices.SortFunc(entries, func(a, b Entry) int { return Compare(a.Path, b.Path) })
		entries = slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path })
		got, err := List(bytes.NewReader(packOf(t, entries...)))
		if err != nil || !slices.Equal(got, entries) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestExtractMakesWhatStaysInside(t *testing.T) {
	root := folder(t)
	escaping := []Entry{link("d/far", "../../x"), link("d/twisted", "up/.."), link("etc", "/etc")}
	skipped, err := Extract(root, bytes.NewReader(packOf(t,
		Entry{Path: "d/e/run", Mode: 0o700, Size: 3}, escaping[0], escaping[1], link("d/up", ".."),
		Entry{Path: "empty", Mode: fs.ModeDir | 0o755}, escaping[2])))
	if err != nil || !reflect.DeepEqual(skipped, escaping) {
		t.Fatalf("skipped %v, %v", skipped, err)
	}
	content, err := root.ReadFile("d/up/empty/../d/e/run")
	if info, _ := root.Stat("d/e/run"); string(content) != "xxx" || info.Mode() != 0o700 {
		t.Errorf("read %q, %v", content, err)
	}

	// Through d/up, a link would lie two folders higher than its path says.
	if err := Create(root, link("d/up/out", "../x"), nil); !errors.Is(err, ErrEscapes) {
		t.Errorf("a link below a link: %v", err)
	}
	if err := Create(root, Entry{Path: "d/e/run"}, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a file over a file: %v", err)
	}
	must(t, root.Symlink("..", "owners"))
	if err := Create(root, Entry{Path: "owners/x"}, nil); err == nil {
		t.Error("a file was written through a link that was already there")
	}
}

func TestBadPacksAreRefused(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeReg} }
	for cause, data := range map[string][]byte{
		`reads "grove pack 1\n"`: []byte("grove pack 2\n"),
		`"../x" is not a path`:   forged(t, file("../x")),
		`"/x" is not a path`:     forged(t, file("/x")),
		"repeated":               forged(t, file("a"), file("a")),
		"below a file or a link": forged(t, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "."}, file("a/b")),
		`"hard" is not a plain`:  forged(t, tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}),
		`"pipe" is not a plain`:  forged(t, tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}),
		"too long":               forged(t, tar.Header{Name: strings.Repeat("a/", MaxPath) + "a", Format: tar.FormatGNU}),
	} {
		if _, err := List(bytes.NewReader(data)); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %s, got %v", cause, err)
		}
	}
	w := NewWriter(io.Discard)
	w.seq.entries = MaxEntries
	if err := w.Add(Entry{Path: "a"}, nil); !errors.Is(err, ErrInvalid) {
		t.Errorf("one entry too many: %v", err)
	}
}

func TestAFileThatIsCutShortIsNotKept(t *testing.T) {
	root := folder(t)
	data := packOf(t, Entry{Path: "a", Mode: 0o644, Size: 2000})
	if _, err := Extract(root, bytes.NewReader(data[:1000])); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
	if _, err := root.Lstat("a"); err == nil {
		t.Error("it was kept")
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(packOf(f, Entry{Path: "a/b", Mode: 0o644, Size: 2}, link("a/c", "../a"), Entry{Path: "d", Mode: fs.ModeDir}), "a/c/x", "..")
	f.Add(forged(f, tar.Header{Name: "../x"}), "../x", "a")
	f.Fuzz(func(t *testing.T, data []byte, path, target string) {
		root := folder(t)
		_, _ = Extract(root, bytes.NewReader(data))
		// Few mutations keep a header's checksum, so names are also tried by themselves.
		if e := link(path, target); new(sequence).admit(e) == nil {
			_ = Create(root, e, nil)
		}
		top, err := filepath.EvalSymlinks(root.Name())
		must(t, err)
		_ = filepath.WalkDir(filepath.Dir(top), func(name string, _ fs.DirEntry, _ error) error {
			if end, err := filepath.EvalSymlinks(name); err == nil && name != filepath.Dir(top) && !strings.HasPrefix(end+"/", top+"/") {
				t.Errorf("%q leads to %q", name, end)
			}
			return nil
		})
	})
}
