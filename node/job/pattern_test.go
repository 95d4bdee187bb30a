package job

import (
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

func TestWords(t *testing.T) {
	for _, c := range []struct {
		shell      bool
		args, want string // split at ¦; a wild word ends in !
	}{
		{false, "./p¦--in={.}.x¦a b¦{}", "./p¦--in=v w.x¦a b¦v w.c"},
		{true, `cat <a "b c"'d' e\ f|sort -o{.}.x>>g; # h`, "cat¦a¦b cd¦e f¦sort¦-ov w.x¦g¦v w.c"},
		{true, "X=a p \"$(cat b) c\" `d`&&(e)\\\n f", "X=a¦p¦cat¦b¦ c¦d¦e¦f¦v w.c"},
		{true, `wc *.txt '*.c' {.}/?`, "wc¦*.txt!¦*.c¦v w/?!¦v w.c"},
	} {
		var got []string
		for _, word := range NewTemplate(&Spec{Args: strings.Split(c.args, "¦"), Shell: c.shell, Axes: []Axis{list("v w.c")}}).Words() {
			if got = word.Fill(got, 1); word.Wild() {
				got[len(got)-1] += "!"
			}
		}
		if got := strings.Join(got, "¦"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestAValueInAGlobMatchesOnlyItself(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune(`ab*?[]\{}-^`)), 0, 4, -1)
	property.Check(t, func(t *rapid.T) {
		value, other := text.Draw(t, "value"), text.Draw(t, "other")
		glob := NewTemplate(&Spec{Axes: []Axis{list(value)}}).Pattern("{}.*").Globs(nil, 1)[0]
		for _, name := range []string{value, other} {
			if ok, err := path.Match(glob, name+".gz"); err != nil || ok != (name == value) {
				t.Errorf("%q on %q: %v, %v", glob, name, ok, err)
			}
		}
	})
}

func TestAJobWithoutValuesHasNoPlaceholders(t *testing.T) {
	if got := NewTemplate(&Spec{}).Pattern("{}{#}").Fill(nil, 1); !slices.Equal(got, []string{"{}{#}"}) {
		t.Errorf("got %q", got)
	}
}

func BenchmarkWordsOfAMillionTasks(b *testing.B) {
	spec := &Spec{Shell: true, Args: []string{"gzip -c {} > {/.}.gz"}, Axes: []Axis{list(slices.Repeat([]string{"in/a.txt"}, 1_000_000)...)}}
	for b.Loop() {
		var names []string
		for _, word := range NewTemplate(spec).Words() {
			for i := Index(1); word.Varies() && int(i) <= spec.Total(); i++ {
				names = word.Fill(names[:0], i)
			}
		}
	}
}
