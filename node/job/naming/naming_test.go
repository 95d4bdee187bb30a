package naming

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/job"
)

var project = strings.Fields(`a.txt b.txt [x].txt x.txt .env train.py model.py lib/__init__.py lib/net.py lib/notes.md
	tools/other.py run.sh data/1.csv data/2.csv data/.cache data/deep/3.csv out/old.png`)

func list(values ...string) job.Axis { return job.Axis{List: values} }

func array(count uint32) job.Axis { return job.Axis{First: 1, Step: 1, Count: count} }

func command(line string, axes ...job.Axis) job.Spec {
	return job.Spec{Args: strings.Fields(line), Axes: axes}
}

func shellLine(line string, axes ...job.Axis) job.Spec {
	return job.Spec{Args: []string{line}, Shell: true, Axes: axes}
}

func with(spec job.Spec, inputs ...string) job.Spec {
	spec.Delivery.Inputs = inputs
	return spec
}

func TestWhatEachTaskTakes(t *testing.T) {
	const python = "lib/__init__.py:1 lib/net.py:1 model.py:1 train.py:1"
	for _, c := range []struct {
		spec job.Spec
		want string
	}{
		{command("cat a.txt ./b.txt nosuch"), "a.txt:1 b.txt:1"},
		{command("cat --from=a.txt if=b.txt"), "a.txt:1 b.txt:1"},
		{command("cat", list("a.txt", "none", "in=b.txt", "a.txt")), "a.txt:1,4 b.txt:3"},
		{command("cat --in={}.txt", list("b", "a", "*"), array(2)), ""},
		{command("cat --in={1}.txt", list("b", "a", "*"), array(2)), "a.txt:3-4 b.txt:1-2"},
		{command("cat data/{2}.csv", list("p", "q"), array(3)), "data/1.csv:1,4 data/2.csv:2,5"},
		{command("cat data/{}.csv", array(job.MaxTasks)), "data/1.csv:1 data/2.csv:2"},
		{command("cat data/{#}.csv", list("p", "q", "r")), "data/1.csv:1 data/2.csv:2"},
		{command("cat {file}", job.Axis{Columns: []string{"n", "file"}, List: []string{"1", "b.txt", "2", "a.txt"}}), "a.txt:2 b.txt:1"},
		{command("du data"), "data/1.csv:1 data/2.csv:1 data/deep/3.csv:1"},
		{command("cat .env *.txt"), ".env:1"},
		{command("find . /a.txt ../a.txt"), ""},
		{job.Spec{Args: []string{"cat"}, Axes: []job.Axis{list("a.txt", "b.txt")}, Ranks: 2}, "a.txt:1-2 b.txt:3-4"},

		{shellLine(`wc <a.txt|diff - "b".txt # x.txt`), "a.txt:1 b.txt:1"},
		{shellLine(`cat data/*.csv "*.txt"`), "data/1.csv:1 data/2.csv:1"},
		{shellLine(`cat {}*`, list("[x]", "a")), "[x].txt:1 a.txt:2"},
		{shellLine(`cat */{}.csv`, array(job.MaxTasks)), "data/1.csv:1 data/2.csv:2"},
		{job.Spec{Args: []string{"bash", "-ec", "cat a.txt|wc"}}, "a.txt:1"},
		{command("sh -c {}", list("wc <a.txt", "cat b*")), "a.txt:1 b.txt:2"},

		{command("python3 train.py"), python},
		{command("python3.12 -m train"), python},
		{command("python3 {}", list("train.py", "a.txt")), "a.txt:2 " + python},
		{command("wc -l", list("train.py", "model.py")), "model.py:2 train.py:1"},
		{job.Spec{Args: []string{"python3", "train.py"}, Volunteers: true}, "train.py:1"},

		{with(command("true"), "data"), "data/.cache:1 data/1.csv:1 data/2.csv:1 data/deep/3.csv:1"},
		{with(command("true"), "**/*.csv"), "data/1.csv:1 data/2.csv:1 data/deep/3.csv:1"},
		{with(command("true"), "{a,b}.t?t", "data/[!1].csv"), "a.txt:1 b.txt:1 data/2.csv:1"},
		{with(command("true", list("[x]", "x")), "{}.txt"), "[x].txt:1 x.txt:2"},
	} {
		sets, err := Assign(&c.spec, project)
		var got []string
		for k, set := range sets {
			if !set.Empty() {
				got = append(got, fmt.Sprint(project[k], ":", set))
			}
		}
		if slices.Sort(got); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%q -i %q: got %q, %v; want %s", c.spec.Args, c.spec.Delivery.Inputs, got, err, c.want)
		}
	}
}

