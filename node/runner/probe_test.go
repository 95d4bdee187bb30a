//go:build linux

package runner

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// probeFlag makes the test binary a task that does what a shell cannot.
const probeFlag = "-probe"

// probeBinary is a copy of the test binary that every user can run.
var probeBinary string

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == probeFlag {
		if err := probe(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	dir, err := os.MkdirTemp("", "runner-probe-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	probeBinary = filepath.Join(dir, "probe")
	self, err := os.ReadFile("/proc/self/exe")
	if err = errors.Join(err, os.WriteFile(probeBinary, self, 0o755), os.Chmod(probeBinary, 0o755), os.Chmod(dir, 0o755)); err != nil {
		panic(err)
	}
	m.Run()
}

func (n *node) probe(origin overlay.ID, args ...string) *job.Manifest {
	return n.command(origin, append([]string{probeBinary, probeFlag}, args...)...)
}

func probe(what string, args []string) error {
	switch what {
	case "node":
		return doomedNode(args[0], args[1], args[2])
	case "behave":
		return behave(args[0], args[1:])
	case "dial":
		_, err := net.Dial(args[0], args[1])
		return err
	case "dial-self":
		l, err := net.Listen(args[0], args[1])
		if err == nil {
			_, err = net.Dial(args[0], l.Addr().String())
		}
		return err
	case "send-from-pair":
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: args[0]})
	case "hold", "reserve":
		mebibytes, _ := strconv.Atoi(args[0])
		memory, err := unix.Mmap(-1, 0, mebibytes<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
		for at := 0; what == "hold" && at < len(memory); at += 4096 {
			memory[at] = 1
		}
		span, _ := time.ParseDuration(args[1])
		time.Sleep(span)
		return err
	case "wake":
		return wakeForEver()
	case "hide":
		return hide(args[0])
	case "raise-priority":
		const ofProcess, bestEffort, classShift = 1, 2, 13
		_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ofProcess, 0, bestEffort<<classShift)
		priority, _, _ := unix.Syscall(unix.SYS_IOPRIO_GET, ofProcess, 0, 0)
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: 19}, 0)
		attr, err := unix.SchedGetAttr(0, 0)
		if err == nil {
			fmt.Print(priority>>classShift, attr.Policy)
		}
		return err
	case "interfaces":
		_, err := net.InterfaceAddrs()
		return err
	case "ring":
		return ring()
	case "limit":
		pid, _ := strconv.Atoi(args[0])
		return unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 9, Max: 9}, nil)
	case "renice":
		pid, _ := strconv.Atoi(args[0])
		return unix.Setpriority(unix.PRIO_PROCESS, pid, 19)
	case "powers":
		var caps [2]unix.CapUserData
		err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
		locked, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
		fmt.Print(os.Getuid(), caps == [2]unix.CapUserData{}, locked == 1)
		return err
	case "leave":
		_, err := unix.SysvShmGet(42, 1, unix.IPC_CREAT|0o600)
		return err
	case "find":
		_, err := unix.SysvShmGet(42, 1, 0)
		return err
	case "mark":
		return unix.Setxattr(".", "user.mark", []byte("x"), 0)
	case "find-mark":
		_, err := unix.Getxattr(".", "user.mark", nil)
		return err
	}
	return errors.New("unknown probe " + what)
}

// TestAsAnOrdinaryUser repeats every test without root, which takes other paths.
func TestAsAnOrdinaryUser(t *testing.T) {
	if !isRoot() {
		t.Skip("the other tests already run as one")
	}
	module, err := goModule()
	must(t, err)
	file := probeBinary + ".wasm"
	must(t, errors.Join(os.WriteFile(file, module, 0o644), os.Chmod(file, 0o644)))
	cmd := exec.Command(probeBinary, "-test.v", "-rapid.checks=20", "-module", file)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%d passed, %d skipped", strings.Count(string(out), "--- PASS"), strings.Count(string(out), "--- SKIP"))
}
