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
