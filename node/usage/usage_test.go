package usage

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

func start(user string, needs job.Needs, tasks int) *core.Effects {
	return &core.Effects{Starts: []core.Start{{Job: &job.Manifest{Submitter: user, Needs: needs}, Tasks: make([]core.Task, tasks)}}}
}

func ran(outcome job.Outcome, cpu time.Duration) []core.Event {
	return []core.Event{core.Ran{Ended: []core.Ended{{Outcome: outcome, CPU: cpu}}}}
}

func suspend(on bool) *core.Effects { return &core.Effects{Suspends: []core.Suspend{{Suspended: on}}} }

func TestTimeCountsWhileATaskHasItsSlotsAndIsNotSuspended(t *testing.T) {
	const s = time.Second
	m, none := NewMeter(Totals{Submitters: map[string]api.Amount{"bob": {Failed: 7}}}), new(core.Effects)
	expect := func(now time.Duration, ann api.Amount) {
		t.Helper()
		if got, want := m.Totals(now).Submitters, (map[string]api.Amount{"ann": ann, "bob": {Failed: 7}}); !maps.Equal(got, want) {
			t.Fatalf("at %v: got %+v, want %+v", now, got, want)
		}
	}
	m.Step(10*s, nil, start("ann", job.Needs{CPUs: 2, GPUs: 1}, 3))
	expect(11*s, api.Amount{SlotSeconds: 2, GPUSeconds: 1})
	m.Step(12*s, ran(job.Succeeded, 3*s), suspend(true))
	m.Step(50*s, nil, suspend(false))
	m.Step(51*s, ran(job.Exited, s), none)
	m.Step(55*s, ran(job.Evicted, 2*s), none)
	expect(99*s, api.Amount{Succeeded: 1, Failed: 1, SlotSeconds: 14, CPUSeconds: 6, GPUSeconds: 7})
}

func TestSubmittersPastTheLimitCountTogether(t *testing.T) {
	m := NewMeter(Totals{})
	for k := range MaxSubmitters + 5 {
		m.Step(0, nil, start(strconv.Itoa(k), job.Needs{}, 1))
		m.Step(0, ran(job.Succeeded, 0), new(core.Effects))
	}
	if got := m.Totals(0).Submitters; len(got) != MaxSubmitters+1 || got[Others].Succeeded != 5 {
		t.Fatalf("%d submitters, with %+v for the others", len(got), got[Others])
	}
}

func BenchmarkCountingOneTask(b *testing.B) {
	m, begin, end, none := NewMeter(Totals{}), start("ann", job.Needs{}, 1), ran(job.Succeeded, time.Millisecond), new(core.Effects)
	b.ReportAllocs()
	for b.Loop() {
		m.Step(0, nil, begin)
		m.Step(time.Millisecond, end, none)
	}
}

// version1 is as a node wrote it. Never change it: add the next.
const version1 = `{"version":1,"since":"2027-01-08T10:00:00Z","submitters":{"ann":{"succeeded":3,"failed":1,"slot_s":2.5,"cpu_s":2,"gpu_s":0.5}}}`

func stash(t *testing.T, text string) *File {
	f := &File{Path: filepath.Join(t.TempDir(), "usage.json")}
	if err := os.WriteFile(f.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestVersion1IsReadAndWritten(t *testing.T) {
	got, warning, err := stash(t, version1).Load(time.Now())
	want := Totals{time.Date(2027, 1, 8, 10, 0, 0, 0, time.UTC), map[string]api.Amount{"ann": {Succeeded: 3, Failed: 1, SlotSeconds: 2.5, CPUSeconds: 2, GPUSeconds: 0.5}}}
	if warning != nil || err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v, %v", got, warning, err)
	}
	f := stash(t, "")
	err = f.Save(want)
	if text, _ := os.ReadFile(f.Path); err != nil || string(text) != version1 {
		t.Fatalf("wrote %s: %v", text, err)
	}
}

func TestAFileThatCannotBeReadIsKept(t *testing.T) {
	for _, text := range []string{"", version1[:40], strings.Replace(version1, ":1,", ":2,", 1)} {
		f, now := stash(t, text), time.Unix(5, 0)
		totals, warning, err := f.Load(now)
		if err != nil || warning == nil || !totals.Since.Equal(now) || f.Save(totals) != nil {
			t.Fatalf("%q: got %+v, %v, %v", text, totals, warning, err)
		}
		if kept, err := os.ReadFile(f.Path + ".unread-5"); err != nil || string(kept) != text {
			t.Errorf("%q was kept as %q: %v", text, kept, err)
		}
	}
}
