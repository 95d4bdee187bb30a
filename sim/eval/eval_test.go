package eval

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func evaluate(t *testing.T, k Kind, model string, texts ...string) *Report {
	t.Helper()
	var paths []string
	for _, text := range texts {
		paths = append(paths, write(t, "trace", text))
	}
	r, err := k.Evaluate(model, paths)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func series(column string, values ...float64) string {
	var text strings.Builder
	text.WriteString("seconds," + column + "\n")
	for i, value := range values {
		fmt.Fprintf(&text, "%d,%v\n", i, value)
	}
	return text.String()
}

func swf(number, submit, wait, run, status int) string {
	return fmt.Sprintf("%d %d %d %d 1 -1 -1 1 100 -1 %d 1 1 1 1 1 -1 -1\n", number, submit, wait, run, status)
}

func wantValues(t *testing.T, got Score, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got.Values, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("%s: got %v, want %v", got.Model, got.Values, want)
	}
}

func wantRows(t *testing.T, r *Report, want string) {
	t.Helper()
	var got strings.Builder
	if err := r.WriteRows(&got); err != nil || got.String() != want {
		t.Errorf("got %q, %v; want %q", got.String(), err, want)
	}
}

func TestDelayByHand(t *testing.T) {
	r := evaluate(t, Delay(), "rw", series("rtt_ms", 10, 20, 40), series("rtt_ms", 90, 10))
	wantRows(t, r, "actual,predicted\n10,\n20,10\n40,20\n")
	// For the third sample iha says 18.5, and the median 15.
	wantValues(t, r.Files[0].Scores[0], 0.5, 1/(0.5+21.5/40), 1/(0.5+25.0/40), math.Sqrt(250), 1-1.0/3, 0.5, 2)
	if got := r.Overall[0].Values; math.Abs(got[relativeError]-2) > 1e-9 || got[scoredSamples] != 3 {
		t.Errorf("pooled 0.5 and 8: %v", got)
	}
}

func TestALongSeriesIsScoredAfterItsWarmUp(t *testing.T) {
	values := slices.Repeat([]float64{5}, 100)
	values[warmUp-2] = 500
	if got := evaluate(t, Delay(), "rw", series("rtt_ms", values...)).Overall[0].Values; got[relativeError] != 0 || got[scoredSamples] != 25 {
		t.Errorf("got %v", got)
	}
}

func TestIdlenessByHand(t *testing.T) {
	r := evaluate(t, Idleness(), "paper", series("cpu_percent", 10, 13, 52), series("cpu_percent", 0))
	wantRows(t, r, "idleness,smoothed,reported,sent\n90,90,90,1\n87,88,90,0\n48,68,68,1\n")
	wantValues(t, r.Files[0].Scores[0], 1.5, 23.0/3, 2.0/3, 3, 2)
	wantValues(t, r.Overall[0], 4.0/3, 23.0/4, 2.0/4, 4, 3)
}

func TestRuntimeByHand(t *testing.T) {
	r := evaluate(t, Runtime(), "last2", swf(7, 0, 5, 10, 1)+
		swf(8, 1, 0, 2, 0)+swf(9, 2, 0, 0, 1)+ // neither is scored
		swf(10, 15, 0, 50, 1)+ // job 7 ends at 15, which is not before
		swf(11, 16, 0, 20, 1)+swf(12, 40, 0, 15, 1))
	wantRows(t, r, "job,actual,predicted\n7,10,100\n10,50,100\n11,20,10\n12,15,15\n")
	wantValues(t, r.Overall[0], (90+50+50+0)/4.0, 75, 50, 4)
}

func TestALogWithoutStatusesOrWaitsIsScored(t *testing.T) {
	wantRows(t, evaluate(t, Runtime(), "grove", swf(1, 0, -1, 10, -1)+swf(2, 11, -1, 12, -1)), "job,actual,predicted\n1,10,100\n2,12,10\n")
}

