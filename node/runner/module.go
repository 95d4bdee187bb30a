package runner

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/node/wasm"
)

// cannotExecute is the exit code that shells give a file that is no program.
const cannotExecute = 126

// runModule runs the tasks of a WebAssembly job. What a cell does for native
// tasks is done here, since a host cannot interrupt its module.
func (s *slot) runModule(t *tally) {
	run := s.describe(t.order.Start, cell.Places{Home: wasm.Home, Temp: wasm.Temp}, nil)
	run.Limits = t.limits()
	budget := time.NewTimer(core.RunBudget)
	defer budget.Stop()
	for t.ended < t.kept && t.stopped.Err() == nil {
		if _, evicted := t.courtesy.state(); evicted {
			break
		}
		a := &attempt{tally: t, run: run, task: &run.Tasks[t.ended]}
		done := make(chan struct{})
		go func() {
			defer close(done)
			a.carryOut(s)
		}()
		select {
		case <-done:
		case <-budget.C:
			t.handBack(t.ended + 1)
			t.report()
			<-done
		}
		a.account()
	}
	t.discardOutputs()
	t.handBack(0)
	t.report()
}

// bounded gives a module the limits that a native task may do without.
func (t *tally) bounded(l cell.Limits) cell.Limits {
	if t.Job.Needs.Wasm {
		l.Memory = min(cmp.Or(l.Memory, wasm.MaxMemory), wasm.MaxMemory)
		if !t.Job.Trusted(t.cfg.Self) {
			l.Disk = cmp.Or(l.Disk, 2*t.cfg.MaxOutput)
		}
	}
	return l
}

// attempt is one task of a module.
type attempt struct {
	*tally
	run  *cell.Run
	task *cell.Task

	rec  cell.Record
	lost string // how its host died, if by itself
}

// errRefused says that the task ended before it began, as its record tells.
var errRefused = errors.New("refused")

func (a *attempt) carryOut(s *slot) {
	a.rec.Started = time.Now().UnixMicro()
	h, err := s.hostFor(a.Job, path.Clean(cmp.Or(a.run.Program, a.task.Argv[0])))
	if err == nil {
		defer func() { h.used = time.Now() }()
		a.planStock(h.process, &cell.Run{})
		if h.stock == nil {
			err = a.refuse(h, "it is not among the task's files; add it with -i")
		} else if err = a.furnish(h.stock.Dir, a.Tasks[a.ended].Index); err != nil {
			h.spent = true
		}
	}
	if err == nil && !h.loaded {
		err = a.load(h)
	}
	var call *cell.Call
	if err == nil {
		call, err = a.order()
	}
	if err == nil {
		a.call(h, call)
	} else if !errors.Is(err, errRefused) {
		a.rec.End, a.rec.Reason = cell.NotStarted, err.Error()
	}
}

// refuse fails the task, and not its node, since every node would do the same.
func (a *attempt) refuse(h *host, why string) error {
	complaint := fmt.Appendf(nil, "grove: cannot run %.200q: %.2000s\n", h.program, why)
	a.rec.Code, a.rec.Inline[1] = cannotExecute, complaint
	return errRefused
}

func (a *attempt) order() (*cell.Call, error) {
	call := &cell.Call{
		Argv: a.task.Argv, Env: slices.Concat(a.run.Env, a.task.Env),
		Memory: a.run.Memory, Disk: math.MaxInt64 / 2,
	}
	if a.run.Disk == 0 {
		return call, nil
	}
	index := a.Tasks[a.ended].Index
	inputs, err := a.inputsOf(index)
	call.Disk = a.run.Disk
	for i := range inputs {
		call.Disk -= cell.Footprint(inputs[i].Size)
	}
	for _, c := range a.Checkpoints {
		if c.Index == index {
			call.Disk -= c.Pack.Size
		}
	}
	call.Disk = max(call.Disk, 0)
	return call, err
}

// call runs the task, and takes the files that it leaves however it ends.
func (a *attempt) call(h *host, call *cell.Call) {
	a.rec.Started = time.Now().UnixMicro()
	started := a.rec.Started
	w := a.watchOver(h, h.resident+call.Memory+runtimeMemory, a.run.TimeLimit)
	a.sampleTask(h.measure)
	err := h.send(cell.KindCall, call)
	if err == nil {
		err = a.hear(h, w)
	}
	if a.sampler != nil {
		a.sampler.stop()
		a.sampler = nil
	}
	verdict, killed, elapsed := w.finish()
	if err != nil {
		cause := h.abandon()
		a.rec = cell.Record{End: verdict, CPU: max(h.processorTime()-h.charged, 0)}
		if !killed {
			a.lost = cause
		}
	}
	if killed && verdict == cell.Overflowed {
		a.rec.End, a.rec.Code = cell.Overflowed, w.stream
	}
	h.spent = h.spent || killed || a.rec.End != cell.Exited // a trap may leave a large stack behind
	h.charged += a.rec.CPU
	a.rec.Started, a.rec.Elapsed = started, elapsed

	evicted := a.rec.End == cell.Evicted
	if a.stopped.Err() != nil || a.lost != "" || evicted && a.Job.Checkpoint == "" {
		return
	}
	left := &takings{done: make(chan struct{})}
	left.pack, left.err = a.collect(h.process, evicted)
	close(left.done)
	a.takings = map[int]*takings{a.ended: left}
	h.spent = h.spent || left.err != nil
}

// hear keeps the task's output until its record comes.
func (a *attempt) hear(h *host, w *watch) error {
	var written [2]int64
	for {
		kind, body, err := h.conn.Receive()
		if err != nil {
			return err
		}
		if kind == cell.KindRecord {
			_, err := cell.Decode(body, &a.rec)
			a.rec.Inline = [2][]byte{}
			return err
		}
		var chunk cell.Chunk
		if _, err := cell.Decode(body, &chunk); err != nil || kind != cell.KindChunk || chunk.Stream&^1 != 0 {
			return cell.ErrGarbled
		}
		if room := a.cfg.MaxOutput - written[chunk.Stream]; int64(len(chunk.Data)) > room {
			chunk.Data, w.stream = chunk.Data[:room], chunk.Stream
			w.kill(cell.Overflowed)
		}
		written[chunk.Stream] += int64(len(chunk.Data))
		chunk.Task = a.ended
		a.keep(&chunk)
	}
}

// account ends the task, or leaves it to be handed back.
func (a *attempt) account() {
	times := job.Exit{Started: a.rec.Started, Elapsed: a.rec.Elapsed, CPU: a.rec.CPU}
	switch err := a.outputFailure(); {
	case err != nil:
		times.Outcome, times.Reason = job.NotStarted, err.Error()
		a.end(times)
	case a.stopped.Err() != nil:
	case a.lost != "":
		a.cfg.Log.Warn("a host of modules died", "slot", a.Slot, "job", a.Job.ID, "cause", a.lost)
		times.Outcome, times.Reason = job.Lost, "its host died ("+a.lost+")"
		a.end(times)
	case a.rec.End == cell.Evicted:
		a.endEvicted(times)
	default:
		a.end(a.exit(&a.rec))
	}
}
