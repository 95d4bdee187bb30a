package runner

import (
	"bytes"
	"fmt"

	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

type outputKey struct{ task, stream int }

// spill is an output in the making: in memory while it can be inline, and then
// on its way to the blob store.
type spill struct {
	store  *blob.Store
	job    job.ID
	inline []byte
	writer *blob.Writer
	stored func() (core.Blob, error) // set once it is sealed
	err    error                     // the first
}

func (t *tally) newSpill() *spill { return &spill{store: t.cfg.Blobs, job: t.Job.ID} }

func (s *spill) Write(p []byte) (int, error) {
	if s.stored != nil {
		return 0, cell.ErrGarbled
	}
	if s.err == nil && s.writer == nil {
		if len(s.inline)+len(p) <= job.MaxInline {
			s.inline = append(s.inline, p...)
			return len(p), nil
		}
		if s.writer, s.err = s.store.Create(s.job); s.err == nil {
			_, s.err = s.writer.Write(s.inline)
		}
	}
	if s.err != nil {
		return 0, s.err
	}
	var n int
	n, s.err = s.writer.Write(p)
	return n, s.err
}

// seal starts to store an output that is complete. The slot need not wait for the disk.
func (s *spill) seal() {
	if s.err == nil && s.writer != nil && s.stored == nil {
		s.stored = s.writer.CommitSoon()
	}
}

// finish returns the output once it is safely stored.
func (s *spill) finish() (job.Output, error) {
	switch {
	case s.err != nil:
		return job.Output{}, s.err
	case s.writer == nil:
		return job.Output{Size: int64(len(s.inline)), Inline: s.inline}, nil
	}
	s.seal()
	stored, err := s.stored()
	if err != nil {
		return job.Output{}, err
	}
	return job.Output{Size: int64(stored.Size), Hash: &stored.Hash}, nil
}

func (s *spill) discard() {
	if s.stored != nil {
		_, _ = s.stored() // a failure leaves nothing behind
	} else if s.writer != nil {
		s.writer.Discard()
	}
}

func streamName(stream int) string {
	if stream == 0 {
		return "stdout"
	}
	return "stderr"
}

func cannotKeep(stream int, err error) error {
	return fmt.Errorf("cannot keep its %s: %w", streamName(stream), err)
}

// keep stores a chunk. If it cannot, the task is stopped: its result is worthless.
func (t *tally) keep(chunk *cell.Chunk) {
	key := outputKey{chunk.Task, chunk.Stream}
	if t.outputs == nil {
		t.outputs = map[outputKey]*spill{}
	}
	if t.outputs[key] == nil {
		for earlier, o := range t.outputs {
			if earlier.task < chunk.Task {
				o.seal()
			}
		}
		t.outputs[key] = t.newSpill()
	}
	if _, err := t.outputs[key].Write(chunk.Data); err != nil {
		t.stop()
	}
}

// finishOutput returns a stream of the next task to end, once it is safely stored.
func (t *tally) finishOutput(stream int, inline []byte) (job.Output, error) {
	o := t.outputs[outputKey{t.ended, stream}]
	switch {
	case o == nil && len(inline) == 0:
		return job.Output{}, nil
	case o == nil:
		return job.Output{Size: int64(len(inline)), Inline: bytes.Clone(inline)}, nil
	}
	out, err := o.finish()
	if err != nil {
		err = cannotKeep(stream, err)
	}
	return out, err
}

// outputFailure returns why the output of the next task to end was not kept, if so.
func (t *tally) outputFailure() error {
	for stream := range 2 {
		if o := t.outputs[outputKey{t.ended, stream}]; o != nil && o.err != nil {
			return cannotKeep(stream, o.err)
		}
	}
	return nil
}

func (t *tally) discardOutputs() {
	for _, o := range t.outputs {
		o.discard()
	}
	for _, left := range t.takings {
		if left.pack != nil {
			left.pack.discard()
		}
	}
}
