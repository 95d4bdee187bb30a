//go:build linux

package runner

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

var builtModule = flag.String("module", "", "the `file` that testdata/module was built into, for a user who cannot build it")

// goModule is testdata/module.
var goModule = sync.OnceValues(func() ([]byte, error) {
	if *builtModule != "" {
		return os.ReadFile(*builtModule)
	}
	dir, err := os.MkdirTemp("", "runner-module-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/m.wasm", "./testdata/module")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if complaint, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, complaint)
	}
	return os.ReadFile(dir + "/m.wasm")
})

// assemble makes a module whose _start has some code. Function 0 is the import, of
// type (i32, i32) -> i32, and function 1 is _start. It has a table, and one page of memory.
func assemble(from, name, code string) string {
	sized := func(s string) string { return string([]byte{byte(len(s))}) + s }
	return "\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x00\x00\x60\x02\x7f\x7f\x01\x7f") +
		"\x02" + sized("\x01"+sized(from)+sized(name)+"\x00\x01") +
		"\x03" + sized("\x01\x00") + "\x04" + sized("\x01\x70\x00\x01") + "\x05" + sized("\x01\x00\x01") +
		"\x07" + sized("\x02"+sized("_start")+"\x00\x01"+sized("memory")+"\x02\x00") +
		"\x0a" + sized("\x01"+sized("\x00"+code+"\x0b"))
}

func command(code string) string { return assemble("wasi_snapshot_preview1", "fd_renumber", code) }

const spinForEver = "\x03\x40\x0c\x00\x0b"

// lab is a node for modules, which all find the same inputs.
type lab struct {
	*node
	inputs  []Input
	content map[string]string
}

// compiled spares all labs but the first the compiling of goModule.
var compiled []byte

var moduleWays = []confinement{{"runtime-alone", cell.Unconfined, 0}, confinements[0], confinements[1]}

func newLab(t testing.TB, c confinement, options ...func(*Config)) *lab {
	l := &lab{content: map[string]string{}}
	if c.mode == cell.Unconfined {
		options = append(options, func(cfg *Config) { cfg.unconfined = true })
	}
	l.node = newNode(t, c, append(options, func(cfg *Config) {
		cfg.Inputs = func(*job.Manifest, job.Index) ([]Input, error) { return l.inputs, nil }
		cfg.OpenInput = func(_ *job.Manifest, in Input) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(l.content[in.Path])), nil
		}
	})...)
	return l
}

func eachLab(t *testing.T, test func(*testing.T, *lab), options ...func(*Config)) {
	for _, c := range moduleWays {
		t.Run(c.name, func(t *testing.T) { test(t, newLab(t, c, options...).withGo()) })
	}
}

func (l *lab) withGo() *lab {
	module, err := goModule()
	must(l.t, err)
	l.give("m.wasm", string(module))
	e := l.code.entry(l.cells.dir, sha256.Sum256(module))
	if compiled == nil {
		l.succeed(l.module(guest))
		compiled, err = os.ReadFile(e.file)
		must(l.t, err)
	}
	e.store(compiled)
	return l
}

func (l *lab) give(path, content string) {
	l.inputs = slices.DeleteFunc(l.inputs, func(in Input) bool { return in.Path == path })
	l.inputs = append(l.inputs, Input{Path: path, Mode: 0o644, Size: int64(len(content)), Hash: sha256.Sum256([]byte(content))})
	l.content[path] = content
}

func (l *lab) link(path, target string) {
	l.inputs = append(l.inputs, Input{Path: path, Mode: fs.ModeSymlink | 0o777, Link: target})
}

func (l *lab) module(origin overlay.ID, steps ...string) *job.Manifest {
	m := withInputs(l.command(origin, append([]string{"./m.wasm"}, steps...)...))
	m.Needs.Wasm = true
	return m
}

func (l *lab) prints(want string, steps ...string) {
	l.t.Helper()
	if got := strings.Join(strings.Fields(l.succeed(l.module(guest, steps...))), " "); got != want {
		l.t.Errorf("%q printed %q, want %q", steps, got, want)
	}
}

func (l *lab) ends(m *job.Manifest, want job.Outcome, mention string) job.Exit {
	l.t.Helper()
	exit := l.run(m)
	if exit.Outcome != want || !strings.Contains(exit.Reason+string(exit.Stderr.Inline), mention) {
		l.t.Errorf("%q: want outcome %d and %q, got %s", m.Args, want, mention, describeExit(exit))
	}
	return exit
}

