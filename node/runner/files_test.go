//go:build linux

package runner

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
	"github.com/grovegrid/grove/overlay"
)

// store plays the driver's store of inputs.
type store struct {
	mu      sync.Mutex
	lists   map[job.Index][]Input // 0 is for every task
	content map[job.Hash]string
	opened  []string
	gate    chan struct{} // unless nil, opening waits for it
}

// stocked gives a node an empty store.
func (n *node) stocked() *store {
	s := &store{lists: map[job.Index][]Input{}, content: map[job.Hash]string{}}
	n.cfg.Inputs = func(_ *job.Manifest, i job.Index) ([]Input, error) { return slices.Concat(s.lists[0], s.lists[i]), nil }
	n.cfg.OpenInput = func(_ *job.Manifest, in Input) (io.ReadCloser, error) {
		if s.gate != nil {
			<-s.gate
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.opened = append(s.opened, in.Path)
		content, ok := s.content[in.Hash]
		if !ok {
			return nil, errors.New("it is not in the cache")
		}
		return io.NopCloser(strings.NewReader(content)), nil
	}
	return s
}

func (s *store) add(task job.Index, path string, mode fs.FileMode, content string) {
	in := Input{Path: path, Mode: mode}
	if mode.IsRegular() {
		in.Size, in.Hash = int64(len(content)), sha256.Sum256([]byte(content))
		s.content[in.Hash] = content
	} else {
		in.Link = content
	}
	s.lists[task] = append(s.lists[task], in)
}

// copied returns the files that were read since the last call.
func (s *store) copied() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	opened := s.opened
	s.opened = nil
	slices.Sort(opened)
	return strings.Join(opened, " ")
}

func withInputs(m *job.Manifest) *job.Manifest {
	m.Inputs.Parts = []job.Part{{}}
	return m
}

// left spells out the files of an exit.
func (n *node) left(m *job.Manifest, exit job.Exit) string {
	var all []string
	must(n.t, pack.Walk(bytes.NewReader(n.read(m, exit.Files)), func(e pack.Entry, r io.Reader) error {
		content, err := io.ReadAll(r)
		all = append(all, fmt.Sprintf("%s %v %.12q", e.Path, e.Mode, string(content)+e.Link))
		return err
	}))
	return strings.Join(all, "\n")
}

func TestATaskThatEditsItsInputsTouchesNobodyElses(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		s := n.stocked()
		for _, name := range []string{"appended", "rewritten", "backdated", "deleted", "moded", "linked", "kept", "d/e/deep", "gone/x", "locked/x"} {
			s.add(0, name, 0o444, "old")
		}
		s.add(0, "run", 0o755, "#!/bin/sh\n"+`eval "$SCRIPT"`)
		s.add(0, "empty", fs.ModeDir, "")
		s.add(0, "link", fs.ModeSymlink, "kept")
		s.add(2, "only/second", 0o600, "2")
		m := withInputs(n.command(guest, "./run"))
		m.Env = []string{`SCRIPT=set -e
			find . -type l -printf '%p %l\n' -o -printf '%p %m\n' | sort | tr '\n' ,; cat link appended rewritten backdated deleted d/e/deep gone/x
			test $GROVE_INDEX = 1 || exit 0
			printf + >> appended; printf new 1<> rewritten; rm deleted link; chmod 700 moded; ln linked d/hard; rm -r gone
			printf new 1<> backdated; touch -r kept backdated; echo made > d/e/made; chmod 0 locked; ln -s /etc gone; rmdir empty; chmod 500 .
			exit 3`}

		first := n.run(m)
		want := `appended -rw-r--r-- "old+"
backdated -rw-r--r-- "new"
d/e/made -rw-r--r-- "made\n"
d/hard -rw-r--r-- "old"
gone Lrwxrwxrwx "/etc"
moded -rwx------ "old"
rewritten -rw-r--r-- "new"`
		if got := n.left(m, first); got != want || first.Code != 3 {
			t.Fatalf("%s\nit left:\n%s", describeExit(first), got)
		}
		s.copied()

		n.start(m, 2)
		second := n.ended()
		if got := strings.Replace(string(second.Stdout.Inline), "./only 755,./only/second 600,", "", 1); got != string(first.Stdout.Inline) || len(got) == len(second.Stdout.Inline) {
			t.Errorf("the first task saw\n%s\nand the second\n%s", first.Stdout.Inline, second.Stdout.Inline)
		}
		if got := s.copied(); got != "appended backdated deleted gone/x moded only/second rewritten" || second.Files.Size != 0 {
			t.Errorf("the second task needed copies of %q, and left %q", got, n.left(m, second))
		}

		n.start(m, 3)
		if third := n.ended(); !bytes.Equal(third.Stdout.Inline, first.Stdout.Inline) || s.copied() != "" {
			t.Errorf("the third task saw %s", third.Stdout.Inline)
		}
		if got := n.succeed(n.script(guest, "ls -A")); got != "" {
			t.Errorf("another job found %q", got)
		}
	})
}

func TestARevisionOrAnotherJobGetsNewCopies(t *testing.T) {
	n := newNode(t, confinements[0])
	s := n.stocked()
	s.add(0, "a", 0o644, "1")
	m := withInputs(n.script(own, "ls; cat *"))
	n.succeed(m)
	revised := *m
	revised.Revision++
	for _, m := range []*job.Manifest{&revised, withInputs(n.script(own, "ls; cat *"))} {
		s.lists[0] = nil
		s.add(0, string(m.ID), 0o644, "2")
		if got := n.succeed(m); got != string(m.ID)+"\n2" {
			t.Errorf("it saw %q", got)
		}
	}
}

