package catalog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/job"
)

func file(path string, size int64, tasks job.Set) Entry {
	e := Entry{Path: path, Mode: 0o644, Size: size, Tasks: tasks}
	copy(e.Hash[:], path)
	return e
}

func link(path, target string) Entry { return Entry{Path: path, Kind: Link, Target: target} }

func TestWhatCouldLeaveTheFolderIsRefused(t *testing.T) {
	for cause, cases := range map[string][][]Entry{
		"plain path": {{file("", 1, nil)}, {file("/a", 1, nil)}, {file("../a", 1, nil)}, {file("a/../b", 1, nil)}, {file("a//b", 1, nil)}, {file("a\x00", 1, nil)}},
		"outside":    {{link("a", "/etc")}, {link("a", "..")}, {link("a/b", "../..")}, {link("d/a", "here/../..")}, {link("a", "")}},
		"not a folder": {
			{link("a", "b"), file("a.txt", 1, nil), file("a/c", 1, nil)},
			{file("a", 1, nil), file("a/b/c", 1, nil)},
		},
		"limit":         {{file(strings.Repeat("a", MaxPathBytes+1), 1, nil)}, {file("a", MaxFileBytes+1, nil)}},
		"does not have": {{file("a", 1, job.Span(2, 5))}},
	} {
		for _, entries := range cases {
			if _, err := New(entries, 3); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%.80v: got %v, want %q", entries, err, cause)
			}
		}
	}
}

func TestInputsSplitIntoPartsAndOwn(t *testing.T) {
	c, err := New([]Entry{
		file("script", 100, nil), file("model", 9<<20, job.Span(1, 4)), file("half", 2<<20, job.Span(1, 2)),
		file("large own", 4<<20, job.Span(3, 3)), file("small shared", 40, job.Span(1, 2)), file("empty", 0, nil),
	}, 4)
	if err != nil {
		t.Fatal(err)
	}
	in := c.Inputs(4)
	var got []string
	for _, p := range in.Parts {
		got = append(got, fmt.Sprint(int64(p.Size), " ", p.Tasks))
	}
	if want := []string{fmt.Sprint(c.Size()+100, " "), "9437184 ", "2097152 1-2"}; !slices.Equal(got, want) || in.Own != 1<<20+20 {
		t.Errorf("parts %q and own %d, want %q", got, in.Own, want)
	}
	if common, own := c.Common(&in), c.Own(&in, job.Span(2, 3)); len(common) != 1 || common[0].Size != 100 || len(own) != 2 {
		t.Errorf("common %v, own %v", common, own)
	}
}

func TestPartsStayWithinTheLimitsOfAManifest(t *testing.T) {
	const files, seeds = 100, 500
	entries := make([]Entry, files)
	for k := range entries {
		entries[k] = file(fmt.Sprint(k), minPart, nil)
		for seed := range seeds {
			entries[k].Tasks.Insert(job.Index(seed*files + k + 1))
		}
	}
	c, err := New(entries, files*seeds)
	if err != nil {
		t.Fatal(err)
	}
	in, ranges := c.Inputs(files*seeds), 0
	for k, p := range in.Parts[1:] {
		if ranges += len(p.Tasks); !c.Entries()[k].Tasks.Without(p.Tasks).Empty() {
			t.Errorf("part %d leaves out some of its tasks", k+1)
		}
	}
	if len(in.Parts) != job.MaxParts || ranges > job.MaxPartRanges || in.Own == 0 {
		t.Errorf("%d parts, %d ranges, own %d", len(in.Parts), ranges, in.Own)
	}
}

func TestEachTaskGetsWhatWasListedForIt(t *testing.T) {
	const total = 12
	property.Check(t, func(t *rapid.T) {
		entries := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Entry {
			e := file(rapid.StringMatching(`[ab]/[a-f]`).Draw(t, "path"), 1, nil)
			for _, i := range rapid.SliceOf(rapid.IntRange(1, total)).Draw(t, "tasks") {
				e.Tasks.Insert(job.Index(i))
			}
			return e
		})).Draw(t, "entries")
		made, err := New(slices.Clone(entries), total)
		if err != nil {
			t.Fatal(err)
		}
		c, err := Decode(made.Encode(), total)
		if err != nil || c.Hash() != made.Hash() {
			t.Fatal(err)
		}
		for i := range job.Span(1, total).All() {
			got, want := map[string]bool{}, map[string]bool{}
			for _, e := range entries {
				if e.Tasks.Empty() || e.Tasks.Has(i) {
					want[e.Path] = true
				}
			}
			for _, e := range c.Task(i) {
				got[e.Path] = true
			}
			if !reflect.DeepEqual(got, want) || len(c.Task(i)) != len(want) {
				t.Fatalf("task %d gets %v, want %v", i, got, want)
			}
		}
	})
}

// FuzzDecode makes each catalog that it accepts, and wants no path to lead out.
func FuzzDecode(f *testing.F) {
	c, err := New([]Entry{file("a/b", 3, job.Span(2, 3)), link("a/c", "../d"), link("d", "."), link("e", "a/c/d"), {Path: "f", Kind: Folder}}, 9)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(c.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Decode(data, 9)
		if err != nil {
			return
		}
		if !bytes.Equal(c.Encode(), data) {
			t.Fatal("it encodes differently")
		}
		c.Inputs(9)
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		root, err := os.OpenRoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = root.Close() }()
		for _, e := range c.Entries() {
			if _ = root.MkdirAll(filepath.Dir(e.Path), 0o700); e.Kind == Link {
				_ = root.Symlink(e.Target, e.Path) // a name may be too long for this system
			}
		}
		for _, e := range c.Entries() {
			real, err := filepath.EvalSymlinks(filepath.Join(dir, e.Path))
			if err == nil && !job.Under(filepath.ToSlash(real), filepath.ToSlash(dir)) {
				t.Fatalf("%q leads to %s", e.Path, real)
			}
		}
	})
}