// sizeOf returns that of a file in the working directory of a living host.
func (l *lab) sizeOf(name string) int64 {
	found, _ := filepath.Glob(filepath.Join(l.cells.cellDirs, "cell-*", "work", name))
	for _, path := range found {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
	}
	return 0
}

func TestAModuleHasWhatANativeTaskHas(t *testing.T) {
	eachLab(t, func(t *testing.T, l *lab) {
		l.give("tmp/in", "old")
		l.give("gone", "x")
		l.link("near", "tmp/in")
		m := l.module(guest, "env:GROVE_INDEX", "env:SET", "list:.", "read:near", "list:$HOME/", "list:$TMPDIR/",
			"append:tmp/in:+", "remove:gone", "mkdir:a/b", "write:a/b/part:made", "rename:a/b/part:a/out",
			"write:$HOME/h:1", "write:$TMPDIR/t:2", "read:$TMPDIR/t", "read:missing", "exit::3")
		m.Env = []string{"SET=a=b"}
		for _, i := range []job.Index{1, 2} {
			l.start(m, i)
			exit := l.ended()
			want := fmt.Sprintf("%d\na=b\n[ gone m.wasm near tmp ]\nold\n[ ]\n[ ]\n2\nrefused\n", i)
			if exit.Outcome != job.Exited || exit.Code != 3 || string(exit.Stdout.Inline) != want || exit.CPU <= 0 ||
				!bytes.Contains(exit.Stderr.Inline, []byte("No such file")) {
				t.Errorf("task %d: %s", i, describeExit(exit))
			}
			if got := l.left(m, exit); got != "a/b drwxr-xr-x \"\"\na/out -rw-r--r-- \"made\"\ntmp/in -rw-r--r-- \"old+\"" {
				t.Errorf("task %d left:\n%s", i, got)
			}
		}
		if got := l.succeed(l.module(own, "print::300")); got != string(make([]byte, 300<<10)) {
			t.Errorf("a long output came back with %d bytes", len(got))
		}
	})
}

func TestAModuleSeesOnlyItsFolders(t *testing.T) {
	t.Setenv("OF_THE_NODE", "private")
	eachLab(t, func(t *testing.T, l *lab) {
		outside := openDir(t)
		secret := writeFile(t, filepath.Join(outside, "secret"), "private", 0o666)
		l.link("absolute", secret)
		l.link("climbs", strings.Repeat("../", 12)+secret)
		l.link("folder", outside)
		l.link("up", "..")
		l.link("dangles", filepath.Join(outside, "new"))
		steps := []string{
			"read:" + secret, "read:" + strings.Repeat("../", 12) + secret, "read:absolute", "read:climbs", "read:folder/secret",
			"list:folder", "list:folder/", "list:up", "write:absolute:x", "write:dangles:x", "write:folder/new:x", "mkdir:folder/new",
			"rename:folder/secret:mine", "rename:m.wasm:folder/new", "extend:climbs:0", "symlink:s:" + secret, "link:h:m.wasm",
		}
		l.prints(strings.TrimSpace(strings.Repeat("refused ", len(steps))), append(steps, "env:OF_THE_NODE")...)
		entries, _ := os.ReadDir(outside)
		if content, _ := os.ReadFile(secret); string(content) != "private" || len(entries) != 1 {
			t.Errorf("outside, there are %d entries and the file holds %q", len(entries), content)
		}
	})
}

func TestAHostIsConfinedLikeACell(t *testing.T) {
	for _, c := range confinements[:2] {
		l := newLab(t, c, func(cfg *Config) { cfg.Dedicated = false })
		l.give("m.wasm", command(""))
		l.succeed(l.module(guest))
		pid := l.slots[0].host.cmd.Process.Pid
		threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*")
		for _, thread := range threads {
			status, _ := os.ReadFile(thread + "/status")
			stat, _ := os.ReadFile(thread + "/stat")
			const policy, idle = 40, "5"
			if !bytes.Contains(status, []byte("Seccomp:\t2")) || bytes.Contains(status, []byte("Uid:\t0\t")) && l.cells.root || strings.Fields(string(stat))[policy] != idle {
				t.Errorf("%s: a thread is not confined:\n%s%s", c.name, stat, status)
			}
		}
		if len(threads) < 2 {
			t.Errorf("%s: the host has %d threads", c.name, len(threads))
		}
	}
}