func TestWhatATaskLeavesLeadsNowhere(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		key := writeFile(t, n.cfg.Home+"/key", "secret", 0o600)
		for _, origin := range []overlay.ID{own, guest} {
			m := n.script(origin, `ln -s "$1" key; ln -s "${1%/*}" home; mkfifo pipe; mkdir -p closed empty; echo x > closed/f; chmod 0 closed/f closed
				head -c 20000 /dev/zero > "$(printf 'a\377 b')"; echo x > "$HOME/h"; echo x > "$TMPDIR/t"`, key)
			exit := n.run(m)
			want := fmt.Sprintf("a\xff b -rw-r--r-- %.12q\nclosed/f ---------- \"x\\n\"\nempty drwxr-xr-x \"\"\nhome Lrwxrwxrwx %.12q\nkey Lrwxrwxrwx %.12[2]q", make([]byte, 12), key)
			if got := n.left(m, exit); got != want || exit.Files.Hash == nil {
				t.Errorf("%s\nit left:\n%s", describeExit(exit), got)
			}
		}
		if _, err := os.Stat(key); err != nil {
			t.Error(err)
		}
	})
}

func TestEachTaskOfAStartHasItsOwnFiles(t *testing.T) {
	n := newNode(t, confinements[0])
	m := n.script(guest, `test $GROVE_INDEX = 2 || printf $GROVE_INDEX > out`)
	want := map[job.Index]string{1: `out -rw-r--r-- "1"`, 2: "", 3: `out -rw-r--r-- "3"`}
	for n.start(m, 1, 2, 3); len(want) > 0; {
		ran := n.next()
		for _, e := range ran.Ended {
			if got := n.left(m, e.Exit); got != want[e.Index] || e.Files.Hash != nil {
				t.Errorf("task %d left %q", e.Index, got)
			}
			delete(want, e.Index)
		}
		if len(ran.Unstarted) > 0 {
			n.start(m, ran.Unstarted...)
		}
	}
}

func TestFilesPastTheLimitsFailTheTask(t *testing.T) {
	n := newNode(t, confinements[0], func(cfg *Config) { cfg.MaxOutput = 1 << 20 })
	for script, cause := range map[string]string{
		"truncate -s 1T sparse": "more than 1.0 MiB of files",
		`name=$(printf %0200d 0); for i in $(seq 25); do mkdir $name; cd -P $name; done`: "too long",
	} {
		if exit := n.run(n.script(guest, script)); exit.Outcome != job.TooMuchOutput || !strings.Contains(exit.Reason, cause) {
			t.Errorf("%s: %s", script, describeExit(exit))
		}
		n.succeed(n.script(guest, `test -z "$(ls)"`))
	}
}

func TestAMissingInputKeepsATaskFromStarting(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		s := n.stocked()
		s.add(0, "here", 0o644, "x")
		s.lists[1] = []Input{{Path: "d/lost", Size: 1}}
		s.add(2, "../outside", 0o644, "x")
		m := withInputs(n.script(guest, "ls"))
		for task, cause := range map[job.Index]string{1: `"d/lost": it is not in the cache`, 2: "not a path inside"} {
			n.start(m, task)
			if exit := n.ended(); exit.Outcome != job.NotStarted || !strings.Contains(exit.Reason, cause) {
				t.Error(describeExit(exit))
			}
		}
		n.start(m, 3)
		if exit := n.ended(); string(exit.Stdout.Inline) != "here\n" {
			t.Error(describeExit(exit))
		}
	})
}

func TestSlowCopyingHandsBackTheOtherTasksAndCanBeStopped(t *testing.T) {
	n := newNode(t, confinements[0])
	s := n.stocked()
	s.add(0, "big", 0o644, "x")
	s.gate = make(chan struct{})
	m := withInputs(n.script(guest, "cat big"))
	n.start(m, 1, 2, 3)
	if ran := n.next(); !slices.Equal(ran.Unstarted, []job.Index{2, 3}) {
		t.Errorf("after the budget: %+v", ran)
	}
	n.Stop(0)
	close(s.gate)
	if ran := n.next(); !slices.Equal(ran.Unstarted, []job.Index{1}) {
		t.Errorf("after the stop: %+v", ran)
	}
	if got := n.succeed(m); got != "x" {
		t.Errorf("then it read %q", got)
	}
}

func TestAStoppedTaskLeavesNothingForTheNext(t *testing.T) {
	n := newNode(t, confinements[0])
	n.stocked().add(0, "in", 0o644, "old")
	tr := newTree()
	m := withInputs(n.script(guest, `cat *; test $GROVE_INDEX = 1 && exit; echo new > in; echo x > out; `+tr.script()))
	n.start(m, 2)
	tr.awaitGrown(t)
	n.Stop(0)
	n.next()
	if exit := n.run(m); string(exit.Stdout.Inline) != "old" || exit.Files.Size != 0 {
		t.Error(describeExit(exit), n.left(m, exit))
	}
}

func TestManyInputsAreAllPlaced(t *testing.T) {
	n := newNode(t, confinements[0])
	s := n.stocked()
	var want []string
	for i := range 300 {
		path, mode := fmt.Sprintf("d%d/f%d", i%7, i), []fs.FileMode{0o644, 0o777, 0o600}[i%3]
		s.add(0, path, mode, fmt.Sprint(i))
		want = append(want, fmt.Sprintf("%s:%d", path, i), fmt.Sprintf("%s %o %d", path, mode, taskUser()))
	}
	m := withInputs(n.script(guest, `grep . */*; stat -c '%n %a %u' */*`))
	exit := n.run(m)
	got := strings.Split(strings.TrimSpace(string(n.read(m, exit.Stdout))), "\n")
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || exit.Files.Size > 0 {
		t.Errorf("it saw %q, and left %s", got, n.left(m, exit))
	}
}
