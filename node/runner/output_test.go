//go:build linux

package runner

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/job"
)

func TestOutputIsByteExact(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		file := filepath.Join(openDir(t), "data")
		for _, size := range []int{0, 1, job.MaxInline, job.MaxInline + 1, 3<<20 + 17} {
			want := make([]byte, size)
			_, _ = rand.Read(want)
			m := n.script(own, `cat "$1" & cat "$1" >&2; wait`, writeFile(t, file, string(want), 0o644))
			e := n.run(m)
			for _, o := range []job.Output{e.Stdout, e.Stderr} {
				if o.Size != int64(size) || (o.Hash == nil) != (size <= job.MaxInline) || !bytes.Equal(n.read(m, o), want) {
					t.Errorf("%d bytes came back as %d, hash %v", size, o.Size, o.Hash)
				}
				if o.Hash != nil && (*o.Hash != sha256.Sum256(want) || o.Inline != nil) {
					t.Errorf("%d bytes: wrong hash, or inline as well", size)
				}
			}
		}
	})
}

// Each output is stored while the next task runs.
func TestEachTaskOfAStartHasItsOwnLongOutputs(t *testing.T) {
	n := newNode(t, confinements[0])
	m := n.script(guest, `printf %9000d $GROVE_INDEX; printf %9001d $GROVE_INDEX >&2; printf %-9002d $GROVE_INDEX > out`)
	n.start(m, 1, 2, 3, 4, 5)
	for left := 5; left > 0; {
		ran := n.next()
		for _, e := range ran.Ended {
			want := fmt.Sprintf(`%9000[1]d%9001[1]dout -rw-r--r-- "%-12[1]d"`, e.Index)
			if left--; string(n.read(m, e.Stdout))+string(n.read(m, e.Stderr))+n.left(m, e.Exit) != want {
				t.Errorf("task %d has other outputs: %s", e.Index, describeExit(e.Exit))
			}
		}
		if len(ran.Unstarted) > 0 {
			n.start(m, ran.Unstarted...)
		}
	}
}

func TestReopeningAStreamKeepsWhatItHolds(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		e := n.run(n.script(guest, "echo a; echo b > /dev/stdout; printf c; echo d >&2; echo e >> /dev/stderr; cat /dev/stdin"))
		if string(e.Stdout.Inline) != "a\nb\nc" || string(e.Stderr.Inline) != "d\ne\n" {
			t.Error(describeExit(e))
		}
	})
}

func TestATaskFindsItsStreamsAsNewWhateverTheLastOneDid(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		// More than a pipe holds, so that a write that does not block would fail.
		const size = 1 << 20
		m := n.script(guest, fmt.Sprintf(`echo $GROVE_INDEX > /dev/stdout || exit
			[ $GROVE_INDEX = 2 ] && exec dd if=/dev/zero bs=%d count=1 status=none
			chmod 0 /dev/stdout 2>/dev/null; exec dd if=/dev/null oflag=nonblock status=none`, size))
		for left := []job.Index{1, 2}; len(left) > 0; { // a slow machine hands the second back
			n.start(m, left...)
			count := len(left)
			for left = nil; count > 0; {
				ran := n.next()
				left, count = append(left, ran.Unstarted...), count-len(ran.Ended)-len(ran.Unstarted)
				for _, e := range ran.Ended {
					want := fmt.Sprintln(e.Index) + strings.Repeat("\x00", size*int(e.Index-1))
					if e.Outcome != job.Succeeded || string(n.read(m, e.Stdout)) != want {
						t.Errorf("task %d: %s", e.Index, describeExit(e.Exit))
					}
				}
			}
		}
	})
}

func TestEndlessOutputEndsAtTheLimitInFlatMemory(t *testing.T) {
	const limit = 32 << 20
	eachWay(t, func(t *testing.T, n *node) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		e := n.run(n.script(guest, "cat /dev/zero >&2"))
		runtime.ReadMemStats(&after)
		if e.Outcome != job.TooMuchOutput || e.Stderr.Size != limit || !strings.Contains(e.Reason, "32 MiB to stderr") {
			t.Errorf("%d bytes: %s", e.Stderr.Size, describeExit(e))
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > limit/8 {
			t.Errorf("the node allocated %d bytes", used)
		}
		if got := n.succeed(n.script(guest, "echo next")); got != "next\n" {
			t.Errorf("the next task printed %q", got)
		}
	}, func(c *Config) { c.MaxOutput = limit })
}

func TestOutputThatCannotBeKeptIsTheNodesFault(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		must(t, os.RemoveAll(filepath.Join(n.cfg.Home, "blobs")))
		for _, script := range []string{"cat /dev/zero", "head -c 9000 /dev/zero"} {
			if e := n.run(n.script(guest, script)); e.Outcome != job.NotStarted || !strings.Contains(e.Reason, "cannot keep its stdout") {
				t.Errorf("%s: %s", script, describeExit(e))
			}
		}
	})
}
