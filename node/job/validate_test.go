package job

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestValidateNamesTheCause(t *testing.T) {
	long := strings.Repeat("x", MaxWordBytes-1)
	huge := Axis{First: 1, Step: 1, Count: math.MaxUint32}
	for _, c := range []struct {
		want  string
		spoil func(*Spec)
	}{
		{"command is empty", func(s *Spec) { s.Args = nil }},
		{"command is empty", func(s *Spec) { s.Args = []string{" "} }},
		{"not an absolute path", func(s *Spec) { s.Program = "echo" }},
		{"retries", func(s *Spec) { s.Retries = MaxRetries + 1 }},
		{"negative", func(s *Spec) { s.TimeLimit = -1 }},
		{"newest job", func(s *Spec) { s.Name = Last }},
		{"printable", func(s *Spec) { s.Name = "a\x1b[2J" }},
		{"name has 129 bytes", func(s *Spec) { s.Name = long[:MaxNameBytes+1] }},
		{"NAME=VALUE", func(s *Spec) { s.Env = []string{"=x"} }},
		{"NUL", func(s *Spec) { s.Env = []string{"A=\x00"} }},
		{"NUL", func(s *Spec) { s.Axes[0] = list("a\x00") }},
		{"group 2 has no values", func(s *Spec) { s.Axes[1] = Axis{List: []string{}} }},
		{"group 1 has no values", func(s *Spec) { s.Axes[0] = Axis{} }},
		{"more than 100000000 tasks", func(s *Spec) { s.Axes[0] = Axis{Count: MaxTasks + 1} }},
		{"more than 100000000 tasks", func(s *Spec) { s.Axes = []Axis{huge, huge, huge} }},
		{"64 bits", func(s *Spec) { s.Axes[0] = Axis{First: math.MaxInt64, Step: 1, Count: 2} }},
		{"33 groups", func(s *Spec) { s.Axes = slices.Repeat(s.Axes[:1], MaxAxes+1) }},
		{"131072 bytes", func(s *Spec) { s.Axes[0] = list(long + "x") }},
		{"64 MiB", func(s *Spec) { s.Axes[0].List = slices.Repeat([]string{long}, MaxValueBytes/MaxWordBytes) }},
		{"2 MiB", func(s *Spec) { s.Args = slices.Repeat([]string{long}, 17) }},
		{"2 MiB", func(s *Spec) { s.Args[1], s.Axes[0] = strings.Repeat("{1}", 17), list(long) }},
		{"{3} stands for group 3", func(s *Spec) { s.Args[1] = "{3}" }},
		{"here-document", func(s *Spec) { s.Args, s.Shell = []string{"cat <<'E'\n{}\nE"}, true }},
		{"{3} stands for group 3", func(s *Spec) { s.Delivery.Outputs = []string{"{3}.out"} }},
		{"4097 ranks", func(s *Spec) { s.Ranks = MaxRanks + 1 }},
		{"more than 100000000 tasks", func(s *Spec) { s.Ranks, s.Axes[0] = 2, Axis{Count: MaxTasks/2 + 1} }},
		{"priority", func(s *Spec) { s.Priority = math.MinInt32 }},
		{"257 jobs", func(s *Spec) { s.After = slices.Repeat([]ID{"a"}, MaxAfter+1) }},
		{"no ID", func(s *Spec) { s.After = []ID{""} }},
		{"3 values do not fill rows of 2", func(s *Spec) { s.Axes[0] = table("a,b", "1", "2", "3") }},
		{"0 values do not fill rows", func(s *Spec) { s.Axes[0] = Axis{Count: 1, Columns: []string{"a"}} }},
		{"1025 columns", func(s *Spec) { s.Axes[0].Columns = make([]string, MaxColumns+1) }},
		{"257 bytes", func(s *Spec) { s.Axes[0].Columns = []string{long[:MaxColumnBytes+1]} }},
		{"{4} stands for value 4", func(s *Spec) { s.Args[1], s.Axes[0] = "{4}", table("a,b", "1", "2") }},
		{"4097 CPUs", func(s *Spec) { s.Needs.CPUs = MaxCPUs + 1 }},
		{"65 GPUs", func(s *Spec) { s.Needs.GPUs = MaxGPUs + 1 }},
		{"memory", func(s *Spec) { s.Needs.Memory = -1 }},
		{"65 required", func(s *Spec) { s.Needs.Require = make([]string, MaxLabels+1) }},
		{"KEY=VALUE", func(s *Spec) { s.Needs.Require = []string{"ssd"} }},
		{"KEY=VALUE", func(s *Spec) { s.Needs.Require = []string{"cuda>=12"} }},
		{"KEY=VALUE", func(s *Spec) { s.Needs.Require = []string{"os==linux"} }},
		{"printable", func(s *Spec) { s.Needs.Require = []string{"a=\n"} }},
		{"clean absolute", func(s *Spec) { s.Needs.Paths = []string{"data"} }},
		{"clean absolute", func(s *Spec) { s.Needs.Paths = []string{"/data/../etc"} }},
		{"65 parts", func(s *Spec) { s.Inputs.Parts = make([]Part, MaxParts+1) }},
		{"size of an input", func(s *Spec) { s.Inputs.Parts = []Part{{Size: -1}} }},
		{"size of an input", func(s *Spec) { s.Inputs.Own = MaxSize + 1 }},
		{"every task", func(s *Spec) { s.Inputs.Parts = []Part{{Tasks: Span(1, 1)}} }},
		{"tasks from 1 to 1", func(s *Spec) { s.Inputs.Parts = []Part{{}, {Tasks: Span(1, 2)}} }},
		{"job's folder", func(s *Spec) { s.Delivery.Dir = "here" }},
		{"-i pattern", func(s *Spec) { s.Delivery.Inputs = []string{""} }},
		{"257 -o patterns", func(s *Spec) { s.Delivery.Outputs = make([]string, MaxPaths+1) }},
	} {
		spec := &Spec{Program: "/bin/echo", Args: []string{"echo", "{2}"}, Axes: []Axis{list("a"), list("b")}, Env: []string{"A="}}
		if err := spec.Validate(); err != nil {
			t.Fatal(err)
		}
		c.spoil(spec)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
