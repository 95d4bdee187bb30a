package node

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const mebibyte = 1 << 20

// noise is content that does not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// folder is inputs by path. One named "own/N" goes to task N, and the others to every task.
type folder map[string]string

func (f folder) catalog(t *testing.T, total int) *catalog.Catalog {
	var entries []catalog.Entry
	for path, text := range f {
		e := catalog.Entry{Path: path, Mode: 0o644, Size: int64(len(text)), Hash: sha256.Sum256([]byte(text))}
		var task job.Index
		if _, err := fmt.Sscanf(path, "own/%d", &task); err == nil {
			e.Tasks = job.Span(task, task)
		}
		entries = append(entries, e)
	}
	files, err := catalog.New(entries, total)
	check(t, err)
	return files
}

func (f folder) open(e *catalog.Entry) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(f[e.Path])), nil
}

func shell(tasks uint32, text string) *job.Spec {
	return &job.Spec{
		Program: "/bin/sh", Args: []string{"sh", "-c", text, "sh", "{}"}, Path: "/usr/bin:/bin",
		Axes: []job.Axis{{First: 1, Step: 1, Count: tasks}},
	}
}

func (p *peer) submitWith(f folder, spec *job.Spec) string {
	p.t.Helper()
	if len(f) > 0 {
		files := f.catalog(p.t, spec.Total())
		check(p.t, p.Upload(p.ctx, files, f.open))
		spec.Inputs = files.Inputs(spec.Total())
	}
	id, err := p.Submit(p.ctx, spec)
	check(p.t, err)
	return string(id)
}

// outputs waits for a job to succeed, and returns what each task printed.
func (p *peer) outputs(id string) (texts []string) {
	p.t.Helper()
	results, last := p.follow(id, api.ByIndex, api.Cursor{})
	for _, r := range results {
		if r.Outcome != job.Succeeded {
			p.t.Fatalf("task %d: %s %s", r.Index, r.Reason, r.Stderr.Inline)
		}
		texts = append(texts, strings.TrimSpace(string(p.stdout(id, r))))
	}
	equal(p.t, "state", last.State, api.StateSucceeded)
	return texts
}

// sums runs one task, and checks that it read the file "data" as f has it.
func (p *peer) sums(f folder) string {
	p.t.Helper()
	id := p.submitWith(f, shell(1, `sha256sum <data | cut -c1-64`))
	equal(p.t, "digest", p.outputs(id), []string{digest(f["data"])})
	return id
}

// stored returns the files in a node's store of inputs, with their sizes.
func (p *peer) stored() (sizes map[string]int64, total int64) {
	sizes = map[string]int64{}
	_ = filepath.WalkDir(filepath.Join(p.home.Dir, "inputs"), func(path string, d fs.DirEntry, _ error) error {
		if info, err := d.Info(); err == nil && !d.IsDir() {
			sizes[path], total = info.Size(), total+info.Size()
		}
		return nil
	})
	return sizes, total
}

func (p *peer) storedPath(text string) string {
	return filepath.Join(p.home.Dir, "inputs", "v1", digest(text))
}

// wires counts the bytes between nodes, and can break a connection once.
type wires struct {
	mu      sync.Mutex
	passed  map[overlay.ID]int // to or from each node
	breakIn int                // bytes from now, if above 0
	broke   bool
	delay   atomic.Int64 // of each large read or write
}

type tappedConn struct {
	net.Conn
	w        *wires
	from, to overlay.ID
}

func (c tappedConn) count(n int, err error) (int, error) {
	if n > 8<<10 {
		time.Sleep(time.Duration(c.w.delay.Load()))
	}
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	c.w.passed[c.from] += n
	c.w.passed[c.to] += n
	if c.w.breakIn > 0 {
		if c.w.breakIn -= n; c.w.breakIn <= 0 {
			c.w.broke, _ = true, c.Close()
		}
	}
	return n, err
}

func (c tappedConn) Read(p []byte) (int, error)  { return c.count(c.Conn.Read(p)) }
func (c tappedConn) Write(p []byte) (int, error) { return c.count(c.Conn.Write(p)) }

// mebibytes returns the whole MiB that have passed to or from a node since the last call.
func (w *wires) mebibytes(p *peer) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.passed)
	return w.passed[p.info.ID] / mebibyte
}

func (w *wires) breakAfter(bytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.breakIn, w.broke = bytes, false
}

