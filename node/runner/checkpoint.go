package runner

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/workdir"
)

// restore puts a task's checkpoint, if it has one, in a stocked directory.
func (t *tally) restore(dir *workdir.Dir, task job.Index) error {
	at := slices.IndexFunc(t.Checkpoints, func(c core.Checkpoint) bool { return c.Index == task })
	if at < 0 {
		return nil
	}
	saved := t.Checkpoints[at].Pack
	var from io.Reader = bytes.NewReader(saved.Inline)
	if saved.Hash != nil {
		f, err := t.cfg.Blobs.Open(t.Job.ID, *saved.Hash)
		if err != nil {
			return fmt.Errorf("cannot read its checkpoint: %w", err)
		}
		defer func() { _ = f.Close() }()
		from = f
	}
	if err := dir.Restore(t.stopped, t.Job.Checkpoint, from); err != nil {
		return fmt.Errorf("cannot restore its checkpoint: %w", err)
	}
	return nil
}

// endEvicted reports an evicted task with its checkpoint, and without its output.
// With no checkpoint to keep, the task is handed back.
func (t *tally) endEvicted(exit job.Exit) {
	exit.Outcome, exit.Reason = job.Evicted, "it gave way to its node's owner"
	if t.addFiles(&exit); exit.Files.Size > 0 {
		t.end(exit)
		return
	}
	if exit.Outcome != job.Evicted {
		t.cfg.Log.Warn("a checkpoint was lost", "slot", t.Slot, "job", t.Job.ID, "because", exit.Reason)
	}
	t.handBack(0)
}
