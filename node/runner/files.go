package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/node/runner/workdir"
)

// stock is the inputs that a cell's working directory holds.
type stock struct {
	*workdir.Dir
	job      job.ID
	revision uint32
}

// takings is what became of the files that one task left.
type takings struct {
	done chan struct{}
	pack *spill // sealed; nil after a failure
	err  error
}

// planStock says whether a Run has inputs, and keeps the last Run's if they are the same job's.
func (t *tally) planStock(p *process, run *cell.Run) {
	m := t.Job
	run.Stocked = len(m.Inputs.Parts) > 0 || m.Checkpoint != ""
	run.Restocked = run.Stocked && p.stock != nil && p.stock.job == m.ID && p.stock.revision == m.Revision
	if !run.Stocked {
		p.stock = nil
	} else if !run.Restocked {
		cfg := &t.cfg
		open := func(in Input) (io.ReadCloser, error) { return cfg.OpenInput(m, in) }
		p.stock = &stock{Dir: p.workdir(open), job: m.ID, revision: m.Revision}
	}
}

func (p *process) workdir(open func(Input) (io.ReadCloser, error)) *workdir.Dir {
	owner := -1
	if p.setup.AsNobody {
		owner = cell.Nobody
	}
	return workdir.New(p.setup.PlacesOnHost().Work, owner, open)
}

// beginChore works on another goroutine, so that a long chore does not keep the
// Start's other tasks from being handed back.
func (t *tally) beginChore(p *process, chore cell.Chore) {
	do := func() error { return t.furnish(p.stock.Dir, t.Tasks[chore.Task].Index) }
	if chore.After {
		left := &takings{done: make(chan struct{})}
		if t.takings == nil {
			t.takings = map[int]*takings{}
		}
		t.takings[chore.Task] = left
		do = func() error {
			defer close(left.done)
			left.pack, left.err = t.collect(p, chore.Evicted)
			return left.err
		}
	}
	t.chores.Go(func() {
		var done cell.Done
		if err := do(); err != nil {
			done = cell.Done{Failure: err.Error(), Stopped: t.stopped.Err() != nil, Spent: true}
		}
		_ = p.send(cell.KindDone, &done) // a dead cell is noticed by the reader
	})
}

// furnish gives a directory a task's inputs, and its checkpoint folder.
func (t *tally) furnish(dir *workdir.Dir, task job.Index) error {
	inputs, err := t.inputsOf(task)
	if err != nil {
		return err
	}
	if folder := t.Job.Checkpoint; folder != "" {
		inputs = append(slices.Clip(inputs), Input{Path: folder, Mode: fs.ModeDir})
	}
	if err := t.checkInputs(inputs); err != nil {
		return err
	}
	if err := dir.Stock(t.stopped, inputs); err != nil {
		return err
	}
	return t.restore(dir, task)
}

func (t *tally) inputsOf(task job.Index) ([]Input, error) {
	if len(t.Job.Inputs.Parts) == 0 {
		return nil, nil
	}
	var inputs []Input
	var err error
	listed := make(chan struct{})
	go func() { // it may wait for the network, and a stopped slot must not
		defer close(listed)
		inputs, err = t.cfg.Inputs(t.Job, task)
	}()
	select {
	case <-listed:
	case <-t.stopped.Done():
		return nil, t.stopped.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list its inputs: %w", err)
	}
	return inputs, nil
}

// maxFiles is the most that a task may leave.
func (t *tally) maxFiles() int64 {
	return min(t.cfg.MaxOutput, cmp.Or(t.limits().Disk, t.cfg.MaxOutput))
}

func (t *tally) collect(p *process, evicted bool) (*spill, error) {
	var dir *workdir.Dir
	if p.stock != nil {
		dir = p.stock.Dir
	} else {
		dir = p.workdir(nil)
	}
	out := t.newSpill()
	var err error
	if evicted {
		err = dir.CollectOnly(t.stopped, t.Job.Checkpoint, out, t.maxFiles())
	} else {
		err = dir.Collect(t.stopped, out, t.maxFiles())
	}
	if err != nil {
		out.discard()
		return nil, err
	}
	out.seal()
	return out, nil
}

// addFiles gives the next task to end the files that it left.
func (t *tally) addFiles(exit *job.Exit) {
	left := t.takings[t.ended]
	if left == nil {
		return
	}
	if <-left.done; left.err == nil {
		exit.Files, left.err = left.pack.finish()
	}
	switch {
	case errors.Is(left.err, workdir.ErrTooLarge) && t.maxFiles() < t.cfg.MaxOutput:
		exit.Code = 0
		exit.Outcome, exit.Reason = t.overLimit(cell.OutOfDisk)
	case errors.Is(left.err, workdir.ErrTooLarge):
		exit.Outcome, exit.Code = job.TooMuchOutput, 0
		exit.Reason = fmt.Sprintf("it left more than %s of files; delete what it need not keep, or write that to $TMPDIR", sizeText(t.cfg.MaxOutput))
	case errors.Is(left.err, pack.ErrInvalid):
		exit.Outcome, exit.Code, exit.Reason = job.TooMuchOutput, 0, "its files cannot travel: "+left.err.Error()
	case left.err != nil:
		exit.Outcome, exit.Code, exit.Reason = job.NotStarted, 0, "cannot keep its files: "+left.err.Error()
	}
}
