//go:build linux

package runner

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

// Everything that these tasks aim at is set up by the test, with permissions
// that would let them through.

func taskUser() int {
	if isRoot() {
		return cell.Nobody
	}
	return os.Geteuid()
}

func TestFilesOutsideTheCell(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		dir := openDir(t)
		file := writeFile(t, filepath.Join(dir, "file"), "the owner's", 0o666)
		must(t, os.Chown(file, taskUser(), -1))
		before, err := os.Stat(file)
		must(t, err)
		must(t, os.Chmod(n.cfg.Home, 0o755))
		key := writeFile(t, filepath.Join(n.cfg.Home, "key"), "secret", 0o644)
		must(t, os.Symlink(key, dir+"/link"))

		if got := n.succeed(n.script(own, `cat "$1"`, file)); got != "the owner's" {
			t.Errorf("an own job read %q", got)
		}
		n.fail(n.script(guest, `cat "$1"`, file))
		n.fail(n.script(guest, `ls "$1"`, dir))
		for _, origin := range []overlay.ID{own, guest} {
			for _, script := range []string{
				`echo x >> "$1"`, `truncate -s 0 "$1"`, `rm "$1"`, `mv "$1" .`, `ln "$1" here`, `echo x > "$1.new"`,
				`chmod 600 "$1"`, `ln -s "$1" here; chmod 600 here`, `touch -c -d 2001-01-01 "$1" && test -e "$1"`,
				`cat "$2"`, `cat "$3/link"`, `ls "${2%/*}" | grep key`,
			} {
				n.fail(n.script(origin, script, file, key, dir))
			}
		}
		after, err := os.Stat(file)
		must(t, err)
		if after.Sys().(*syscall.Stat_t).Ctim != before.Sys().(*syscall.Stat_t).Ctim {
			t.Error("the file was changed")
		}
	})
}

func TestOrdinaryWorkInsideTheCell(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		got := n.succeed(n.script(guest, `set -e
			mkdir d; echo 'echo ran' > d/s; chmod +x d/s; touch -d '2001-01-01 UTC' d/s; cp -p d/s "$HOME/s"; ln d/s hard
			mv "$HOME/s" "$TMPDIR/s"; "$TMPDIR/s"; stat -c '%a %Y' "$TMPDIR/s"
			sleep 600 & kill $!; wait $! || echo $?
			timeout 0.01 sleep 600 || echo $?
			test "$(nproc)" -gt 0; grep -c MemTotal /proc/meminfo`))
		if got != "ran\n755 978307200\n143\n124\n1\n" {
			t.Errorf("printed %q", got)
		}
		if n.cells.mode == cell.Namespaced {
			n.succeed(n.probe(own, "dial-self", "tcp", "127.0.0.1:0"))
		}
	})
}

func TestOwnJobsSeeNewFilesAndHaveAPrivateTmp(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		n.succeed(n.command(own, "/bin/true"))
		for _, dir := range []string{openDir(t), filepath.Dir(n.cfg.Home)} {
			n.succeed(n.command(own, writeFile(t, dir+"/new", "#!/bin/sh\n", 0o755)))
		}
		if n.cells.mode != cell.Namespaced {
			return
		}
		closed := openDir(t)
		must(t, os.Chmod(closed, 0o700))
		n.succeed(n.command(own, writeFile(t, closed+"/private", "#!/bin/sh\n", 0o700)))

		name := "/tmp/runner-test-" + string(newTree())
		n.succeed(n.script(own, `echo x > "$1"`, name))
		n.fail(n.script(own, `test -e "$1"`, name))
		if os.Remove(name) == nil {
			t.Error("a task wrote the host's /tmp")
		}
	})
}

func TestOtherJobsFiles(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		n.Start(core.Start{Slot: 1, Job: n.script(guest, "echo x > mine; sleep 600"), Tasks: []core.Task{{Index: 1}}})
		var found []string
		eventually(t, "the other job has a file", func() bool {
			found, _ = filepath.Glob(n.cells.cellDirs + "/*/work/mine")
			return len(found) == 1
		})
		n.fail(n.script(own, `cat "$1"`, found[0]))
		n.fail(n.script(guest, `cat "$1"`, found[0]))
	})
}

func TestNothingPassesBetweenJobs(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		n.run(n.probe(own, "mark"))
		n.fail(n.probe(own, "find-mark"))
		if n.cells.mode == cell.Namespaced {
			n.succeed(n.probe(own, "leave"))
			n.fail(n.probe(own, "find"))
		}
		n.succeed(n.script(own, `for fd in 3 4 5 6 7 8 9; do test ! -e /proc/self/fd/$fd || exit 1; done`))
	})
}

