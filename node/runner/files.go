package runner

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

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
	pack job.Output
	err  error
}

// planStock says whether a Run has inputs, and keeps the last Run's if they are the same job's.
func (t *tally) planStock(p *process, run *cell.Run) {
	m := t.Job
	run.Stocked = len(m.Inputs.Parts) > 0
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
	do := func() error { return t.stockFor(p, t.Tasks[chore.Task].Index) }
	if chore.After {
		left := &takings{done: make(chan struct{})}
		if t.takings == nil {
			t.takings = map[int]*takings{}
		}
		t.takings[chore.Task] = left
		do = func() error {
			defer close(left.done)
			left.pack, left.err = t.collect(p)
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

func (t *tally) stockFor(p *process, task job.Index) error {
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
		return t.stopped.Err()
	}
	if err != nil {
		return fmt.Errorf("cannot list its inputs: %w", err)
	}
	return p.stock.Stock(t.stopped, inputs)
}

func (t *tally) collect(p *process) (job.Output, error) {
	var dir *workdir.Dir
	if p.stock != nil {
		dir = p.stock.Dir
	} else {
		dir = p.workdir(nil)
	}
	out := t.newSpill()
	defer out.discard()
	if err := dir.Collect(t.stopped, out, t.cfg.MaxOutput); err != nil {
		return job.Output{}, err
	}
	return out.finish()
}

// addFiles gives the next task to end the files that it left.
func (t *tally) addFiles(exit *job.Exit) {
	left := t.takings[t.ended]
	if left == nil {
		return
	}
	<-left.done
	switch exit.Files = left.pack; {
	case errors.Is(left.err, workdir.ErrTooLarge):
		exit.Outcome, exit.Code = job.TooMuchOutput, 0
		exit.Reason = fmt.Sprintf("it left more than %s of files; delete what it need not keep, or write that to $TMPDIR", humanize.IBytes(uint64(t.cfg.MaxOutput)))
	case errors.Is(left.err, pack.ErrInvalid):
		exit.Outcome, exit.Code, exit.Reason = job.TooMuchOutput, 0, "its files cannot travel: "+left.err.Error()
	case left.err != nil:
		exit.Outcome, exit.Code, exit.Reason = job.NotStarted, 0, "cannot keep its files: "+left.err.Error()
	}
}
