package web

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

func TestOnlyThePageItselfIsServed(t *testing.T) {
	h := new(fakeNode).handler()
	routes := []string{
		"GET /api/grid", "GET /api/traffic", "GET /api/jobs", "GET /api/timeline", "GET /api/why", "GET /api/task",
		"POST /api/cancel", "POST /api/retry", "POST /api/pause", "POST /api/resume",
	}
	for header, want := range map[string]int{
		"Authorization: ":                      http.StatusUnauthorized,
		"Authorization: Bearer ":               http.StatusUnauthorized,
		"Authorization: Bearer " + token + "s": http.StatusUnauthorized,
		"Authorization: " + token:              http.StatusUnauthorized,
		"Host: rebound.example:7070":           http.StatusMisdirectedRequest,
		"Host: 127.0.0.1.rebound.example:7070": http.StatusMisdirectedRequest,
		"Origin: http://other.example":         http.StatusForbidden,
		"Origin: http://127.0.0.1:7071":        http.StatusForbidden,
		"Origin: null":                         http.StatusForbidden,
		"Sec-Fetch-Site: same-site":            http.StatusForbidden,
		"Sec-Fetch-Site: cross-site":           http.StatusForbidden,
	} {
		for _, route := range routes {
			if w := ask(h, route, header); w.Code != want {
				t.Errorf("%s with %q: got %d, want %d", route, header, w.Code, want)
			}
		}
		if want == http.StatusUnauthorized {
			want = http.StatusOK
		}
		if w := ask(h, "GET /", header); w.Code != want || w.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("the page with %q: got %d and %v, want %d", header, w.Code, w.Header(), want)
		}
	}
	if w := ask(h, "GET /api/jobs", "Host: localhost:9000", "Origin: http://localhost:9000", "Sec-Fetch-Site: same-origin"); w.Code != http.StatusOK {
		t.Errorf("through a forwarded port: got %d", w.Code)
	}
	if w := ask(h, "GET /api/pause"); w.Code != http.StatusNotFound {
		t.Errorf("a GET that would act: got %d", w.Code)
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	h := largeGrid().handler()
	for route, want := range map[string]string{
		"GET /api/task?job=j&index=0":          "counting from 1",
		"GET /api/task?job=j&index=x":          "counting from 1",
		"GET /api/task?job=j&index=4294967297": "counting from 1",
		"GET /api/task?job=j&index=11":         "its last is 10",
		"POST /api/retry?job=j&inputs=new":     "same or refresh",
	} {
		if w := ask(h, route); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: got %d, %s", route, w.Code, w.Body)
		}
	}
}

func TestALargeGridIsSummedUp(t *testing.T) {
	node := largeGrid()
	h := node.handler()
	grid := get[gridView](t, h, "/api/grid")
	if last := grid.Sites[7].Clusters[4]; len(grid.Sites) != 8 || grid.Nodes != 1000 || grid.Down != 10 || grid.Slots != 990*8 ||
		grid.Sites[7].Nodes != 125 || len(last.Members) != 25 || last.Slots != 24*8 {
		t.Errorf("the grid has %+v, and its last cluster %+v", grid.load, last.load)
	}
	jobs := get[jobsView](t, h, "/api/jobs")
	if n := len(jobs.Jobs); n != api.MaxRecent || jobs.Total != 300 || jobs.Unfinished != 1 || jobs.Jobs[0].ID != "job299" || jobs.Jobs[n-1].ID != "job200" {
		t.Errorf("%d jobs of %d, from %s to %s", n, jobs.Total, jobs.Jobs[0].ID, jobs.Jobs[n-1].ID)
	}
	traffic := get[trafficView](t, h, "/api/traffic")
	if l := traffic.Links[maxCharts-1]; len(traffic.Migrations) != maxMigrations || len(traffic.Links) != 256 || traffic.Links[maxCharts].Trips != nil ||
		l.Forecast != 2 || l.Measured != 3 || *l.Error != 0.5 || l.Trips[0] != [2]float64{2, 1} {
		t.Errorf("%d migrations and %d links, such as %+v", len(traffic.Migrations), len(traffic.Links), l)
	}
}

func TestALongOutputShowsItsEnds(t *testing.T) {
	node := largeGrid()
	head, tail := strings.Repeat("h", endBytes), strings.Repeat("t", endBytes)
	for output, want := range map[string]excerpt{
		"":                  {},
		head + tail:         {Head: head + tail},
		head + "..." + tail: {head, 3, tail},
	} {
		node.output = output
		if got := get[taskView](t, node.handler(), "/api/task?job=j&index=1").Stdout; got != want {
			t.Errorf("of %d bytes: got %d, skipped %d, and got %d", len(output), len(got.Head), got.Skipped, len(got.Tail))
		}
	}
	const size = 1 << 40
	got, err := (&server{Node: node}).excerpt(t.Context(), "j", &job.Output{Size: size, Inline: []byte(head + tail)})
	if err != nil || got != (excerpt{Head: head, Skipped: size - endBytes}) {
		t.Errorf("of a terabyte: skipped %d, %v", got.Skipped, err)
	}
}

func TestACostlyAnswerIsKeptLonger(t *testing.T) {
	for cost, kept := range map[time.Duration]time.Duration{0: keepLeast, time.Second / 2: 4500 * time.Millisecond, time.Minute: keepMost} {
		synctest.Test(t, func(t *testing.T) {
			var m memo[int]
			asked := 0
			expect := func(key string, want int) {
				t.Helper()
				if got, _ := m.get(key, func() (int, error) { time.Sleep(cost); asked++; return asked, nil }); got != want {
					t.Errorf("at a cost of %v: got answer %d, want %d", cost, got, want)
				}
			}
			expect("a", 1)
			time.Sleep(kept - 1)
			expect("a", 1)
			time.Sleep(time.Nanosecond)
			expect("a", 2)
			expect("b", 3)
			m.forget()
			expect("b", 4)
		})
	}
}

func BenchmarkLargeGrid(b *testing.B) {
	h := largeGrid().handler()
	for _, route := range []string{"grid", "traffic", "jobs", "timeline"} {
		b.Run(route, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = ask(h, "GET /api/"+route).Body.Len()
			}
			b.ReportMetric(float64(size), "bytes")
		})
	}
}
