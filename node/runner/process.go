package runner

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// startPatience is how long a cell may take to confine itself.
	startPatience = time.Minute
	// exitPatience is how long a cell may take to end its tasks before it is killed.
	exitPatience = 5 * time.Second
)

// process is a cell as its node sees it.
type process struct {
	setup    cell.Setup
	cmd      *exec.Cmd
	socket   *os.File
	conn     *cell.Conn
	journal  *os.File
	manager  *os.File // the other end of a rank's PMI_FD; may be nil
	answers  *os.File // from an unconfined host, whose socket is a pipe to it; else nil
	exited   chan struct{}
	released chan struct{} // the node has done with it
	sending  sync.Mutex

	listed []int64 // when each folder that the cell listed had last changed
	job    job.ID  // the latest
	gpus   []int   // of the latest Start
	stock  *stock  // nil unless the latest job has inputs
	used   time.Time
	spent  bool
}

// parent starts a cell and waits for its end. The signal that kills a cell with
// its node is tied to the thread that started it, so that thread must last.
func (l *launcher) parent(p *process, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := func() error { return p.start(l.idmap) }
	if p.setup.Module && p.setup.Mode == cell.Unconfined {
		start = p.startUnconfined
	}
	if err := start(); err != nil {
		p.closeFiles()
		started <- err
		return
	}
	pid := p.cmd.Process.Pid
	l.meter.add(pid)
	started <- nil
	_ = p.cmd.Wait() // ProcessState has the cause
	l.meter.settle(pid, p.cmd.ProcessState)
	close(p.exited)
}

// greet sends the setup and waits until the cell is confined.
func (p *process) greet() error {
	p.conn = cell.NewConn(p.channel())
	_ = p.socket.SetDeadline(time.Now().Add(startPatience))
	var ready cell.Ready
	var body []byte
	err := p.conn.Send(cell.KindSetup, &p.setup)
	if err == nil {
		_, body, err = p.conn.Receive()
	}
	if err == nil {
		_, err = cell.Decode(body, &ready)
	}
	if err == nil && ready.Failure == "" {
		_ = p.socket.SetDeadline(time.Time{})
		return nil
	}
	if err != nil {
		ready.Failure = "it ended at once (" + p.abandon() + ")"
	}
	p.hangUp()
	return errors.New(ready.Failure)
}

func (p *process) begin(run *cell.Run) error {
	if err := p.journal.Truncate(0); err != nil {
		return err
	}
	return p.send(cell.KindRun, run)
}

func (p *process) send(k cell.Kind, m cell.Message) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	return p.conn.Send(k, m)
}

// interrupt stops the run. A closing node does not wait for the answer.
func (p *process) interrupt(closing bool) {
	if closing {
		_ = p.socket.Close()
	} else {
		_ = p.send(cell.KindStop, nil) // a dead cell is noticed by the reader
	}
}

func (p *process) yield(suspended, evicted bool) {
	if suspended {
		p.setup.Freeze(p.cmd.Process.Pid)
	}
	_ = p.send(cell.KindYield, &cell.Yield{Suspended: suspended, Evicted: evicted}) // a dead cell is noticed by the reader
}

func (p *process) journalSize() int64 {
	info, err := p.journal.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// hangUp tells the cell to exit, and does not wait for it.
func (p *process) hangUp() {
	p.closeFiles()
	go p.awaitExit()
}

func (p *process) closeFiles() {
	for _, f := range []*os.File{p.socket, p.journal, p.manager, p.answers} {
		_ = f.Close() // nil is harmless
	}
	if p.setup.Module {
		close(p.released)
	}
}

// abandon ends a cell that failed, and says how it ended.
func (p *process) abandon() string {
	p.spent = true
	_ = p.socket.Close()
	p.awaitExit()
	return p.cmd.ProcessState.String()
}

func (p *process) awaitExit() {
	select {
	case <-p.exited:
	case <-time.After(exitPatience):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

func (p *process) usable() bool {
	select {
	case <-p.exited:
		return false
	default:
		return !p.spent
	}
}

// outdated reports whether the host may have files that this cell cannot see.
func (p *process) outdated() bool { return !slices.Equal(p.listed, p.listings()) }

func (p *process) listings() (changed []int64) {
	for _, dir := range p.setup.Listed() {
		if info, err := os.Stat(dir); err == nil {
			changed = append(changed, info.ModTime().UnixNano())
		}
	}
	return changed
}