// Each case makes a trace whose values change from the given row on, and says how many
// rows of output must stay as they were. A run time is not known until its job ends, so
// there the jobs that are still running at that row change too.
func TestNoModelSeesTheFuture(t *testing.T) {
	const rows, turn = 300, 200
	samples := func(column string) func(later int) string {
		return func(later int) string {
			random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, rows)
			for i := range values {
				if values[i] = 20 + 20*random.Float64(); i >= turn {
					values[i] += float64(later)
				}
			}
			return series(column, values...)
		}
	}
	jobs := func(later int) string {
		var text strings.Builder
		random := rand.New(rand.NewPCG(1, 2))
		for i := range rows {
			wait, run := random.IntN(100), 1+random.IntN(100)
			if 10*i+wait+run >= 10*turn {
				run += later
			}
			text.WriteString(swf(i, 10*i, wait, run, 1))
		}
		return text.String()
	}
	for _, c := range []struct {
		kind         Kind
		trace        func(later int) string
		column, same int
	}{{Delay(), samples("rtt_ms"), 1, turn + 1}, {Idleness(), samples("cpu_percent"), 2, turn}, {Runtime(), jobs, 2, turn + 1}} {
		for _, model := range c.kind.Models {
			r := evaluate(t, c.kind, model, c.trace(0), c.trace(60))
			before, after := r.Files[0].rows[c.column], r.Files[1].rows[c.column]
			if !slices.Equal(before[1:c.same], after[1:c.same]) {
				t.Errorf("%s %s saw the future", c.kind.Name, model)
			}
			if model != "request" && slices.Equal(before[c.same:], after[c.same:]) {
				t.Errorf("%s %s ignored the change", c.kind.Name, model)
			}
		}
	}
}

func TestExtremeTracesGiveValidOutput(t *testing.T) {
	for _, r := range []*Report{
		evaluate(t, Delay(), "grove", series("rtt_ms", 7)),
		evaluate(t, Delay(), "gnn", series("rtt_ms", 0, 0, 0), series("rtt_ms", 4, 4, 4), series("rtt_ms", 3.6e6, 1e-320, 0, 3.6e6, 1e-5)),
		evaluate(t, Idleness(), "grove", series("cpu_percent", 100)),
		evaluate(t, Runtime(), "grove", "1 4e9 4e9 4e9 4e9 -1 -1 1 4e9 -1 1 1 1 1 1 1 -1 -1\n"+swf(2, 0, 0, 1, 1)),
		evaluate(t, Backfill(), "grove", "; MaxProcs: 1\n"+swf(1, 0, 0, 1, 1),
			"; MaxProcs: 999999999\n"+request(1, 0, 4e9, 9e8, 1, 1)+request(2, 1, 4e9, 9e8, 4e9, 1)+request(3, 4e9-1, 1, 1, 1, 1)),
	} {
		var out strings.Builder
		for _, err := range []error{json.NewEncoder(&out).Encode(r), r.WriteRows(&out), r.WritePlot(&out)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if text := out.String(); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "ZgotmplZ") {
			t.Errorf("got %s", text)
		}
	}
}

func TestAPlotStandsAloneKeepsSpikesAndEscapesNames(t *testing.T) {
	values := slices.Repeat([]float64{10}, 20000)
	values[10000] = 1000
	r := evaluate(t, Delay(), "median", series("rtt_ms", values...))
	r.Files[0].Path = "<script>.csv"
	var out strings.Builder
	if err := r.WritePlot(&out); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	if !strings.Contains(page, "&lt;script&gt;.csv") || strings.Contains(page, "<script") || strings.Contains(page, "http") {
		t.Error("the page runs a name, or needs another file")
	}
	if spikes := strings.Count(page, "V0V300"); spikes != 1 || len(page) > 100_000 {
		t.Errorf("%d spikes in %d bytes", spikes, len(page))
	}
}
