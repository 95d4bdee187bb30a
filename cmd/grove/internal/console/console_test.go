package console

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
)

func TestOutputNotesAndTheBarShareOnePlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "screen")
	open := func() *os.File {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	c, bar := New(open(), open()), new(Bar)
	c.Draw(bar) // not a terminal
	c.canDraw = true
	_, _ = io.WriteString(c.Stdout, "out\n")
	_, _ = io.WriteString(c.Stderr, "err\n")
	c.Draw(bar)
	_, _ = io.WriteString(c.Stdout, "half")
	c.Draw(bar) // would overwrite the half line
	c.Notef("note")

	got, err := os.ReadFile(path)
	if want := "out\nerr\n\r0/0 done, 0 running\x1b[K\r\x1b[Khalf\nnote\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBarForecastsFromWhatItSaw(t *testing.T) {
	var bar Bar
	start := time.Now()
	bar.Observe(start, api.Progress{Total: 100, Succeeded: 40})
	if line := bar.Line(80); strings.Contains(line, "left") {
		t.Errorf("a forecast from nothing: %s", line)
	}
	now := api.Progress{Total: 100, Succeeded: 49, Failed: 1, Running: 2}
	bar.Observe(start.Add(10*time.Second), now)
	bar.Observe(start.Add(15500*time.Millisecond), now)
	if got, want := bar.Line(80), "[============            ] 50/100 done, 2 running, 1 failed, 45s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := bar.Line(11); got != "50/100 done" {
		t.Errorf("on a narrow terminal: %q", got)
	}
}

func TestBarPrefersTheNodesForecast(t *testing.T) {
	var bar Bar
	bar.Observe(time.Now(), api.Progress{Total: 100, Running: 2, RemainingSeconds: 89.5})
	if got, want := bar.Line(40), "0/100 done, 2 running, 1m30s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTaggedLinesMaySpanWrites(t *testing.T) {
	var out strings.Builder
	w := Tagged(&out, "t")
	for _, part := range []string{"a", "b\n\nc", "", "\n", "d"} {
		if n, err := io.WriteString(w, part); n != len(part) || err != nil {
			t.Fatal(n, err)
		}
	}
	if want := "t\tab\nt\t\nt\tc\nt\td"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
