package runner

import (
	"bytes"
	"fmt"

	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

type outputKey struct{ task, stream int }

// output is a stream that is too long to be inline, on its way to the blob store.
type output struct {
	writer *blob.Writer
	err    error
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
	o := t.outputs[key]
	if o == nil {
		if t.outputs == nil {
			t.outputs = map[outputKey]*output{}
		}
		o = &output{}
		o.writer, o.err = t.cfg.Blobs.Create(t.Job.ID)
		t.outputs[key] = o
	}
	if o.err == nil {
		_, o.err = o.writer.Write(chunk.Data)
	}
	if o.err != nil {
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
	case o.err != nil:
		return job.Output{}, cannotKeep(stream, o.err)
	}
	stored, err := o.writer.Commit()
	if err != nil {
		return job.Output{}, cannotKeep(stream, err)
	}
	return job.Output{Size: int64(stored.Size), Hash: &stored.Hash}, nil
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
		if o.writer != nil {
			o.writer.Discard()
		}
	}
}
