package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
)

// cacheError says that a task's inputs do not fit in the cache.
type cacheError struct{ need, limit int64 }

func (e cacheError) Error() string {
	return fmt.Sprintf("a task's inputs take %s and the node's cache holds %s: raise its --cache", sizeText(e.need), sizeText(e.limit))
}

// cannotKeep reports whether a fetch failed because of this node.
func cannotKeep(err error) bool {
	return errors.As(err, new(content.DiskError)) || errors.As(err, new(cacheError)) || errors.As(err, new(diskShort))
}

// startFetch sets a Fetch going. It runs on the control loop.
func (n *node) startFetch(f core.Fetch) {
	if len(f.Blobs) > 0 {
		ctx, end := n.life, func() {}
		if !f.Resume {
			ctx, end = n.arrivals.begin(n.life, f.Job.ID)
		}
		n.workers.Go(func() {
			defer end()
			copied, err := n.fetchOutputs(ctx, f)
			n.answerFetch(ctx, f, copied, err)
		})
		return
	}
	if f.Keep {
		n.workers.Go(func() {
			copied, err := n.keepInputs(f)
			n.answerFetch(n.life, f, copied, err)
		})
		return
	}
	s := n.stocks.of(f.Job)
	if f.Part == nil {
		s.coordinator.Store(&f.From)
	}
	n.workers.Go(func() {
		copied, err := n.fetchInputs(s, f)
		n.answerFetch(s.ctx, f, copied, err)
	})
}

func (n *node) answerFetch(ctx context.Context, f core.Fetch, copied int64, err error) {
	answer := core.Fetched{Ticket: f.Ticket, OK: err == nil, Bytes: balancer.Bytes(copied)}
	if cannotKeep(err) {
		answer.Refusal = err.Error()
	}
	if err != nil && ctx.Err() == nil {
		n.Log.Warn("cannot fetch files", "job", f.Job.ID, "from", f.From.ID, "error", err)
	} else if copied > 0 {
		n.Log.Debug("fetched files", "job", f.Job.ID, "from", f.From.ID, "bytes", copied)
	}
	n.post(answer)
}

func (n *node) fetchInputs(s *stock, f core.Fetch) (int64, error) {
	g := n.gather(s.ctx, s.manifest, f.From)
	defer g.hold.Release()
	var err error
	if f.Part != nil {
		err = g.part(s, f.Part)
	} else {
		err = g.ahead(s, f.Tasks)
	}
	return g.copied, err
}

// gathering brings some of a job's inputs from one node, and holds them.
type gathering struct {
	n      *node
	ctx    context.Context
	job    *job.Manifest
	from   overlay.Contact
	hold   *content.Hold
	copied int64
}

func (n *node) gather(ctx context.Context, m *job.Manifest, from overlay.Contact) *gathering {
	return &gathering{n: n, ctx: ctx, job: m, from: from, hold: n.content.Hold()}
}

func (g *gathering) part(s *stock, p *job.Part) error {
	in, limit := &s.manifest.Inputs, g.n.content.Limit()
	var need int64
	for _, other := range in.Parts {
		if other.Tasks.Empty() || other.Hash == p.Hash {
			need += int64(other.Size)
		}
	}
	if need > limit {
		return cacheError{need, limit}
	}
	contents := []catalog.Content{{Hash: p.Hash, Size: int64(p.Size)}}
	if p.Hash == in.Parts[0].Hash {
		files, err := g.catalog(s)
		if err != nil {
			return err
		}
		contents = files.Common(in)
	}
	if err := g.obtain(contents); err != nil {
		return err
	}
	// Parts that different tasks read need not all fit at once.
	if p.Tasks.Empty() || s.hold.Size()+int64(p.Size) <= limit {
		s.hold.Add(contents)
	}
	return nil
}

// ahead fetches the own inputs of tasks, as far as a quarter of the cache goes, so
// that they are still there when the tasks start. A task that starts fetches the rest.
func (g *gathering) ahead(s *stock, tasks job.Set) error {
	files, err := g.catalog(s)
	if err != nil {
		return err
	}
	in, room := &s.manifest.Inputs, g.n.content.Limit()/4
	contents := files.Own(in, tasks)
	for left := tasks.Len(); sizeOf(contents) > room; {
		left /= 2
		first := tasks.Clone()
		contents = files.Own(in, first.Take(left))
	}
	return g.obtain(contents)
}

func sizeOf(contents []catalog.Content) (size int64) {
	for _, c := range contents {
		size += c.Size
	}
	return size
}

// unknownSize stands for a catalog's, which its manifest does not give.
const unknownSize = -1

func (g *gathering) catalog(s *stock) (*catalog.Catalog, error) {
	if files := s.decoded.Load(); files != nil {
		return files, nil
	}
	named := []catalog.Content{{Hash: s.manifest.Inputs.Parts[0].Hash, Size: unknownSize}}
	if err := g.obtain(named); err != nil {
		return nil, err
	}
	s.hold.Add(named)
	return s.catalog(g.n.content)
}

