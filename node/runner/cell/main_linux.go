package cell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) != 1 {
		return
	}
	switch os.Args[0] {
	case Name:
		// Tasks can name the thread that starts them but not the main one, which
		// therefore stays out of their confinement.
		go func() { syscall.Exit(live()) }()
		select {}
	case WardenName:
		syscall.Exit(ward())
	case HolderName:
		_, _ = io.Copy(io.Discard, os.Stdin)
		syscall.Exit(0)
	}
}

// Environment is that of every helper. Without signals for preemption, a
// confined thread never waits for a guard that the runtime has stopped.
func Environment() []string { return []string{"GOMAXPROCS=2", "GODEBUG=asyncpreemptoff=1"} }

// live is the life of a cell. It returns the exit code.
func live() int {
	runtime.LockOSThread()
	s := &server{conn: NewConn(os.NewFile(socketFD, "node")), journal: os.NewFile(journalFD, "journal")}
	_, body, err := s.conn.Receive()
	if err == nil {
		_, err = Decode(body, &s.Setup)
	}
	if err == nil {
		err = s.confine()
	}
	if err == nil && s.Module {
		err = becomeHost()
	}
	if err != nil {
		_ = s.conn.Send(KindReady, &Ready{Failure: err.Error()})
		return 1
	}
	if s.conn.Send(KindReady, &Ready{}) != nil || s.serve() != nil {
		return 1
	}
	return 0
}

// confine prepares the process, then restricts the calling thread, whose
// restrictions every task inherits.
func (s *server) confine() error {
	syscall.Umask(0o022)
	if err := keepDescriptorsFromTasks(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphaned processes: %w", err)
	}
	if err := quieten(); err != nil {
		return fmt.Errorf("set the signals and timers of tasks: %w", err)
	}
	if s.Idle {
		// Where the kernel schedules by session, the session needs a low
		// priority too. Elsewhere the file is missing or has no effect.
		_ = os.WriteFile("/proc/self/autogroup", []byte("19"), 0)
	}
	if !s.Own { // the kernel then kills tasks before the owner's programs when memory runs out
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	}
	if err := s.setBackstops(); err != nil {
		return fmt.Errorf("set the limits of tasks: %w", err)
	}
	for _, dir := range s.PlacesOnHost().list() {
		if err := s.makePrivate(dir); err != nil {
			return err
		}
	}
	writable := s.Places().list()
	if s.Mode == Namespaced {
		if err := s.enterNamespaces(); err != nil {
			return err
		}
		writable = append(writable, "/dev/shm")
	}
	if err := s.openScratch(writable); err != nil {
		return err
	}
	if s.Mode == Unconfined {
		return nil
	}
	return s.restrict(writable)
}

func (s *Setup) makePrivate(dir string) error {
	if err := os.Mkdir(dir, privateMode); err != nil || !s.AsNobody {
		return err
	}
	return os.Chown(dir, Nobody, Nobody)
}

func (s *server) openScratch(writable []string) (err error) {
	for _, path := range writable {
		dir, err := newScratch(path)
		if err != nil {
			return err
		}
		s.scratch = append(s.scratch, dir)
	}
	if s.stdin, err = os.Open(os.DevNull); err != nil {
		return err
	}
	return os.Chdir(s.Places().Work)
}

func (s *Setup) restrict(writable []string) error {
	version := s.landlockVersion()
	if s.Mode == Filtered && version < landlockTruncate {
		return fmt.Errorf("the kernel has Landlock version %d, and %d (Linux 6.2) is needed", version, landlockTruncate)
	}
	rules, err := s.landlockRules(version, writable)
	if err != nil {
		return fmt.Errorf("build Landlock rules: %w", err)
	}
	if err := s.dropPowers(); err != nil {
		return fmt.Errorf("give up privileges: %w", err)
	}
	if s.Idle {
		if err := TakeIdlePriority(); err != nil {
			return fmt.Errorf("take idle priority: %w", err)
		}
	}
	if err := rules.enforce(); err != nil {
		return fmt.Errorf("enforce Landlock rules: %w", err)
	}
	if err := s.filterCalls(s.localSockets(version)); err != nil {
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	return nil
}

// ioprioOfProcess makes ioprio_set act on one thread.
const ioprioOfProcess = 1

// TakeIdlePriority lowers the calling thread's priorities, and its right to raise them.
func TakeIdlePriority() error {
	const idleClass = 3 << 13
	if _, _, errno := unix.Syscall(unix.SYS_IOPRIO_SET, ioprioOfProcess, 0, idleClass); errno != 0 {
		return errno
	}
	return errors.Join(lower(unix.RLIMIT_NICE, 0), lower(unix.RLIMIT_RTPRIO, 0),
		unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0))
}

// localSockets reports whether tasks may make Unix sockets. Landlock keeps them
// inside the cell only from its version 9, but CUDA does not start without one.
// So before that, a GPU's cell needs only to be closed to abstract sockets, and
// its mounts hide the node's own.
func (s *Setup) localSockets(landlock int) bool {
	return landlock >= landlockSockets || s.servesGPU() && (!s.Net || landlock >= landlockScopes)
}

// servesGPU reports whether the cell makes the allowances that CUDA needs, which
// only namespaces make safe.
func (s *Setup) servesGPU() bool { return s.Mode == Namespaced && len(s.Devices) > 0 }

func (s *Setup) dropPowers() error {
	if s.AsNobody {
		if err := syscall.Setgroups(nil); err != nil {
			return err
		}
		if err := syscall.Setgid(Nobody); err != nil {
			return err
		}
		if err := syscall.Setuid(Nobody); err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	if s.Mode == Namespaced { // a change of user clears what the node set
		if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
			return err
		}
	}
	// Tasks have the cell's user, and must not reach its memory or descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// keepDescriptorsFromTasks also covers those that the node itself inherited.
func keepDescriptorsFromTasks() error {
	open, err := names("/proc/self/fd")
	for _, name := range open {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// ward is the life of a warden. It holds the cell's socket open, so the node
// learns of the cell's death only once its tasks are gone too. The cell inherits
// managerFD, if that is open, without being given it.
func ward() int {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return 1
	}
	pid, err := syscall.ForkExec("/proc/self/exe", []string{Name},
		&syscall.ProcAttr{Env: Environment(), Files: []uintptr{0, 1, 2, socketFD, journalFD}})
	if err != nil {
		return 1
	}
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(pid, &status, 0, nil); err != unix.EINTR {
			break
		}
	}
	(&family{}).end(killDescendants)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// aside runs f on a thread that is not confined, and waits for it. The runtime
// never clones a thread from a locked one, so confinement does not spread.
func aside(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}
