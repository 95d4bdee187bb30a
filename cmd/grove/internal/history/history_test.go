package history

import (
	"context"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/trace"
)

type recorded map[string]struct {
	spec  job.Spec
	tasks []api.Task
}

func (r recorded) Spec(_ context.Context, ref string) (*job.Spec, error) {
	return new(r[ref].spec), nil
}

func (r recorded) Tasks(_ context.Context, ref string, fn func(api.Task) error) error {
	for _, task := range r[ref].tasks {
		if err := fn(task); err != nil {
			return err
		}
	}
	return nil
}

var (
	noon  = time.Date(2027, 1, 8, 12, 0, 0, 0, time.UTC)
	later = api.Status{ID: "later", User: "bob", Command: []string{"b"}, Submitted: noon.Add(90 * time.Second)}
	jobs  = []api.Status{later, {ID: "first", Name: "=1+1", User: "ann", Command: []string{"a"}, Submitted: noon.Add(250 * time.Millisecond)}, later}
	node  = recorded{
		"first": {
			job.Spec{Args: []string{"a"}, TimeLimit: time.Minute, Needs: job.Needs{CPUs: 2}, Axes: []job.Axis{{List: []string{"007", "-0.5", "a,\"b\"\n"}}}},
			[]api.Task{
				{Index: 1, State: api.StateSucceeded, Node: "@n", Cluster: "c", Site: "s", Attempts: 1, Exit: new(0),
					Started: noon.Add(time.Second), Finished: noon.Add(1500 * time.Millisecond), RunSeconds: 0.5, CPUSeconds: 0.25},
				{Index: 2, State: api.StateFailed, Node: "m", Cluster: "d", Site: "s", Attempts: 2, Signal: 9,
					Started: noon, Finished: noon.Add(2 * time.Second), RunSeconds: 2},
				{Index: 3, State: api.StateCancelled},
			},
		},
		"later": {
			job.Spec{Args: []string{"b"}, Axes: []job.Axis{{Columns: []string{"name", "+x"}, List: []string{"p", "q"}}}},
			[]api.Task{{Index: 1, State: api.StateQueued}},
		},
	}
)

func TestCSV(t *testing.T) {
	var got strings.Builder
	const want = `job,name,user,index,state,node,cluster,site,attempts,submitted,started,finished,run_s,cpu_s,exit,signal,reason,value_1,value_name,'+x
first,'=1+1,ann,1,succeeded,'@n,c,s,1,2027-01-08T12:00:00.250Z,2027-01-08T12:00:01.000Z,2027-01-08T12:00:01.500Z,0.500000,0.250000,0,,,'007,,
first,'=1+1,ann,2,failed,m,d,s,2,2027-01-08T12:00:00.250Z,2027-01-08T12:00:00.000Z,2027-01-08T12:00:02.000Z,2.000000,0.000000,,9,,-0.5,,
first,'=1+1,ann,3,cancelled,,,,0,2027-01-08T12:00:00.250Z,,,,,,,,"a,""b""\n",,
later,,bob,1,queued,,,,0,2027-01-08T12:01:30.000Z,,,,,,,,,p,q
`
	if err := CSV(t.Context(), &got, node, jobs); err != nil || got.String() != want {
		t.Fatalf("%v:\n%s", err, got.String())
	}
}

func TestTheRanksOfAGangHaveItsValues(t *testing.T) {
	gangs := recorded{"j": {
		job.Spec{Args: []string{"a"}, Ranks: 2, Axes: []job.Axis{{List: []string{"p", "q"}}}},
		[]api.Task{{Index: 1}, {Index: 2}, {Index: 3}, {Index: 4}},
	}}
	var out strings.Builder
	if err := CSV(t.Context(), &out, gangs, []api.Status{{ID: "j"}}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, strings.TrimSpace(line[strings.LastIndexByte(line, ',')+1:]))
	}
	if want := []string{"value_1", "p", "p", "q", "q"}; !slices.Equal(got, want) {
		t.Errorf("the values are %q, want %q", got, want)
	}
}

var cells = map[string]string{
	"data/1.txt": "data/1.txt", "12": "12", "-3.25": "-3.25", "1e-3": "1e-3", "a-b": "a-b", "é": "é",
	"=A1": "'=A1", " =A1": "' =A1", "＝A1": "'＝A1", "+1": "'+1", "-1+2": "'-1+2", "--flag": "'--flag", "@SUM(A1)": "'@SUM(A1)", "'a": "''a",
	"1-2": "'1-2", "12:30": "'12:30", "0,1": "'0,1", "12e45": "'12e45", "1234567890123456": "'1234567890123456",
	"\t=A1": `\t=A1`, "a\r\n=A1": `a\r\n=A1`, "a;=A1": "a;'=A1", "\xff": `\xff`,
}

func TestTextStaysText(t *testing.T) {
	for s, want := range cells {
		if got := text(s); got != want {
			t.Errorf("%q became %q, want %q", s, got, want)
		}
	}
}

func FuzzNoCellIsAFormula(f *testing.F) {
	for s := range cells {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var line strings.Builder
		if err := csv.NewWriter(&line).WriteAll([][]string{{text(s)}}); err != nil {
			t.Fatal(err)
		}
		for cell := range strings.FieldsFuncSeq(line.String(), func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if cell = strings.TrimLeft(cell, `" `); strings.IndexAny(cell, "=+-@") == 0 && !number().MatchString(cell) {
				t.Fatalf("%q gives the cell %q", s, cell)
			}
		}
	})
}

func TestTheSimulatorReadsBackWhatSWFWrote(t *testing.T) {
	var log strings.Builder
	path := filepath.Join(t.TempDir(), "history.swf")
	if err := SWF(t.Context(), &log, node, jobs); err != nil || os.WriteFile(path, []byte(log.String()), 0o600) != nil {
		t.Fatal(err)
	}
	const ms, none = time.Millisecond, -time.Second
	want := []trace.Job{
		{Number: 1, Wait: 750 * ms, Run: 500 * ms, Status: 1, Partition: 1},
		{Number: 2, Wait: 0, Run: 2000 * ms, Status: 0, Partition: 2},
		{Number: 3, Wait: none, Run: none, Status: 5, Partition: -1},
	}
	for k := range want {
		j := &want[k]
		j.Submit, j.RequestedTime, j.Processors, j.User, j.Executable, j.Group, j.Queue = 250*ms, time.Minute, 2, 1, 1, -1, -1
	}
	if got, err := trace.ReadJobs(path); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %+v, %v from:\n%s", got, err, log.String())
	}
}
