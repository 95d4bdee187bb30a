package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestArgumentsArriveUnchanged(t *testing.T) {
	u := newUser(t)
	values := []string{`it's "quoted"`, " two  words ", "line\nbreak", "-n", "--", "caf\xe9\xff", "", "{} {1} $HOME `id` \\ *"}
	want := "<" + strings.Join(values, "><") + ">"
	for _, command := range [][]string{
		{"--", "printf", "<%s>", ":::"},
		{"--", "printf", "%s", "<{}>", ":::"},
		{"--shell", "--", "printf '<%s>' {}", ":::"},
		{"--shell", "--", `printf %s "<{}>"`, ":::"},
		{"--shell", "--", "printf %s '<{}>'", ":::"},
		{"--", "printf", "<%s>"},
	} {
		if got := u.run(append(append([]string{"run", "-k"}, command...), values...)...); got != want {
			t.Errorf("%q printed %q, want %q", command, got, want)
		}
	}
}

func counting(from, to int) string {
	var b strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&b, n)
	}
	return b.String()
}

func TestOutputIsByteExactAndStaysTogether(t *testing.T) {
	u := newUser(t)
	const line = `seq {}; printf '\0\377'; seq {} >&2; printf 'no newline' >&2`
	var stdout, stderr, both string
	for _, n := range []int{300_000, 3, 5000} {
		out, err := counting(1, n)+"\x00\xff", counting(1, n)+"no newline"
		stdout, stderr, both = stdout+out, stderr+err, both+out+err
	}
	run := u.start("run", "-k", "--shell", line, ":::", "300000", "3", "5000")
	if got := run.finish(0); got != stdout || !strings.HasPrefix(run.stderr(), stderr+"\nJob ") {
		t.Errorf("run printed %d and %d bytes, want %d and %d before the summary", len(got), len(run.stderr()), len(stdout), len(stderr))
	}
	if got, err := u.command("logs", "last").CombinedOutput(); err != nil || string(got) != both {
		t.Errorf("logs printed %d bytes, want %d: %v", len(got), len(both), err)
	}
}

func TestLargeOutputTakesLittleMemory(t *testing.T) {
	u := newUser(t)
	const size, unread = 200 << 20, 1 << 20
	run := u.start("run", "head", "-c", fmt.Sprint(size), "/dev/zero")
	_, err := io.CopyN(io.Discard, run.stdout, size-unread)
	u.check(err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", run.Process.Pid))
	u.check(err)
	var peakKiB int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &peakKiB)
	u.check(err)
	if rest := run.finish(0); len(rest) != unread || peakKiB<<10 > size*3/4 {
		t.Errorf("the last %d bytes came as %d, with a peak of %d KiB", unread, len(rest), peakKiB)
	}
}

func TestAFullDiskIsReportedAndTheResultsAreKept(t *testing.T) {
	u := newUser(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = full.Close() }()
	var stderr strings.Builder
	run := u.command("run", "echo", "result")
	run.Stdout, run.Stderr = full, &stderr
	if err := run.Run(); run.ProcessState.ExitCode() != 3 || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("%v: %s", err, &stderr)
	}
	if u.status().Collected || u.run("wait", "last") != "result\n" || !u.status().Collected {
		t.Error("the result should be collected by wait, and not before")
	}
}

func TestTheBarShowsOnATerminalAndLeavesNoTrace(t *testing.T) {
	u := newUser(t)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = screen.Close() }()
	u.check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	u.check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	u.check(err)

	nap := newNap()
	run := u.command("run", "-k", "--shell", "sleep {} 2>&- & wait; echo task {#}", ":::", "0", string(nap))
	run.Stdout, run.Stderr = terminal, terminal
	u.check(run.Start())
	u.check(terminal.Close())
	var shown []byte
	for buffer := make([]byte, 1024); !strings.Contains(string(shown), "1/2 done, 1 running"); {
		n, err := screen.Read(buffer)
		u.check(err)
		shown = append(shown, buffer[:n]...)
	}
	u.wake(nap)
	rest, _ := io.ReadAll(screen) // it ends with an error once the terminal has no users
	u.check(run.Wait())

	var lines []string
	for line := range strings.SplitSeq(string(shown)+string(rest), "\r\n") {
		const erase = "\r\x1b[K"
		if at := strings.LastIndex(line, erase); at >= 0 {
			line = line[at+len(erase):]
		}
		lines = append(lines, line)
	}
	if len(lines) != 4 || lines[0] != "task 1" || lines[1] != "task 2" || !strings.HasPrefix(lines[2], "Job ") || lines[3] != "" {
		t.Errorf("the screen shows %q", lines)
	}
}

func TestAJobThatCannotStartSaysWhy(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "GROVE_SLOTS=0")
	run := u.start("run", "true")
	run.awaitNote("1 node with no slots")
	u.run("cancel", "last")
	run.finish(1)
}