// obtain returns once contents are here. It fetches those that nothing else is fetching,
// and goes on after a break for as long as each try gets further.
func (g *gathering) obtain(contents []catalog.Content) error {
	for g.ctx.Err() == nil {
		if contents = g.hold.Add(contents); len(contents) == 0 {
			return nil
		}
		if g.from.ID == g.n.self.ID {
			return fmt.Errorf("%d of the job's inputs are missing or damaged in %s: send them again with `grove retry --refresh %s`",
				len(contents), g.n.Home.Dir, g.job.ID)
		}
		in := g.hold.Intake()
		var again bool
		var err error
		for some := range slices.Chunk(in.Claim(contents), transfer.MaxWants) {
			if again, err = g.download(in, some); err != nil {
				break
			}
		}
		if cause := in.Close(); cause != nil {
			return cause
		}
		if err != nil && !again {
			return err
		}
		if err == nil {
			_ = g.n.content.Await(g.ctx, contents) // it fails only with ctx
		}
	}
	return g.ctx.Err()
}

// download also reports whether a failure is worth another try.
func (g *gathering) download(in *content.Intake, contents []catalog.Content) (again bool, err error) {
	release, err := g.n.lanes.inputs.enter(g.ctx, g.from.ID)
	if err != nil {
		return false, err
	}
	defer release()
	request := transfer.Request{Job: g.job.ID, Pass: g.job.Pass, Wants: make([]transfer.Want, len(contents))}
	for k, c := range contents {
		request.Wants[k] = transfer.Want{Hash: c.Hash, From: in.Offset(c.Hash)}
	}
	before, resumed := g.copied, false
	err = g.n.download(g.ctx, g.from, forInputs, request, func(k int, size int64, rest io.Reader) error {
		c, from := contents[k], request.Wants[k].From
		if size != c.Size && (c.Size != unknownSize || size > catalog.MaxBytes) {
			return fmt.Errorf("the node offered %d bytes for %x: %w", size, c.Hash[:6], content.ErrMismatch)
		}
		c.Size, resumed = size, from > 0
		err := in.Put(c, rest)
		if err != nil {
			size = max(in.Offset(c.Hash), from)
		}
		g.copied += size - from
		return err
	})
	if errors.Is(err, content.ErrMismatch) {
		return resumed && !slices.ContainsFunc(contents, func(c catalog.Content) bool { return in.Offset(c.Hash) > 0 }), err
	}
	return g.copied > before && linkBroke(err), err
}

func linkBroke(err error) bool {
	return !cannotKeep(err) && !errors.As(err, new(transfer.Refusal)) && !errors.Is(err, errStalled)
}

// fetchOutputs stores the blobs that a batch of results names, or the checkpoints of a
// Start. After a break they are asked for again, and a large blob goes on from where it was.
func (n *node) fetchOutputs(ctx context.Context, f core.Fetch) (copied int64, err error) {
	leave, err := n.lanes.outputs.enter(ctx, f.From.ID)
	if err != nil {
		return 0, err
	}
	defer leave()
	purpose := forOutputs
	if f.Resume {
		purpose = forCheckpoints
	}
	var missing []core.Blob
	seen := map[job.Hash]bool{}
	for _, b := range f.Blobs {
		if !seen[b.Hash] && !n.outbox.has(blobKey{f.Job.ID, b.Hash}) {
			seen[b.Hash], missing = true, append(missing, b)
			copied += int64(b.Size)
		}
	}
	if len(missing) == 0 {
		return 0, nil
	}
	// Refusing now spares the link. The results stay with their worker.
	if err := n.content.MakeRoom(int64(missing[0].Size)); err != nil {
		return 0, err
	}
	for some := range slices.Chunk(missing, transfer.MaxWants) {
		resumed, err := pullOutputs(n.blobs, f.Job.ID, some, func(request transfer.Request, take taker) error {
			request.Pass = f.Job.Pass
			return n.download(ctx, f.From, purpose, request, take)
		})
		if copied -= resumed; err != nil {
			return 0, err
		}
	}
	return copied, nil
}

// pullOutputs stores each blob if it is what was asked for, and returns how much of
// them earlier tries had brought.
func pullOutputs(store *blob.Store, id job.ID, blobs []core.Blob, download func(transfer.Request, taker) error) (resumed int64, err error) {
	request, begun := transfer.Request{Job: id}, make([]*blob.Writer, len(blobs))
	for k, b := range blobs {
		want := transfer.Want{Hash: b.Hash}
		if begun[k] = store.Resume(id, b.Hash); begun[k] != nil {
			want.From = begun[k].Size()
			defer begun[k].Suspend(b.Hash)
		}
		request.Wants, resumed = append(request.Wants, want), resumed+want.From
	}
	var commits []func() (core.Blob, error)
	err = download(request, func(k int, size int64, rest io.Reader) (err error) {
		if size != int64(blobs[k].Size) {
			return fmt.Errorf("the node offered %d bytes for an output of %d", size, blobs[k].Size)
		}
		w := begun[k]
		if w == nil {
			if w, err = store.Create(id); err != nil {
				return err
			}
		}
		if err = w.Fill(rest, blobs[k]); err == nil {
			commits = append(commits, w.CommitSoon())
		}
		return err
	})
	for _, committed := range commits {
		if _, cause := committed(); cause != nil {
			err = errors.Join(err, cause)
		}
	}
	return resumed, err
}