func TestAModuleIsHeldToEachLimit(t *testing.T) {
	eachLab(t, func(t *testing.T, l *lab) {
		m := l.module(guest, "say:begun", "write:half:way", "spin")
		m.TimeLimit = 500 * time.Millisecond
		if exit := l.ends(m, job.TimedOut, ""); exit.Elapsed < m.TimeLimit || string(exit.Stdout.Inline) != "begun\n" || !strings.HasPrefix(l.left(m, exit), "half ") {
			t.Errorf("after %v: %s", exit.Elapsed, describeExit(exit))
		}
		m = l.module(guest, "allocate::100")
		l.succeed(m)
		m = l.module(guest, "allocate::100")
		m.Needs.Memory = 64 << 20
		l.ends(m, job.OutOfMemory, "64 MiB")
		if exit := l.ends(l.module(guest, "print::3000"), job.TooMuchOutput, "stdout"); exit.Stdout.Size != 2<<20 {
			t.Errorf("it kept %d bytes", exit.Stdout.Size)
		}
		if l.Confined() {
			return // the rest is the host's alone
		}
		l.ends(l.module(guest, "fill:$TMPDIR/a:5000", "fill:$HOME/b:5000"), job.OverLimit, "disk limit")
		l.ends(l.module(guest, "write:$TMPDIR/a:", "extend:$TMPDIR/a:9000"), job.OverLimit, "disk limit")
		l.ends(l.module(guest, "many:$TMPDIR/d:3000"), job.OverLimit, "disk limit")
		l.ends(l.module(guest, "fill:a:5000", "open:a:1", "remove:a", "fill:$TMPDIR/b:5000"), job.OverLimit, "disk limit")
		l.prints("", "fill:a:5000", "remove:a", "fill:a:5000", "fill:a:5000", "write:b:", "rename:b:a", "fill:$TMPDIR/c:5000")
		l.prints("fine refused", "open:m.wasm:150", "say:fine", "open:m.wasm:100")
	}, func(cfg *Config) { cfg.MaxOutput, cfg.GuestDisk = 2<<20, 2*9<<20 })
}

func TestFaultyModulesFailTheirTaskAndNotTheNode(t *testing.T) {
	l := newLab(t, moduleWays[0])
	for _, c := range []struct {
		module  string
		want    job.Outcome
		mention string
	}{
		{command("\x00"), job.Signalled, "unreachable"},
		{command("\x10\x01"), job.Signalled, "stack overflow"},
		{command("\x41\x01\x41\xff\xff\xff\xff\x07\x10\x00\x1a"), job.Signalled, "descriptor"},
		{command("\x03\x40\xd2\x01\x41\x80\x80\x80\x01\xfc\x0f\x00\x1a\x0c\x00\x0b"), job.OutOfMemory, "1.0 MiB"}, // grows its table
		{assemble("env", "f", ""), job.Exited, "not WASI preview 1"},
		{strings.Replace(command(""), "_start", "_other", 1), job.Exited, "no _start"},
		{command("")[:30], job.Exited, "not a valid"},
		{command(""), job.Succeeded, ""},
	} {
		l.give("m.wasm", c.module)
		m := l.module(guest)
		m.Needs.Memory = 1 << 20
		l.ends(m, c.want, c.mention)
	}
	m := l.module(guest)
	m.Program = "./absent.wasm"
	l.ends(m, job.Exited, "not among the task's files")
}

func TestEachTaskFindsItsMemoryZeroed(t *testing.T) {
	l := newLab(t, moduleWays[0])
	// It traps unless the word at 8 is zero, and then sets it.
	l.give("m.wasm", command("\x41\x08\x28\x02\x00\x04\x40\x00\x0b\x41\x08\x41\x01\x36\x02\x00"))
	m := l.module(guest)
	l.succeed(m)
	first := l.slots[0].host
	if l.succeed(m); l.slots[0].host != first {
		t.Error("the job's second task had another host")
	}
	if l.succeed(l.module(guest)); l.slots[0].host == first {
		t.Error("a host served two jobs")
	}
}

func TestAModuleIsCompiledOnceForANode(t *testing.T) {
	l := newLab(t, moduleWays[0])
	l.give("m.wasm", command(""))
	l.succeed(l.module(guest))
	file := l.code.entry(l.cells.dir, l.inputs[0].Hash).file
	before, err := os.Stat(file)
	must(t, err)
	l.Start(core.Start{Slot: 1, Job: l.module(own), Tasks: []core.Task{{Index: 1}}})
	if exit := l.ended(); exit.Outcome != job.Succeeded {
		t.Error(describeExit(exit))
	}
	if after, err := os.Stat(file); err != nil || !os.SameFile(before, after) {
		t.Errorf("it was compiled again: %v", err)
	}
	l.give("m.wasm", command("\x00")) // another job's, of the same name
	l.ends(l.module(guest), job.Signalled, "unreachable")
}

