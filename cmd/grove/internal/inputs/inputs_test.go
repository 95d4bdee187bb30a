package inputs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
)

// plant makes a folder of files, each of which holds its name, and of links written as name>target.
func plant(t testing.TB, names ...string) string {
	if runtime.GOOS == "windows" {
		t.Skip("links need privileges")
	}
	dir := t.TempDir()
	for _, name := range names {
		name, target, link := strings.Cut(name, ">")
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err == nil && link {
			err = os.Symlink(strings.Replace(target, "$", dir, 1), file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(name), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func gather(t testing.TB, spec *job.Spec) *Inputs {
	in, err := Gather(spec, filepath.Join(spec.Delivery.Dir, "state"), Hashed)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestLinks(t *testing.T) {
	dir := plant(t, "d/f", "d/.hidden", "d/sub/g", "far/h", "far/again>h", "far/back>../d/f", "far/loop>.", "state/key",
		"d/in>sub", "d/absolute>$/d/f", "d/sub/up>..", "d/out>../far", "d/broken>none", "d/shy>.hidden", "d/keys>../state", "d/self>self")
	const named = "d/ d/absolute>f d/f d/in>sub d/sub/ d/sub/g d/sub/up>.."
	for line, want := range map[string]string{
		"d":          named,
		"d d/in/g":   "d/ d/absolute>f d/f d/in/ d/in/g d/in/up/ d/sub/ d/sub/g d/sub/up>..",
		"d/out":      "d/out/ d/out/again>h d/out/h d/out/loop>.",
		"d/keys/key": "",
		"-i d":       "d/ d/.hidden d/absolute>f d/f d/in>sub d/out/ d/out/again d/out/back d/out/h d/out/loop/ d/shy>.hidden d/sub/ d/sub/g d/sub/up>..",
		"d/sub/new":  "d/sub/",
	} {
		spec := &job.Spec{Args: strings.Fields("p " + line), Delivery: job.Delivery{Dir: dir}}
		if folder, ok := strings.CutPrefix(line, "-i "); ok {
			spec.Args, spec.Delivery.Inputs = []string{"p"}, []string{folder}
		}
		var got []string
		for _, e := range gather(t, spec).Files.Entries() {
			got = append(got, e.Path+[...]string{catalog.Folder: "/", catalog.Link: ">"}[e.Kind]+e.Target)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s:\n got %s\nwant %s", line, strings.Join(got, " "), want)
		}
	}
}

func manyFiles(t testing.TB, n int) *job.Spec {
	names := make([]string, n)
	for k := range names {
		names[k] = fmt.Sprintf("d/%d.txt", k)
	}
	return &job.Spec{Args: []string{"cat"}, Axes: []job.Axis{{List: names}}, Delivery: job.Delivery{Dir: plant(t, names...)}}
}

func TestEachTaskGetsItsOwnFileAndItsHash(t *testing.T) {
	spec := manyFiles(t, 3*listAfter)
	files := gather(t, spec).Files
	for k, name := range spec.Axes[0].List {
		if got := files.Task(job.Index(k + 1)); len(got) != 1 || got[0].Path != name || got[0].Hash != sha256.Sum256([]byte(name)) {
			t.Fatalf("task %d gets %+v", k+1, got)
		}
	}
}

func TestTheDeepestShareIsRequired(t *testing.T) {
	spec := &job.Spec{Args: strings.Fields("p /data/a/1 --to=/data/a/2 /data/ab /database /dev/null"), Delivery: job.Delivery{Dir: t.TempDir()}}
	_, err := gather(t, spec).RequireShares(spec, func() (Grid, error) {
		return Grid{Nodes: []api.Node{{Shares: []string{"/data", "/dev"}}, {Shares: []string{"/data/a", "/unused"}}}}, nil
	})
	if err != nil || !slices.Equal(spec.Needs.Paths, []string{"/data/a", "/data"}) || !spec.Needs.Away {
		t.Errorf("got %+v, %v", spec.Needs, err)
	}
}

func BenchmarkGather10kFiles(b *testing.B) {
	spec := manyFiles(b, 10_000)
	for b.Loop() {
		gather(b, spec)
	}
}

// FuzzProgramHeader reads any bytes as a script's first line, and as a native program's header.
func FuzzProgramHeader(f *testing.F) {
	for _, seed := range []string{"#!/usr/bin/env -S A=b python3 -u\n", "\x7fELF\x02\x01\x01", "MZ", "\xca\xfe\xba\xbe"} {
		f.Add(seed)
	}
	file := filepath.Join(f.TempDir(), "program")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		line, _, _ := strings.Cut(text, "\n")
		if word := Interpreter(file); word != "" && (!strings.HasPrefix(line, "#!") || !strings.Contains(line, word) || platformOf(file) != platform{}) {
			t.Errorf("the interpreter of %q is %q", text, word)
		}
		platformOf(file)
	})
}
