package logqueue

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

const kibibyte = 1 << 10

// line makes a line of 1 KiB at a level whose name has four letters.
var line = strings.Repeat("x", kibibyte-len("[WARN]  \n"))

func logger(q *Queue) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: q, Level: hclog.Debug, DisableTime: true})
}

func TestAStuckLogHoldsUpNobodyAndSaysWhatItLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		q := New(w)
		log := logger(q)
		log.Info("first")
		synctest.Wait()
		for range maxQueued/kibibyte + 7 {
			log.Debug(line)
		}
		q.Close()
		go func() { <-q.done; _ = w.Close() }()
		text, _ := io.ReadAll(r)
		if got := strings.Count(string(text), line); got != maxQueued/kibibyte || !strings.Contains(string(text), "\n(7 lines were dropped") {
			t.Errorf("got %d lines, and at the end %q", got, text[len(text)-100:])
		}
	})
}

func TestAFloodOfWarningsIsThinnedAndHidesNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var text strings.Builder
		q := New(&text)
		log := logger(q)
		for range 2 {
			for range 2 * burst / kibibyte {
				log.Warn(line)
			}
			time.Sleep(3 * time.Second)
		}
		log.Error("the last")
		q.Close()
		log.Error("too late")
		end := fmt.Sprintf("(%d lines were dropped: they came too fast, or the log was too slow)\n[ERROR] the last\n", 2*burst/kibibyte-3)
		if got := strings.Count(text.String(), line); got != burst/kibibyte+3 || !strings.HasSuffix(text.String(), end) {
			t.Errorf("got %d warnings, and at the end %q", got, text.String()[text.Len()-200:])
		}
	})
}

func TestALogInJSONHasNoOtherLines(t *testing.T) {
	var text strings.Builder
	q := New(&text)
	q.JSON = true
	hclog.New(&hclog.LoggerOptions{Output: q, JSONFormat: true}).Warn(strings.Repeat("x", burst))
	q.Close()
	var notice struct {
		Message string    `json:"@message"`
		Time    time.Time `json:"@timestamp"`
	}
	if err := json.Unmarshal([]byte(text.String()), &notice); err != nil || !strings.Contains(notice.Message, "dropped") || notice.Time.IsZero() {
		t.Errorf("%v: %.200s", err, text.String())
	}
}