func TestABusyModuleHandsBackTheRestAndCanBeStopped(t *testing.T) {
	for _, c := range moduleWays {
		l := newLab(t, c)
		l.give("m.wasm", command(spinForEver))
		l.start(l.module(guest), 1, 2, 3)
		if ran := l.next(); !slices.Equal(ran.Unstarted, []job.Index{2, 3}) {
			t.Errorf("%s: got %+v", c.name, ran)
		}
		eventually(t, "its time is metered", func() bool { return l.CPU() > 100*time.Millisecond })
		l.Stop(0)
		if ran := l.next(); !slices.Equal(ran.Unstarted, []job.Index{1}) || len(l.livingCells()) > 0 {
			t.Errorf("%s: got %+v, and %v live", c.name, ran, l.livingCells())
		}
	}
}

func TestAHostEndsWhenItsNodeHangsUp(t *testing.T) {
	l := newLab(t, moduleWays[0])
	l.give("m.wasm", command(spinForEver))
	m := l.module(guest)
	s := &slot{Runner: l.Runner}
	h, err := s.hostFor(m, "m.wasm")
	must(t, err)
	defer h.hangUp()
	writeFile(t, h.setup.Places().Work+"/m.wasm", l.content["m.wasm"], 0o600)
	_, err = h.load(&cell.Load{Places: h.setup.Places(), Program: "m.wasm"})
	must(t, err)
	must(t, h.send(cell.KindCall, &cell.Call{Memory: 1 << 20}))
	eventually(t, "it spins", func() bool { return l.CPU() > 100*time.Millisecond })
	must(t, h.socket.Close())
	eventually(t, "it exits", func() bool { return !h.usable() })
}

func TestAModuleIsSuspendedEvictedAndResumed(t *testing.T) {
	eachLab(t, func(t *testing.T, l *lab) {
		m := l.module(guest, "write:litter:x", "tick:state/ticks")
		m.Checkpoint = "state"
		l.start(m, 1)
		eventually(t, "it ticks", func() bool { return l.sizeOf("state/ticks") > 0 })
		l.Suspend(0, true)
		eventually(t, "it is stopped", func() bool {
			return slices.ContainsFunc(l.livingCells(), func(pid int) bool {
				stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
				return bytes.Contains(stat, []byte(") T "))
			})
		})
		frozen := l.sizeOf("state/ticks")
		l.Suspend(0, false)
		eventually(t, "it ticks again", func() bool { return l.sizeOf("state/ticks") > frozen+1 })
		l.Suspend(0, true)
		l.Evict(0)
		exit := l.ended()
		if left := l.left(m, exit); exit.Outcome != job.Evicted || !strings.Contains(left, "ticks") || strings.Contains(left, "litter") {
			t.Fatalf("%s\n%s", describeExit(exit), left)
		}
		next := l.module(guest, "read:state/ticks")
		next.Checkpoint = "state"
		l.Start(core.Start{Job: next, Tasks: []core.Task{{Index: 1}}, Checkpoints: []core.Checkpoint{{Index: 1, Pack: exit.Files}}})
		if exit := l.ended(); int64(bytes.Count(exit.Stdout.Inline, []byte("."))) <= frozen {
			t.Errorf("it had %d ticks, and resumed with %s", frozen, describeExit(exit))
		}
	})
}

// BenchmarkModules runs tasks that exit at once, 32 to a Start, on one slot.
func BenchmarkModules(b *testing.B) {
	for _, c := range moduleWays[:2] {
		b.Run(c.name+"/empty", func(b *testing.B) {
			l := newLab(b, c)
			l.give("m.wasm", command(""))
			l.repeat(b)
		})
		b.Run(c.name+"/go", func(b *testing.B) { newLab(b, c).withGo().repeat(b) })
	}
}

func (l *lab) repeat(b *testing.B) {
	m := l.module(guest)
	began := time.Now()
	l.succeed(m)
	first := time.Since(began)
	var cpu time.Duration
	b.ResetTimer()
	for left := b.N; left > 0; {
		batch := min(left, 32)
		l.start(m, slices.Repeat([]job.Index{1}, batch)...)
		for batch > 0 {
			ran := l.next()
			for _, e := range ran.Ended {
				cpu += e.CPU
			}
			left, batch = left-len(ran.Ended), batch-len(ran.Ended)-len(ran.Unstarted)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/task")
	b.ReportMetric(first.Seconds()*1000, "ms/first")
}