func TestWhatDoesNotTravelIsNoted(t *testing.T) {
	spec := with(command("cp . ../up --to=/srv/x/../y /data/{2}/f {1} out/{1}.png", list("data", "/v"), array(1e6)), "{1}")
	found, err := Find(&spec, newListed(project))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(found.Absolute)
	if !found.Here || !slices.Equal(found.Outside, []string{"../up"}) || !slices.Equal(slices.Compact(found.Absolute), []string{"/data/*", "/srv/y", "/v"}) {
		t.Errorf("got %v, %q and %q", found.Here, found.Outside, found.Absolute)
	}
	if found.tasks("out", Bare).Len() != spec.Total() {
		t.Errorf("the folder for the results goes to tasks %v", found.tasks("out", Bare))
	}
	if !strings.Contains(fmt.Sprint(found.Unmet), "matches /v, which task 1000001 needs") {
		t.Errorf("got %v", found.Unmet)
	}
}

// The search must find just what filling every word for every task would.
func TestTheSearchMissesNothing(t *testing.T) {
	text := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3), func(s []string) string { return strings.Join(s, "") })
	}
	name := text("a", "1", "2", "-", "0", ".c")
	axis := rapid.Custom(func(t *rapid.T) job.Axis {
		if rapid.Bool().Draw(t, "listed") {
			return list(rapid.SliceOfN(text("a", "1", "d/", ".c"), 1, 3).Draw(t, "values")...)
		}
		return job.Axis{First: rapid.Int64Range(-2, 2).Draw(t, "first"), Step: rapid.Int64Range(1, 2).Draw(t, "step"), Count: rapid.Uint32Range(1, 25).Draw(t, "count")}
	})
	property.Check(t, func(t *rapid.T) {
		files := rapid.SliceOfN(name, 0, 8).Draw(t, "files")
		for _, file := range rapid.SliceOfN(name, 0, 4).Draw(t, "deeper") {
			files = append(files, "d/"+file)
		}
		spec := job.Spec{
			Args:  append([]string{"p"}, rapid.SliceOfN(text("a", "d/", "-", "{}", "{1}", "{2}", "{2.}", "{1/}", "{1//}", "{#}"), 1, 4).Draw(t, "words")...),
			Axes:  rapid.SliceOfN(axis, 2, 3).Draw(t, "axes"),
			Ranks: rapid.Uint32Range(0, 2).Draw(t, "ranks"),
		}
		tree, template := newListed(files), job.NewTemplate(&spec)
		want := map[string]job.Set{}
		for i := range job.Span(1, job.Index(spec.Total())).All() {
			for _, word := range append(template.Argv(i), template.Values(i)...) {
				if p := path.Clean(word); p != "." && tree.Kind(p) != Absent {
					set := want[p]
					set.Insert(i)
					want[p] = set
				}
			}
		}
		found, err := Find(&spec, tree)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]job.Set{}
		for p := range found.places[Named] {
			got[p] = found.tasks(p, Named)
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestOutputs(t *testing.T) {
	created := strings.Fields("a.gz b.gz *.gz .a.gz sub/a.gz sub/in/a.gz sub/.x .git/a.gz m.png \xff.gz")
	for glob, want := range map[string]string{
		"a.gz":       "a.gz sub/a.gz sub/in/a.gz",
		"./a.gz":     "a.gz",
		"sub/*.gz":   "sub/a.gz",
		"sub/**/a.*": "sub/a.gz sub/in/a.gz",
		"sub/":       "sub/a.gz sub/in/a.gz sub/.x",
		"in":         "sub/in/a.gz",
		"{}.gz":      "*.gz",
		"./?.gz":     "a.gz b.gz *.gz \xff.gz",
		"{b,m}.*":    "b.gz m.png",
		".*.gz":      ".a.gz",
		".":          strings.Join(created, " "),
	} {
		outputs, err := NewOutputs(&job.Spec{Args: []string{"p"}, Axes: []job.Axis{list("*")}, Delivery: job.Delivery{Outputs: []string{glob}}})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Clone(created), func(file string) bool { return !outputs.For(1).Match(file, []bool{false}) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", glob, got, want)
		}
	}
	for _, glob := range []string{"[a", "/tmp/x", "../x", "a/../../x", strings.Repeat("{a,b}", 11)} {
		if _, err := NewOutputs(&job.Spec{Args: []string{"p"}, Delivery: job.Delivery{Outputs: []string{glob}}}); err == nil {
			t.Errorf("%s was accepted", glob)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"cat {} data/*", "{a,b}[!x]\\", "sh -c {}", "**/{#}", "-m ..", "a=b=/c"} {
		f.Add(seed, "a.txt", true)
		f.Add("sh -c {}", seed, false)
	}
	tree := newListed(project)
	f.Fuzz(func(t *testing.T, text, value string, shell bool) {
		spec := command(text, list(value), array(100))
		spec.Shell, spec.Delivery = shell, job.Delivery{Inputs: []string{value}, Outputs: []string{value}}
		if spec.Validate() != nil {
			return
		}
		found, err := Find(&spec, tree)
		if err != nil {
			return
		}
		for _, name := range found.Names {
			if tree.Kind(name.Path) == Absent || name.Tasks.Empty() || !name.Tasks.Valid(100) {
				t.Errorf("found %+v", name)
			}
		}
	})
}
