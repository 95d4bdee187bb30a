package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// tally accounts for the tasks of one Start, so that each is reported once.
// Tasks end in order and are handed back from the rear: those before ended have
// ended, and those from kept on were handed back.
type tally struct {
	*Runner
	order
	ended, kept int
	unreported  core.Ran
	journalRead int64
	outputs     map[outputKey]*spill
	takings     map[int]*takings // by position
	chores      sync.WaitGroup
	sampler     *sampler
	rank        *rank // may be nil
}

func (t *tally) end(exit job.Exit) {
	t.unreported.Ended = append(t.unreported.Ended, core.Ended{Index: t.Tasks[t.ended].Index, Exit: exit})
	t.ended++
}

// handBack gives up the tasks from position keep on.
func (t *tally) handBack(keep int) {
	keep = min(max(keep, t.ended), t.kept)
	for _, task := range t.Tasks[keep:t.kept] {
		t.unreported.Unstarted = append(t.unreported.Unstarted, task.Index)
	}
	t.kept = keep
}

func (t *tally) report() {
	ran := t.unreported
	ran.Slot, t.unreported = t.Slot, core.Ran{}
	if len(ran.Ended)+len(ran.Unstarted) > 0 && t.closing.Err() == nil {
		t.cfg.Report(ran)
	}
}

// follow has a cell run the tasks, and reports them all, whatever becomes of the cell.
func (t *tally) follow(p *process, run *cell.Run) {
	began := time.Now()
	run.Limits = t.limits()
	t.planStock(p, run)
	err := p.begin(run)
	if err == nil {
		asked := make(chan struct{})
		disarm := context.AfterFunc(t.stopped, func() {
			defer close(asked)
			p.interrupt(t.closing.Err() != nil)
		})
		t.courtesy.watch(p.yield)
		t.sampleLast(p)
		err = t.listen(p)
		t.courtesy.watch(nil)
		if t.sampler != nil {
			t.sampler.stop()
		}
		if !disarm() {
			<-asked // a Stop must not overtake the next Run
		}
	}
	if err != nil {
		cause := p.abandon()
		_ = t.readJournal(p, p.journalSize()) // keeps what is whole
		if t.ended < t.kept && t.stopped.Err() == nil {
			t.cfg.Log.Warn("a cell died", "slot", t.Slot, "job", t.Job.ID, "cause", cause)
			t.end(job.Exit{Outcome: job.Lost, Reason: "its cell died (" + cause + ")", Started: began.UnixMicro(), Elapsed: time.Since(began)})
		}
		t.stop()
	}
	t.chores.Wait()
	if err := t.outputFailure(); err != nil && t.ended < t.kept {
		t.end(job.Exit{Outcome: job.NotStarted, Reason: err.Error(), Started: began.UnixMicro()})
	}
	t.discardOutputs()
	t.handBack(0)
	p.used = time.Now()
	t.report()
}

// listen follows a cell to the end of its run, and leaves the last report unsent.
func (t *tally) listen(p *process) error {
	for {
		kind, body, err := p.conn.Receive()
		if err != nil {
			return err
		}
		if kind == cell.KindChunk {
			var chunk cell.Chunk
			if _, err := cell.Decode(body, &chunk); err != nil {
				return err
			}
			t.keep(&chunk)
			continue
		}
		if kind == cell.KindChore {
			var chore cell.Chore
			if _, err := cell.Decode(body, &chore); err != nil || chore.Task < 0 || chore.Task >= len(t.Tasks) {
				return cell.ErrGarbled
			}
			t.beginChore(p, chore)
			continue
		}
		var progress cell.Progress
		if _, err := cell.Decode(body, &progress); err != nil {
			return err
		}
		if err := t.readJournal(p, progress.Journal); err != nil {
			return err
		}
		if progress.Done {
			p.spent = p.spent || progress.Spent
			return nil
		}
		t.handBack(progress.Started)
		t.sampleLast(p)
		t.report()
	}
}

func (t *tally) readJournal(p *process, upTo int64) error {
	if upTo <= t.journalRead {
		return nil
	}
	records := make([]byte, upTo-t.journalRead)
	if _, err := p.journal.ReadAt(records, t.journalRead); err != nil {
		return err
	}
	t.journalRead = upTo
	for len(records) > 0 {
		var rec cell.Record
		var err error
		if records, err = cell.Decode(records, &rec); err != nil || t.ended == t.kept {
			return cell.ErrGarbled
		}
		if rec.End == cell.Evicted {
			t.endEvicted(job.Exit{Started: rec.Started, Elapsed: rec.Elapsed, CPU: rec.CPU})
		} else {
			t.end(t.exit(&rec))
		}
	}
	return nil
}

// exit translates the record of the next task to end, and stores its long outputs and files.
func (t *tally) exit(rec *cell.Record) job.Exit {
	exit := job.Exit{Started: rec.Started, Elapsed: rec.Elapsed, CPU: rec.CPU}
	switch rec.End {
	case cell.Exited:
		exit.Outcome, exit.Code = job.Exited, rec.Code
		if rec.Code == 0 {
			exit.Outcome = job.Succeeded
		}
	case cell.Signalled:
		exit.Outcome, exit.Code = job.Signalled, rec.Code
	case cell.TimedOut:
		exit.Outcome = job.TimedOut
	case cell.OutOfMemory, cell.OutOfDisk, cell.OutOfProcesses:
		exit.Outcome, exit.Reason = t.overLimit(rec.End)
	case cell.Overflowed:
		exit.Outcome = job.TooMuchOutput
		exit.Reason = fmt.Sprintf("it wrote more than %s to %s", sizeText(t.cfg.MaxOutput), streamName(rec.Code))
	default:
		exit.Outcome, exit.Reason = job.NotStarted, rec.Reason
	}
	if t.rank != nil {
		t.rank.judge(&exit)
	}
	t.addFiles(&exit)
	for stream, into := range []*job.Output{&exit.Stdout, &exit.Stderr} {
		var err error
		if *into, err = t.finishOutput(stream, rec.Inline[stream]); err != nil {
			exit.Outcome, exit.Code, exit.Reason = job.NotStarted, 0, err.Error()
		}
	}
	return exit
}
