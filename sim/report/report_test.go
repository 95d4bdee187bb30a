package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// madeUp returns a series with a run for each mean response. Run k has 10+k tasks and k reruns.
func madeUp(name string, responses ...float64) Series {
	s := Series{Runs: make([]sim.Measures, len(responses))}
	for k, response := range responses {
		s.add(k, &sim.Outcome{
			Policy: name, Nodes: 3, Tasks: 10 + k, MeanResponse: response, Reruns: k, Migrations: sim.Migrations{Site: 5 * k},
			Responses: []float32{float32(response)},
			Load:      []sim.ClusterLoad{{Site: name, Cluster: name, Slots: 1, Busy: []float64{1, 1, 0.01, 0.5}}}, LoadStep: time.Second,
		})
	}
	return s
}

func throughJSON[To, From any](t *testing.T, from From) (to To) {
	t.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func page(t *testing.T, r *Report) string {
	t.Helper()
	var text strings.Builder
	if err := r.WritePage(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestJSONOfOneSeedIsItsMeasures(t *testing.T) {
	s := madeUp("a", 1.25)
	got, _ := json.Marshal(s)
	want, _ := json.Marshal(s.Runs[0])
	if len(got) == 0 || !bytes.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestJSONOfSeveralSeeds(t *testing.T) {
	s := madeUp("a", 10, 14)
	type object = map[string]json.RawMessage
	got := throughJSON[object](t, s)
	keys := append(slices.Collect(maps.Keys(throughJSON[object](t, sim.Measures{}))), "seeds", "ci95")
	if slices.Sort(keys); !slices.Equal(slices.Sorted(maps.Keys(got)), keys) {
		t.Errorf("got %s, want the keys %v", got, keys)
	}
	for key, want := range map[string]string{
		"nodes": "3", "tasks": "11", "seeds": "2", "mean_response_s": "12", "reruns": "0.5", "migrations": `{"cluster":0,"site":2.5,"grid":0}`,
	} {
		if string(got[key]) != want {
			t.Errorf("%s is %s, want %s", key, got[key], want)
		}
	}
	// The standard error of 10 and 14 is 2, and t is 12.706.
	if half := throughJSON[float64](t, throughJSON[object](t, got["ci95"])["mean_response_s"]); math.Abs(half-25.412) > 0.001 {
		t.Errorf("the half-width is %v, want 25.412", half)
	}
}

func TestTablesCompareWithTheFirstPolicy(t *testing.T) {
	r := &Report{Series: []Series{madeUp("a", 10, 20, 30), madeUp("b", 21, 40, 59)}}
	table := r.Tables()[0]
	got := fmt.Sprintf("%q", append(table.Rows, table.Header[5:]))
	if want := `[["a" "20.0 ± 24.8" "0" "0" "0" "1"] ["b" "40.0 ± 47.2" "0" "0" "0" "2.000 ± 0.124"] ["mean over a's"]]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNamesStayTextOnThePage(t *testing.T) {
	const name = `"><script>alert(1)</script></svg>`
	text := page(t, &Report{Scenario: name, Series: []Series{madeUp(name, 1, 2), madeUp("b", 0, 1e12)}})
	for _, bad := range []string{"<script", "</script", "http", "ZgotmplZ", "NaN"} {
		if strings.Contains(text, bad) {
			t.Errorf("the page has %s", bad)
		}
	}
	if !strings.Contains(text, "<h1>&#34;&gt;&lt;script&gt;") {
		t.Error("the page lacks the scenario's name")
	}
}

func TestTheDistributionPoolsTheRuns(t *testing.T) {
	var h histogram
	h.add([]float32{0.5, 3, 3})
	h.add([]float32{700})
	seconds, percent := h.cumulative()
	for at, want := range map[float64]float64{0.49: 0, 0.51: 25, 2.9: 25, 3.1: 75, 690: 75, 700: 100} {
		if k, _ := slices.BinarySearch(seconds, at); percent[k] != want {
			t.Errorf("%v%% are below %v s, want %v%%", percent[k], at, want)
		}
	}
}

func TestManyClustersAreMerged(t *testing.T) {
	for _, c := range []struct {
		sites, clusters, bands int
		first                  string
		busy                   float64
	}{
		{8, 6, 48, "s0/c0", 1},
		{32, 32, 32, "s0", 0.75},
		{100, 2, 34, "s0 – s2", 0.75},
		{1, 96, 48, "c0 – c1", 0.75},
	} {
		var load []sim.ClusterLoad
		for k := range c.sites * c.clusters { // in turn: three slots that are busy, one that is idle
			load = append(load, sim.ClusterLoad{
				Site: fmt.Sprint("s", k/c.clusters), Cluster: fmt.Sprint("c", k%c.clusters), Slots: 3 - k%2*2, Busy: []float64{float64(1 - k%2)},
			})
		}
		if m := newHeatMap(load, time.Second); len(m.bands) != c.bands || m.bands[0].name != c.first || m.bands[0].busy[0] != c.busy {
			t.Errorf("%+v: got %d bands, from %v", c, len(m.bands), m.bands[0])
		}
	}
}

func TestChartsPutFiguresInTheirPlaces(t *testing.T) {
	r := &Report{Series: []Series{madeUp("a", 1, 1, 1)}}
	heat := r.Series[0].load.draw("a").Shades
	if heat[0] != (shade{0.1, "M2 0H3v1H2z"}) || heat[9] != (shade{1, "M0 0H2v1H0z"}) || heat[4] != (shade{0.5, "M3 0H4v1H3z"}) {
		t.Errorf("the heat map is %v", heat)
	}
	// 5 of 11 tasks, on an axis of 800.
	if _, segments := r.drawMigrations(); segments[0].Width != 0 || segments[1].Width != 364 || segments[2].X != 364 {
		t.Errorf("the migrations are %v", segments)
	}
}

func smallExperiment(t *testing.T) *Experiment {
	t.Helper()
	s, err := scenario.Parse("small.toml", []byte(`
[[site]]
count = 2
cluster = [{ nodes = 3, speed = "uniform(1, 2)" }]
[[stream]]
jobs = 3
over = "10s"
tasks = "uniform(5, 20)"
work = "2s"
`), "")
	if err != nil {
		t.Fatal(err)
	}
	e, err := NewExperiment(s, []Variant{{Policy: sim.Grove}, {Name: "twin"}}, 7, 3)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestSeedsArePairedHoweverManyRunAtOnce(t *testing.T) {
	var pages []string
	for _, memory := range []int64{0, math.MaxInt64} {
		e := smallExperiment(t)
		r, err := e.Play(t.Context(), memory)
		if err != nil {
			t.Fatal(err)
		}
		if done, playing := e.Progress(); done != e.Tasks || playing != 0 {
			t.Errorf("ended with %d of %d tasks done and %d runs playing", done, e.Tasks, playing)
		}
		runs := r.Series[0].Runs
		for k, twin := range r.Series[1].Runs {
			if twin.Policy = "grove"; twin != runs[k] || twin == runs[(k+1)%len(runs)] {
				t.Errorf("run %d of the twin is %+v, but the runs are %+v", k, twin, runs)
			}
		}
		pages = append(pages, page(t, r))
	}
	if pages[0] != pages[1] {
		t.Error("the page depends on the order of the runs")
	}
}

func TestPlayStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := smallExperiment(t).Play(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
