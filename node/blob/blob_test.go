package blob

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

func named(content string) core.Blob {
	return core.Blob{Hash: sha256.Sum256([]byte(content)), Size: balancer.Bytes(len(content))}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	s, err := Open(dir)
	must(t, err)
	return s
}

func (s *Store) put(j job.ID, r io.Reader, want core.Blob) error {
	w, err := s.Create(j)
	if err == nil {
		err = w.Fill(r, want)
	}
	if err == nil {
		_, err = w.Commit()
	}
	return err
}

func TestABrokenBlobIsResumedOrGoesWithItsJob(t *testing.T) {
	s, content := open(t, t.TempDir()), strings.Repeat("x", minSuspended)+"rest"
	for _, j := range []job.ID{"a", "b"} {
		broken := io.MultiReader(strings.NewReader(content[:minSuspended]), iotest.ErrReader(iotest.ErrTimeout))
		if err := s.put(j, broken, named(content)); !errors.Is(err, iotest.ErrTimeout) {
			t.Fatal(err)
		}
	}
	w := s.Resume("a", named(content).Hash)
	must(t, w.Fill(strings.NewReader("rest"), named(content)))
	_, err := w.Commit()
	must(t, errors.Join(err, s.RemoveJob("b")))
	checkJobs(t, s, "a")
	checkNothingPartial(t, s)
}

func checkJobs(t *testing.T, s *Store, want ...job.ID) {
	t.Helper()
	if got, err := s.Jobs(); err != nil || !slices.Equal(got, want) {
		t.Errorf("jobs %q, %v, want %q", got, err, want)
	}
}

func checkNothingPartial(t *testing.T, s *Store) {
	t.Helper()
	if left, err := os.ReadDir(s.partial); err != nil || len(left) > 0 {
		t.Errorf("unfinished writes: %v, %v", left, err)
	}
}

func TestBlobsFollowEachOtherAndSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	s, stream := open(t, dir), strings.NewReader("onetwo")
	must(t, s.put("a", stream, named("one")))
	must(t, s.put("a", stream, named("two")))
	unfinished, err := s.Create("b")
	must(t, err)
	must(t, unfinished.file.Close())

	s = open(t, dir)
	f, err := s.Open("a", named("two").Hash)
	must(t, err)
	if got, err := io.ReadAll(f); err != nil || string(got) != "two" {
		t.Errorf("read %q, %v", got, err)
	}
	must(t, f.Close())
	checkJobs(t, s, "a")
	checkNothingPartial(t, s)
}

func TestWrongContentIsNotKept(t *testing.T) {
	s, want := open(t, t.TempDir()), named("right")
	for _, content := range []string{"wrong", "righ", ""} {
		if err := s.put("a", strings.NewReader(content), want); !errors.Is(err, ErrMismatch) {
			t.Errorf("%q: %v", content, err)
		}
	}
	if _, err := s.Open("a", want.Hash); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	checkJobs(t, s)
	checkNothingPartial(t, s)
}

func TestRemovalTouchesOneJob(t *testing.T) {
	s, b := open(t, t.TempDir()), named("same")
	for _, j := range []job.ID{"a", "a", "b", "c"} {
		must(t, s.put(j, strings.NewReader("same"), b))
	}
	for range 2 {
		must(t, s.Remove("a", b.Hash))
		must(t, s.RemoveJob("b"))
	}
	if s.Has("a", b.Hash) || s.Has("b", b.Hash) || !s.Has("c", b.Hash) {
		t.Error("removed the wrong blobs")
	}
	checkJobs(t, s, "c")
}

func TestAJobsIDIsNeverAPath(t *testing.T) {
	dir := t.TempDir()
	s := open(t, filepath.Join(dir, "store"))
	must(t, s.put("../../out", strings.NewReader("x"), named("x")))
	must(t, s.RemoveJob(""))
	must(t, s.RemoveJob(".."))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("beside the store: %v", entries)
	}
	checkJobs(t, s, "../../out")
}

func TestTheNameOfAJobsFolderIsSyncedOnceForAsLongAsItLasts(t *testing.T) {
	s, err := Open(t.TempDir())
	must(t, err)
	var roots, folders atomic.Int64
	s.syncDir = func(path string) error {
		if path == s.jobs {
			roots.Add(1)
		} else {
			folders.Add(1)
		}
		return nil
	}
	store := func(count int) (blobs []core.Blob) {
		var commits []func() (core.Blob, error)
		for k := range count {
			w, err := s.Create("job")
			must(t, err)
			_, err = w.Write([]byte{byte(k)})
			must(t, err)
			commits = append(commits, w.CommitSoon())
		}
		for _, committed := range commits {
			b, err := committed()
			must(t, err)
			blobs = append(blobs, b)
		}
		return blobs
	}
	store(1)
	blobs := store(2 * commitsAtOnce)
	if roots.Load() != 1 || folders.Load() != 2*commitsAtOnce+1 {
		t.Errorf("the store's folder was synced %d times, and the job's %d", roots.Load(), folders.Load())
	}
	for _, b := range blobs {
		if !s.Has("job", b.Hash) {
			t.Fatalf("blob %x is missing", b.Hash)
		}
		must(t, s.Remove("job", b.Hash))
	}
	if store(1); roots.Load() != 2 {
		t.Errorf("the store's folder was synced %d times, for two folders in it", roots.Load())
	}
}
