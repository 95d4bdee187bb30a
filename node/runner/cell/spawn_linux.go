package cell

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// child is the first process of a task.
type child struct {
	pid  int
	exit int // becomes readable when it exits; -1 before Linux 5.3
}

// spawn starts a task, finding and running its program as execvp would.
func (s *server) spawn(run *Run, task *Task) (child, error) {
	if len(task.Argv) == 0 {
		return child{}, errors.New("the command is empty")
	}
	env := append(run.Env[:len(run.Env):len(run.Env)], task.Env...)
	name := run.Program
	if name == "" {
		name = task.Argv[0]
	}
	if strings.Contains(name, "/") {
		c, err := s.exec(name, task.Argv, env)
		return c, s.explain(name, err)
	}
	var refused error
	for dir := range strings.SplitSeq(run.Path, ":") {
		if dir == "" {
			dir = "."
		}
		path := dir + "/" + name
		if name == "" || syscall.Access(path, syscall.F_OK) != nil {
			continue
		}
		c, err := s.exec(path, task.Argv, env)
		if err != syscall.EACCES {
			return c, s.explain(path, err)
		}
		refused = s.explain(path, err)
	}
	if refused != nil {
		return child{}, refused
	}
	return child{}, fmt.Errorf("%q: command not found in PATH", name)
}

func (s *server) exec(path string, argv, env []string) (c child, err error) {
	attr := &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{s.stdin.Fd(), uintptr(s.streams[0].write), uintptr(s.streams[1].write)},
		// A group of its own keeps a script's "kill 0" from the cell.
		Sys: &syscall.SysProcAttr{Setpgid: true, PidFD: &c.exit},
	}
	if s.Managed {
		attr.Files = append(attr.Files, managerFD)
	}
	c.pid, err = syscall.ForkExec(path, argv, attr)
	if err == syscall.ENOEXEC { // a script without "#!"
		c.pid, err = syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", path}, argv[1:]...), attr)
	}
	return c, err
}

// explain says why a program did not start, and what to try.
func (s *server) explain(path string, err error) error {
	var hint string
	switch {
	case err == nil:
		return nil
	case err == syscall.ENOENT && syscall.Access(path, syscall.F_OK) == nil:
		hint = ` (its interpreter is missing; check the "#!" line)`
	case err != syscall.ENOENT && err != syscall.EACCES:
	case path[0] != '/' && err == syscall.ENOENT:
		hint = " (it is not among the task's files; add it with -i)"
	case !s.Own && path[0] == '/':
		hint = " (tasks from other nodes see only system folders and shares; install the program there, or start the node with --share)"
	case err == syscall.EACCES && s.AsNobody && !s.MapRoot && path[0] == '/':
		hint = " (is it executable, and open to all users? root's tasks run as nobody)"
	case err == syscall.EACCES:
		hint = " (is it executable?)"
	}
	return fmt.Errorf("cannot run %q: %w%s", path, err, hint)
}

// outOfResources reports whether the machine, not the command, is at fault.
func outOfResources(err error) bool {
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) ||
		errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