func (w *wires) up(t *testing.T, opts Options) *peer {
	t.Helper()
	if opts.Home.Dir == "" {
		opts.Home = newHome(t)
	}
	opts.tendEvery = 20 * time.Millisecond
	opts.Shaper = func(c net.Conn, from, to overlay.ID) net.Conn { return tappedConn{c, w, from, to} }
	return needConfinement(launch(t, opts).connected())
}

func newWires() *wires { return &wires{passed: map[overlay.ID]int{}} }

// pair starts an origin without slots, and a worker.
func pair(t *testing.T, edit func(*Options)) (w *wires, a, b *peer) {
	t.Parallel()
	w = newWires()
	a = w.up(t, Options{Settings: settings("a", 0)})
	opts := Options{Settings: a.invited(api.Terms{}, settings("b", 2))}
	if edit != nil {
		edit(&opts)
	}
	b = w.up(t, opts)
	a.sees(2)
	return w, a, b
}

func TestEachTaskGetsItsOwnInputsAndTheCommonOnes(t *testing.T) {
	_, a, _ := pair(t, nil)
	f, want := folder{"common": "all ", "empty": "", "deep/er/large": noise(1, 2*mebibyte)}, []string{}
	for task := 1; task <= 30; task++ {
		f[fmt.Sprint("own/", task)] = fmt.Sprint("mine ", task/2)
		want = append(want, fmt.Sprintf("all mine %d %s", task/2, digest(f["deep/er/large"])))
	}
	id := a.submitWith(f, shell(30, `echo $(cat common empty own/*) $(sha256sum <deep/er/large | cut -c1-64)`))
	equal(t, "outputs", a.outputs(id), want)
	files, err := a.Catalog(a.ctx, id)
	check(t, err)
	equal(t, "catalog", files.Hash(), f.catalog(t, 30).Hash())
}

func TestACommonInputCrossesToASiteOnceAndThenNotAtAll(t *testing.T) {
	t.Parallel()
	w := newWires()
	a := w.up(t, Options{Settings: settings("a", 0)})
	for _, name := range []string{"b", "c", "d"} {
		far := settings(name, 1)
		far.Site = "far"
		w.up(t, Options{Settings: a.invited(api.Terms{}, far)})
	}
	a.sees(4)
	w.delay.Store(int64(time.Millisecond)) // so that the others ask while the first is fetching
	f := folder{"data": noise(1, 6*mebibyte)}
	id := a.submitWith(f, shell(12, `sleep 0.1; sha256sum <data | cut -c1-64`))
	for _, sum := range a.outputs(id) {
		equal(t, "digest", sum, digest(f["data"]))
	}
	equal(t, "MiB from the origin", w.mebibytes(a), 6)

	f["other"] = "makes another catalog"
	files := f.catalog(t, 1)
	check(t, a.Upload(a.ctx, files, func(e *catalog.Entry) (io.ReadCloser, error) {
		equal(t, "uploaded", e.Path, "other")
		return f.open(e)
	}))
	a.sums(f)
	equal(t, "MiB for a second job", w.mebibytes(a), 0)
}

func TestTransfersGoOnAfterABreak(t *testing.T) {
	w, a, _ := pair(t, nil)
	f := folder{"data": noise(1, 48*mebibyte)}
	w.breakAfter(36 * mebibyte)
	a.sums(f)
	// What was on its way is lost, which is at most the stream's window of 16 MiB.
	if got := w.mebibytes(a); !w.broke || got > 48+17 {
		t.Errorf("%d MiB passed for an input of 48; broken: %v", got, w.broke)
	}
	w.breakAfter(36 * mebibyte)
	id := a.submitWith(f, shell(1, `cat data`))
	results, _ := a.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "output", digest(string(a.stdout(id, results[0]))), digest(f["data"]))
	if got := w.mebibytes(a); !w.broke || got > 48+17 {
		t.Errorf("%d MiB passed for an output of 48; broken: %v", got, w.broke)
	}
}

