package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/beat"
)

// stock is the inputs of one revision of a job, for as long as the node has a part in it.
type stock struct {
	manifest *job.Manifest
	hold     *content.Hold   // on its parts
	ctx      context.Context // of its fetches
	end      context.CancelFunc
	// coordinator is where its tasks' own inputs last came from.
	coordinator atomic.Pointer[overlay.Contact]

	// reader keeps a bundle open from one of a task's files to the next.
	reader  *content.Reader
	reading sync.Mutex

	decoding sync.Mutex
	decoded  atomic.Pointer[catalog.Catalog]
	listed   atomic.Pointer[map[job.Hash]bool] // made for the first volunteer that asks
}

// catalog decodes the job's catalog, which must be in the store.
func (s *stock) catalog(store *content.Store) (*catalog.Catalog, error) {
	s.decoding.Lock()
	defer s.decoding.Unlock()
	if s.decoded.Load() == nil {
		files, err := readCatalog(store, s.manifest.Inputs.Parts[0].Hash, s.manifest.Total())
		if err != nil {
			return nil, err
		}
		s.decoded.Store(files)
	}
	return s.decoded.Load(), nil
}

func (s *stock) release() {
	s.end()
	s.hold.Release()
	s.reading.Lock()
	defer s.reading.Unlock()
	s.reader.Close()
}

func (s *stock) open(h job.Hash) (io.ReadCloser, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	return s.reader.Detach(h)
}

func readCatalog(store *content.Store, h job.Hash, total int) (*catalog.Catalog, error) {
	data, err := store.ReadAll(h, catalog.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("read the list of the job's inputs: %w", err)
	}
	return catalog.Decode(data, total)
}

// stocks does no I/O under its lock, so the control loop may take it.
type stocks struct {
	life  context.Context
	store *content.Store

	mu    sync.Mutex
	jobs  map[job.ID][]*stock
	users map[job.ID]int
}

func newStocks(life context.Context, store *content.Store) *stocks {
	return &stocks{life: life, store: store, jobs: map[job.ID][]*stock{}, users: map[job.ID]int{}}
}

// of returns the stock of a manifest that has inputs.
func (t *stocks) of(m *job.Manifest) *stock {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.jobs[m.ID] {
		if s.manifest.Inputs.Parts[0].Hash == m.Inputs.Parts[0].Hash {
			return s
		}
	}
	s := &stock{manifest: m, hold: t.store.Hold(), reader: t.store.Reader()}
	s.coordinator.Store(&m.Origin)
	s.ctx, s.end = context.WithCancel(t.life)
	t.jobs[m.ID] = append(t.jobs[m.ID], s)
	return s
}

func (t *stocks) all(id job.ID) []*stock {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.jobs[id])
}

// use keeps a job's stocks, and so its fetches, until done is called. Other nodes may
// be waiting for a part that this one no longer needs.
func (t *stocks) use(id job.ID) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.users[id]++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.users[id]--; t.users[id] == 0 {
			delete(t.users, id)
		}
	}
}

func (t *stocks) empty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.jobs) == 0
}

// remove takes out the stocks that are not in use, of the jobs that are over. The oldest
// come first, since a full cache evicts what is released first.
func (t *stocks) remove(over func(job.ID) bool) (removed []*stock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, revisions := range t.jobs {
		if t.users[id] == 0 && over(id) {
			removed = append(removed, revisions...)
			delete(t.jobs, id)
		}
	}
	slices.SortFunc(removed, func(a, b *stock) int { return cmp.Compare(a.manifest.Submitted, b.manifest.Submitted) })
	return removed
}

// releaseStocks leaves to the cache the inputs of jobs that the core has forgotten.
func (n *node) releaseStocks() {
	if n.stocks.empty() {
		return
	}
	var over []*stock
	_ = n.do(n.ctx, func() { over = n.stocks.remove(func(id job.ID) bool { return n.core.Manifest(id) == nil }) })
	for _, s := range over {
		s.release()
	}
}

// tendFiles releases stocks and watches the disk, until the node stops.
func (n *node) tendFiles() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-beat.After(n.tendEvery):
		}
		n.releaseStocks()
		if event, changed := n.lookAtDisk(); changed {
			n.post(event)
		}
	}
}

// taskInputs lists a task's inputs for the runner. What the cache lacks comes from the coordinator first.
func (n *node) taskInputs(m *job.Manifest, task job.Index) ([]runner.Input, error) {
	s := n.stocks.of(m)
	g := n.gather(s.ctx, m, *s.coordinator.Load())
	defer g.hold.Release()
	files, err := g.catalog(s)
	if err != nil {
		return nil, err
	}
	entries := files.Task(task)
	contents := catalog.Contents(entries)
	if need := sizeOf(contents); need > n.content.Limit() && m.Origin.ID != n.self.ID && !n.outbox.keepsCopy(m.ID) {
		return nil, cacheError{need, n.content.Limit()}
	}
	inputs := make([]runner.Input, len(entries))
	for k, e := range entries {
		inputs[k] = runner.Input{Path: e.Path, Mode: e.Mode, Size: e.Size, Link: e.Target, Hash: e.Hash}
		switch e.Kind {
		case catalog.Folder:
			inputs[k].Mode = fs.ModeDir | 0o755
		case catalog.Link:
			inputs[k].Mode = fs.ModeSymlink | fs.ModePerm
		case catalog.File:
			inputs[k].Modified = cmp.Or(e.Modified, time.UnixMilli(m.Submitted).UnixNano())
		}
	}
	return inputs, g.obtain(contents)
}

// openInput reads one of the files that taskInputs listed, even if it was evicted since.
func (n *node) openInput(m *job.Manifest, in runner.Input) (io.ReadCloser, error) {
	if in.Size == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	s := n.stocks.of(m)
	if file, err := s.open(in.Hash); !errors.Is(err, content.ErrMissing) {
		return file, err
	}
	g := n.gather(s.ctx, m, *s.coordinator.Load())
	defer g.hold.Release()
	if err := g.obtain([]catalog.Content{{Hash: in.Hash, Size: in.Size}}); err != nil {
		return nil, err
	}
	return s.open(in.Hash)
}