func TestSocketsOutsideTheCell(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		dir := openDir(t)
		for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", dir + "/s"}, {"unix", n.cfg.Home + "/s"}, {"unix", "@" + dir}} {
			l, err := net.Listen(at[0], at[1])
			must(t, err)
			t.Cleanup(func() { _ = l.Close() })
			_ = os.Chmod(at[1], 0o777)
			must(t, probe("dial", []string{at[0], l.Addr().String()}))
			n.fail(n.probe(own, "dial", at[0], l.Addr().String()))
			n.fail(n.probe(guest, "dial", at[0], l.Addr().String()))
		}
		datagrams, err := net.ListenPacket("unixgram", dir+"/d")
		must(t, err)
		t.Cleanup(func() { _ = datagrams.Close() })
		must(t, os.Chmod(dir+"/d", 0o777))
		n.fail(n.probe(own, "send-from-pair", dir+"/d"))
		if n.cells.mode == cell.Filtered {
			n.fail(n.probe(own, "dial-self", "tcp", "127.0.0.1:0"))
		}
	}, shareProbe)
}

func TestEnvironmentOutsideTheCell(t *testing.T) {
	secret := string(newTree())
	t.Setenv("OWNERS_SECRET", secret)
	pid := strconv.Itoa(startBystander(t))
	each(t, confinements, func(t *testing.T, n *node) {
		seen := n.succeed(n.script(guest, `env; for p in $PPID "$@"; do cat /proc/$p/environ; done; true`, pid, strconv.Itoa(os.Getpid())))
		if strings.Contains(seen, secret) || !strings.Contains(seen, "GROVE_JOB=") {
			t.Errorf("a guest saw %q", seen)
		}
	})
}

// startBystander starts a process of the tasks' user.
func startBystander(t *testing.T) (pid int) {
	bystander := exec.Command("sleep", "600")
	if isRoot() {
		bystander.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: cell.Nobody, Gid: cell.Nobody}}
	} else {
		bystander.SysProcAttr = &syscall.SysProcAttr{}
	}
	bystander.SysProcAttr.Setpgid = true
	must(t, bystander.Start())
	t.Cleanup(func() { _, _ = bystander.Process.Kill(), bystander.Wait() })
	return bystander.Process.Pid
}

func TestProcessesOutsideTheCell(t *testing.T) {
	bystander := startBystander(t)
	pid := strconv.Itoa(bystander)
	each(t, confinements, func(t *testing.T, n *node) {
		n.fail(n.script(guest, `cat /proc/$1/cmdline`, pid))
		n.fail(n.probe(own, "limit", pid))
		n.fail(n.probe(own, "renice", pid))
		for _, script := range []string{`kill $1`, `kill -TERM -$1`, `cat /proc/$1/environ`, `kill -KILL $PPID`, `cat /proc/$PPID/environ`} {
			n.fail(n.script(own, script, pid))
			n.fail(n.script(guest, script, pid))
		}
		n.fail(n.script(own, `"$1" -probe limit $PPID`, probeBinary))
		if exited, _ := unix.Wait4(bystander, nil, unix.WNOHANG, nil); exited != 0 {
			t.Error("the bystander was killed")
		}
	})
}

func TestTasksHoldNoPowers(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		if got, want := n.succeed(n.probe(own, "powers")), fmt.Sprint(taskUser(), true, true); got != want {
			t.Errorf("user, no capabilities, no new privileges: %s, want %s", got, want)
		}
		n.fail(n.script(guest, "unshare --user true"))
	})
}

func TestAHomeInsideAnotherUsersClosedFolder(t *testing.T) {
	if !isRoot() {
		t.Skip("needs root")
	}
	eachWay(t, func(t *testing.T, n *node) {
		must(t, os.Chown(filepath.Dir(n.cfg.Home), 54321, 54321))
		must(t, os.Chmod(filepath.Dir(n.cfg.Home), 0o700))
		n.fail(n.script(own, `ls "$1"`, n.cfg.Home))
	})
}

func TestCompilersAndInterpreters(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		scripts := map[string]string{"/usr/bin/cc": `echo 'int main(void){return 0;}' > a.c && cc a.c && ./a.out`}
		if n.cells.mode == cell.Namespaced { // its locks are files in /dev/shm
			scripts["/usr/bin/python3"] = `python3 -c 'import multiprocessing as m; assert m.get_context("fork").Pool(2).map(abs, [-1]) == [1]'`
		}
		for program, script := range scripts {
			if _, err := os.Stat(program); err == nil {
				n.succeed(n.script(guest, script))
			}
		}
	})
}