func TestTheCacheStaysUnderItsLimit(t *testing.T) {
	limit := new(balancer.Bytes(5 * mebibyte))
	w, a, b := pair(t, func(o *Options) { o.Settings.Cache, o.retention = limit, keepsNoCopy })
	small := func() bool { _, total := b.stored(); return total <= int64(*limit) }
	f := folder{}
	for task := 1; task <= 8; task++ {
		f[fmt.Sprint("own/", task)] = noise(byte(task), 3*mebibyte/2)
	}
	for k, sum := range a.outputs(a.submitWith(f, shell(8, `sha256sum own/* | cut -c1-64`))) {
		equal(t, "digest", sum, digest(f[fmt.Sprint("own/", k+1)]))
	}
	eventually(t, "the cache is small after 12 MiB", small)
	first, second := folder{"data": noise(20, 3*mebibyte)}, folder{"data": noise(21, 3*mebibyte)}
	a.sums(first)
	a.sums(second)
	equal(t, "small while two jobs hold their parts", small(), false)
	b.stop() // which ends the jobs' holds sooner than the core would
	b = w.up(t, Options{Home: b.home, Settings: config.Node{Cache: limit}, retention: keepsNoCopy})
	equal(t, "small after the jobs", small(), true)
	a.sees(2)
	w.mebibytes(a)
	a.sums(second)
	equal(t, "MiB for the input that was used last", w.mebibytes(a), 0)
	a.sums(first)
	equal(t, "MiB for the one that was evicted", w.mebibytes(a), 3)

	results, _ := a.follow(a.submitWith(folder{"data": noise(22, 6*mebibyte)}, shell(1, `true`)), api.ByIndex, api.Cursor{})
	if r := results[0]; r.Outcome != job.NotStarted || !strings.Contains(r.Reason, "cache holds 5.0 MiB") {
		t.Errorf("a task whose input is larger than the cache: %+v", r.Exit)
	}
}

// damage flips a byte of some stored text.
func (p *peer) damage(text string) {
	p.t.Helper()
	sizes, _ := p.stored()
	for path := range sizes {
		data, err := os.ReadFile(path)
		check(p.t, err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			data[at] ^= 1
			check(p.t, os.WriteFile(path, data, 0o600))
			check(p.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
			return
		}
	}
	p.t.Fatal("the text is not stored")
}

func TestDamagedContentIsNeverGivenToATask(t *testing.T) {
	_, a, b := pair(t, nil)
	for _, size := range []int{100, 2 * mebibyte} {
		f := folder{"data": noise(1, size), "other": "beside it"}
		a.sums(f)
		b.damage(f["data"])
		a.damage(f["data"])
		a.sums(f)
	}
}

func TestAnOriginKeepsInputsUntilRmAndRefreshMendsThem(t *testing.T) {
	t.Parallel()
	s := settings("a", 1)
	s.Cache = new(balancer.Bytes(1))
	a := up(t, newHome(t), s)
	f := folder{"data": noise(1, 2*mebibyte), "verdict": "exit 1"}
	id := a.submitWith(f, shell(1, `sha256sum <data | cut -c1-64; . ./verdict`))
	retried := func(retried api.Retried, err error) job.Result {
		t.Helper()
		check(t, err)
		results, _ := a.follow(id, api.ByArrival, retried.From)
		return results[0]
	}
	equal(t, "the first try", retried(api.Retried{}, nil).Outcome, job.Exited)
	a.stop()

	a = up(t, a.home, s)
	equal(t, "after a restart", string(retried(a.Retry(a.ctx, id)).Stdout.Inline), digest(f["data"])+"\n")
	a.damage(f["data"])
	if r := retried(a.Retry(a.ctx, id)); r.Outcome != job.NotStarted || !strings.Contains(r.Reason, "retry --refresh") {
		t.Errorf("with a damaged input: %+v", r.Exit)
	}
	f["verdict"] = "exit 0"
	files := f.catalog(t, 1)
	check(t, a.Upload(a.ctx, files, f.open))
	equal(t, "with new inputs", retried(a.Refresh(a.ctx, id, files, job.Needs{})).Outcome, job.Succeeded)
	a.stop()

	a = up(t, a.home, s)
	kept, err := a.Catalog(a.ctx, id)
	check(t, err)
	equal(t, "the revised catalog", kept.Hash(), files.Hash())
	_, err = a.Remove(a.ctx, id, true)
	check(t, err)
	sizes, _ := a.stored()
	equal(t, "files after rm", sizes, map[string]int64{})
}

func TestAnInputThatChangesOrWasNotSentIsRefused(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	f := folder{"a": "listed", "b": noise(1, 8*mebibyte)}
	files := f.catalog(t, 1)
	for _, source := range []client.Source{folder{"a": "edited", "b": f["b"]}.open, folder{"a": "cut", "b": f["b"]}.open} {
		refused(t, a.Upload(a.ctx, files, source), api.Invalid, `"a" changed`)
	}
	spec := shell(1, `true`)
	spec.Inputs = files.Inputs(1)
	_, err := a.Submit(a.ctx, spec)
	refused(t, err, api.Invalid, "does not have the job's inputs")
}
