package job

import (
	"slices"
	"strings"
	"testing"
)

func list(values ...string) Axis { return Axis{List: values} }

func TestArgv(t *testing.T) {
	one, two := []Axis{list("dir/a.tar.gz")}, []Axis{list("a.x", "b.x"), list("1", "2", "3")}
	for _, c := range []struct {
		name       string
		args, want string // split at |
		axes       []Axis
		index      Index
	}{
		{"every edit", "p|{}|{.}|{/}|{//}|{/.}|{#}", "p|dir/a.tar.gz|dir/a.tar|a.tar.gz|dir|a.tar|1", one, 1},
		{"within an argument", "p|--in={}.{#}{/}", "p|--in=dir/a.tar.gz.1a.tar.gz", one, 1},
		{"the last axis varies fastest", "p|{2}|{1}|{1.}|{#}", "p|1|b.x|b|4", two, 4},
		{"all values alone", "p|{.}", "p|a|2", two, 2},
		{"all values within an argument", "p|<{}>", "p|<a.x 2>", two, 2},
		{"appended", "p|-v", "p|-v|b.x|3", two, 6},
		{"an index is a placeholder too", "p|{#}", "p|1", one, 1},
		{"an array is not appended", "p", "p|x", []Axis{{First: 1, Step: 1, Count: 3}, list("x")}, 2},
		{"an array's step", "p|{}", "p|5", []Axis{{First: -5, Step: 5, Count: 3}}, 3},
		{"no values, no placeholders", "find|{}|{1}|{#}", "find|{}|{1}|{#}", nil, 1},
		{"other braces stay", "awk|{print $1}|${HOME}|${1}|${#}|{0}|{ }|{a,b}", "awk|{print $1}|${HOME}|${1}|${#}|{0}|{ }|{a,b}|x", []Axis{list("x")}, 1},
		{"within other braces", `p|{"n":{}}`, `p|{"n":x}`, []Axis{list("x")}, 1},
		{"a value is not expanded again", "p|{1}{2}", "p|{2}{#}", []Axis{list("{2}"), list("{#}")}, 1},
		{"an empty value is an argument", "p|{}|z", "p||z", []Axis{list("")}, 1},
		{"bytes", "p|\xff{}", "p|\xff\xfe\n'", []Axis{list("\xfe\n'")}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := &Spec{Args: strings.Split(c.args, "|"), Axes: c.axes}
			if err := spec.Validate(); err != nil {
				t.Fatal(err)
			}
			if got, want := NewTemplate(spec).Argv(c.index), strings.Split(c.want, "|"); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// The expected words are what GNU parallel prints.
func TestPathEdits(t *testing.T) {
	for value, want := range map[string][]string{ // {.} {/} {//} {/.}
		"a":              {"a", "a", ".", "a"},
		"/a.b":           {"/a", "a.b", "/", "a"},
		"a.d/b":          {"a.d/b", "b", "a.d", "b"},
		"a/b/":           {"a/b/", "", "a", ""},
		"a//b.":          {"a//b", "b.", "a", "b"},
		".rc":            {"", ".rc", ".", ""},
		"/":              {"/", "", "/", ""},
		"../x/./y.z":     {"../x/./y", "y.z", "../x/.", "y"},
		"http://h/p.txt": {"http://h/p", "p.txt", "http://h", "p"},
	} {
		got := NewTemplate(&Spec{Args: []string{"{.}", "{/}", "{//}", "{/.}"}, Axes: []Axis{list(value)}}).Argv(1)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestTheLargestJobIsNotExpanded(t *testing.T) {
	numbers := Axis{First: 1, Step: 1, Count: 10_000}
	spec := &Spec{Args: []string{"p", "{}", "{#}"}, Axes: []Axis{numbers, numbers}}
	if err := spec.Validate(); err != nil {
		t.Fatal(err)
	}
	if got, want := NewTemplate(spec).Argv(MaxTasks), []string{"p", "10000", "10000", "100000000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"{}", "a{1/.}{#}{2//}", `"\{}" '${}' $(( {} ))`, "cat <<E\n{}\\", "cat <<'E' <<-F\nE\n`{}\nF", "{9999}{"} {
		f.Add(seed, "a/b.c", true)
		f.Add(seed, "{}", false)
	}
	f.Fuzz(func(t *testing.T, arg, value string, shell bool) {
		spec := &Spec{Args: []string{"p", arg}, Shell: shell, Axes: []Axis{list(value), {First: 3, Step: 2, Count: 2}}}
		if spec.Validate() != nil {
			return
		}
		argv := NewTemplate(spec).Argv(2)
		if want := []string{"p", arg, value}; !shell && !NewTemplate(spec).Pattern(arg).Varies() && !slices.Equal(argv, want) {
			t.Errorf("got %q, want %q", argv, want)
		}
		p, rebuilt := new(finder).parseArgument(arg), ""
		for k, h := range p.holes {
			rebuilt += p.text[k] + h.text
		}
		if rebuilt += p.text[len(p.holes)]; rebuilt != arg {
			t.Errorf("%q was parsed as %q", arg, rebuilt)
		}
	})
}
