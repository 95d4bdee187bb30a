package main

import (
	"context"
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"
)

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("native tasks need Linux")
	}
}

func grovebench(t *testing.T, args ...string) (string, error) {
	var stdout strings.Builder
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetOut(&stdout)
	cmd.SetErr(t.Output())
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func TestEveryBenchmarkMeasuresGrove(t *testing.T) {
	needLinux(t)
	stdout, err := grovebench(t, "--quick", "--to-end", "--runs", "1", "--json")
	if err != nil {
		t.Fatal(err)
	}
	var got report
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || len(got.Benchmarks) != len(benchmarks) {
		t.Fatalf("%v: %s", err, stdout)
	}
	for _, b := range got.Benchmarks {
		measured := false
		for _, row := range b.Rows {
			measured = measured || strings.HasPrefix(row.Tool, "grove") && len(row.Values) == 1 && row.Min > 0
		}
		if !measured {
			t.Errorf("%s has no figure for grove: %+v", b.Name, b.Rows)
		}
	}
}

func TestBadUsageIsRefused(t *testing.T) {
	needLinux(t)
	for args, cause := range map[string]string{"speed": `no benchmark "speed"`, "--runs 0": "--runs", "--grove ./absent": "--grove"} {
		if _, err := grovebench(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", args, err, cause)
		}
	}
}

func TestAToolThatSkipsWorkIsCaught(t *testing.T) {
	needLinux(t)
	r := &rig{dir: t.TempDir(), env: []string{"PATH=/usr/bin:/bin"}, notes: io.Discard}
	for script, cause := range map[string]string{
		`read value; $0 $value`: "it read",
		`$0 $(cat)`:             "one task for each value",
		`cat; exit 1`:           "exit status 1",
	} {
		err := peer{argv: []string{"sh", "-c", script}}.prove(t.Context(), r)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", script, err, cause)
		}
	}
}

func TestToolsTakeTurnsAndAreSummarized(t *testing.T) {
	var order string
	giving := func(tool string, values ...float64) contender {
		return contender{tool, func(context.Context) ([]figure, error) {
			order += tool
			return []figure{{wallTime, values[strings.Count(order, tool)-1]}}, nil
		}}
	}
	b := benchmark{name: "race", plan: func(context.Context, *rig) (plan, error) {
		return plan{title: "a and b", baseline: "b", contenders: []contender{giving("a", 900, 1, 20, 10), giving("b", 5, 6, 6, 7)}}, nil
	}}
	got, err := b.run(t.Context(), &rig{runs: 4, notes: io.Discard})
	if err != nil || order != "abbaabba" {
		t.Fatalf("ran %s: %v", order, err)
	}
	var table strings.Builder
	const want = `
race: a and b; runs of each tool: 4
  TOOL  METRIC    MEDIAN  MIN   MAX   RATIO TO b
  a     time (s)  15.0    1.00  900   2.50
  b     time (s)  6.00    5.00  7.00  1.00
`
	if err := (&report{Benchmarks: []result{got}}).writeTable(&table); err != nil || !strings.HasSuffix(table.String(), want) {
		t.Errorf("%v:\n%s", err, &table)
	}
}

func TestTheBaselineCanBeTheBestToolForEachMetric(t *testing.T) {
	r := result{Baseline: "best"}
	for tool, values := range map[string][2]float64{"auto": {90, 30}, "few": {60, 10}, "many": {50, 40}} {
		r.add(tool, figure{"x", values[0]})
		r.add(tool, figure{"y", values[1]})
	}
	r.summarize([]string{"few", "many"})
	if x, y := r.find("auto", "x").Ratio, r.find("auto", "y").Ratio; x != 1.5 || y != 0.75 {
		t.Errorf("the ratios are %v and %v, want 1.5 and 0.75", x, y)
	}
}
