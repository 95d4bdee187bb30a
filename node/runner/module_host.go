package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	system "github.com/shirou/gopsutil/v4/process"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// host is a process that runs the tasks of one module of one job. On Linux it is
// confined like a guest's cell where the system allows.
type host struct {
	*process
	system   *system.Process
	revision uint32
	program  string

	refusal  string // why the module cannot be run
	loaded   bool
	resident int64         // its memory once it had loaded the module
	charged  time.Duration // the processor time that loading and earlier tasks took
}

// hostFor returns a living host for a program. No host ever serves a second job.
func (s *slot) hostFor(m *job.Manifest, program string) (*host, error) {
	if h := s.host; h != nil && h.usable() && h.job == m.ID && h.revision == m.Revision && h.program == program {
		return h, nil
	}
	s.dismissHost(0)
	setup := s.cells.setupFor(false, cell.Grants{}, false)
	setup.Module, setup.Idle = true, setup.Idle && !m.Trusted(s.cfg.Self)
	p, err := s.cells.open(setup)
	if err != nil {
		s.cfg.Log.Warn("cannot start a host of modules", "slot", s.number, "error", err)
		return nil, fmt.Errorf("cannot start a host of modules: %w", err)
	}
	p.job = m.ID
	s.host = &host{process: p, system: &system.Process{Pid: int32(p.cmd.Process.Pid)}, revision: m.Revision, program: program}
	return s.host, nil
}

func (s *slot) dismissHost(idle time.Duration) {
	if s.host != nil && time.Since(s.host.used) >= idle {
		s.host.hangUp()
		s.host = nil
	}
}

// startUnconfined starts a host that only its runtime contains, as on every system but Linux.
func (p *process) startUnconfined() error {
	for _, dir := range []string{p.setup.Places().Work, p.setup.Places().Home, p.setup.Places().Temp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	self, err := executable()
	if err != nil {
		return err
	}
	var in, out *os.File
	defer func() { _, _ = in.Close(), out.Close() }()
	if in, p.socket, err = os.Pipe(); err == nil {
		p.answers, out, err = os.Pipe()
	}
	if err != nil {
		return err
	}
	p.cmd = &exec.Cmd{Path: self, Args: []string{cell.HostName}, Env: cell.HostEnvironment(), Stdin: in, Stdout: out, SysProcAttr: apart()}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	if err := tie(p.cmd.Process.Pid); err != nil {
		return errors.Join(err, p.cmd.Process.Kill(), p.cmd.Wait())
	}
	return nil
}

// channel is what a cell or host speaks on.
func (p *process) channel() io.ReadWriter {
	if p.answers == nil {
		return p.socket
	}
	return struct {
		io.Reader
		io.Writer
	}{p.answers, p.socket}
}

// memory returns how much the host holds, or 0 once it is gone.
func (h *host) memory() int64 {
	info, err := h.system.MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(info.RSS)
}

func (h *host) measure() (cell.Usage, bool) {
	times, err := h.system.Times()
	if err != nil {
		return cell.Usage{}, false
	}
	u := cell.Usage{User: seconds(times.User), Memory: h.memory()}
	if moved, err := h.system.IOCounters(); err == nil {
		u.Moved = int64(moved.ReadBytes + moved.WriteBytes)
	}
	return u, true
}

// processorTime is all that a host which has exited took.
func (h *host) processorTime() time.Duration {
	if state := h.cmd.ProcessState; state != nil {
		return state.UserTime() + state.SystemTime()
	}
	return 0
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// freeze suspends or resumes the host, unless its number may be another's by now.
func (h *host) freeze(frozen bool) error {
	select {
	case <-h.exited:
		return errors.New("it has exited")
	default:
	}
	if frozen {
		return h.system.Suspend()
	}
	return h.system.Resume()
}
