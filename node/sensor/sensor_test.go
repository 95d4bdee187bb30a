package sensor

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"
)

const (
	gib = 1 << 30
	sec = time.Second
)

func TestIdlenessByHand(t *testing.T) {
	for _, c := range []struct {
		name              string
		busy, idle, grove time.Duration
		total, available  uint64
		tasks             uint64
		want              float64
		walked            bool
	}{
		{"an idle machine", 0, 8 * sec, 0, 10 * gib, 9 * gib, 0, 100, false},
		{"the owner has a quarter", 2 * sec, 6 * sec, 0, 10 * gib, 9 * gib, 0, 75, false},
		{"tasks fill the rest", 8 * sec, 0, 6 * sec, 10 * gib, 9 * gib, 0, 75, false},
		{"tasks' time is counted late", 2 * sec, 6 * sec, 3 * sec, 10 * gib, 9 * gib, 0, 100, false},
		{"tasks' time goes backwards", 2 * sec, 6 * sec, -sec, 10 * gib, 9 * gib, 0, 75, false},
		{"no time passed", 0, 0, 0, 10 * gib, 9 * gib, 0, 100, false},
		{"the owner fills memory", 0, 8 * sec, 0, 10 * gib, gib / 2, 0, 25, true},
		{"tasks fill memory", 0, 8 * sec, 0, 10 * gib, gib / 2, 6 * gib, 100, true},
		{"processors are scarcer", 6 * sec, 2 * sec, 0, 10 * gib, gib, 0, 25, false},
		{"a small share of much memory", 0, 8 * sec, 0, 500 * gib, 10 * gib, 0, 100, false},
	} {
		now, walked := reading{busy: time.Hour, idle: time.Hour, grove: time.Minute}, false
		s := start(func() (reading, error) { return now, nil }, func() (uint64, error) { walked = true; return c.tasks, nil })
		now = reading{now.at, now.busy + c.busy, now.idle + c.idle, now.grove + c.grove, c.total, c.available}
		got, err := s.Idleness()
		if err != nil || math.Abs(got-c.want) > 1e-9 || walked != c.walked {
			t.Errorf("%s: got %v, %v, walked %v; want %v, walked %v", c.name, got, err, walked, c.want, c.walked)
		}
	}
}

func TestAFailedReadingIsAnError(t *testing.T) {
	broken := errors.New("broken")
	s := start(func() (reading, error) { return reading{}, broken }, nil)
	if _, err := s.Idleness(); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestThisMachine(t *testing.T) {
	r, err := readHost(func() time.Duration { return time.Hour })
	if err != nil || r.busy == 0 || r.grove < time.Hour || r.available > r.total {
		t.Errorf("read %+v, %v", r, err)
	}
	if got, err := New(func() time.Duration { return 0 }).Idleness(); err != nil || !(got >= 0 && got <= 100) {
		t.Errorf("idleness is %v, %v", got, err)
	}
	if got := Speed(); !(got >= slowest && got <= fastest) {
		t.Errorf("speed is %v", got)
	}
}

const ballast = 32 << 20

// TestHoldMemory is the child process of the next test.
func TestHoldMemory(t *testing.T) {
	if os.Getenv("GROVE_TEST_HOLD") == "" {
		t.Skip("runs only as a child")
	}
	held := make([]byte, ballast)
	for i := 0; i < len(held); i += 1024 {
		held[i] = 1
	}
	if _, err := os.Stdout.WriteString("ready\n"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stdin.Read(held); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

func TestDescendantMemoryCountsAChild(t *testing.T) {
	child := exec.Command(os.Args[0], "-test.run=^TestHoldMemory$")
	child.Env = append(os.Environ(), "GROVE_TEST_HOLD=1")
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	_, readErr := bufio.NewReader(out).ReadString('\n')
	during, duringErr := descendantMemory()
	endErr := errors.Join(in.Close(), child.Wait())
	after, afterErr := descendantMemory()
	if err := errors.Join(readErr, duringErr, endErr, afterErr); err != nil {
		t.Fatal(err)
	}
	if during < ballast || after != 0 {
		t.Errorf("%d bytes with a child that holds %d, and %d without", during, ballast, after)
	}
}
