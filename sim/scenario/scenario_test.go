package scenario

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// grid has four lines. Nodes 0 to 3 are in site1, and 4 to 7 in site2.
const grid = "[[site]]\ncount = 2\ncluster = [{ name = 'a', nodes = 2 },\n { name = 'b', nodes = 2 }]\n"

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*math.Abs(want) }

// load saves a scenario beside its traces, which are pairs of a name and a text.
func load(t *testing.T, text string, traces ...string) (*Scenario, error) {
	t.Helper()
	dir := t.TempDir()
	for files := append(traces, "s.toml", text); len(files) > 0; files = files[2:] {
		if err := os.WriteFile(filepath.Join(dir, files[0]), []byte(files[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "s.toml"))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func world(t *testing.T, text string, traces ...string) *World {
	t.Helper()
	return must(must(load(t, text, traces...)).Build(1))
}

var mistakes = map[string]string{
	grid + "[[stream]]\nwork = '1s'\nsteps = 5":                        "line 7: steps: has no effect without ranks",
	grid + "[[stream]]\nwork = '1s'\nranks = 2\ntasks = 2":             "line 8: tasks: has no effect beside ranks",
	grid + "[[stream]]\nwork = '1s'\nranks = 2\npattern = 'x'":         `line 8: pattern: "x" is not one of all-to-all, ring`,
	grid + "[[stream]]\nwork = '1s'\nranks = 513":                      "line 7: ranks: 513 is outside the limits, 1 to 512",
	grid + "[[stream]]\nwork = '1s'\nranks = 9":                        "line 5: job job-1 needs room for its ranks (9 with cpus = 1, memory = 0B), and the grid has it for 8",
	grid + "[[stream]]\nwork = '1s'\ncpus = 2":                         "line 5: job job-1 needs room for a task",
	grid + "memory = '1GiB'\n[[stream]]\nwork = '1s'\nmemory = '2GiB'": "line 6: job job-1 needs room for a task",

	grid + "[volunteers]\nwrong = '110%'":                           "line 6: wrong: ",
	grid + "[[stream]]\nwork = '1s'\nranks = 2\nverify = 2":         "line 8: verify: has no effect beside ranks",
	grid + "[[stream]]\nwork = '1s'\nverify = 2\ncheckpoint = true": "line 8: checkpoint: a verified task cannot resume",

	"":                                       "line 1: site: missing",
	"version = 2\nnew = 1\n" + grid:          "line 1: version: this Grove reads version 1",
	grid + "count = 3":                       "line 5: ",
	grid + "[links.grid]\nrtt = 20ms":        "line 6: ",
	grid + "[link]":                          "line 5: link: unknown key",
	grid + "[[links]]":                       "line 5: links: expected one section",
	grid + "speed = [1, 2]":                  "line 5: speed: expected a single value",
	grid + "speed = 0":                       "line 5: speed: 0 is outside the limits, 0.01 to 1000",
	grid + "slots = 1.5":                     "line 5: slots: 1.5 is not a whole number",
	grid + "speed = 'normal(1, 2)'":          `line 5: speed: unknown distribution "normal"`,
	grid + "speed = 'uniform(2, 1)'":         "line 5: speed: in uniform(MIN, MAX): MIN is above MAX",
	grid + "speed = 'pareto(1, 2)'":          "line 5: speed: wrong number of arguments: write pareto(SHAPE, MIN, MAX)",
	grid + "speed = 'uniform(1, 2'":          "line 5: speed: the parentheses",
	grid + "name = 'a/b'":                    "line 5: name: the name \"a/b\" holds a slash",
	grid + "[[site]]":                        "line 5: cluster: missing",
	grid + "[links.grid]\nrtt = 20":          `line 6: rtt: cannot read "20": write a number and its unit (us, ms`,
	grid + "[links.site]\nloss = 0.1":        "line 6: loss: cannot read",
	grid + "[links.site]\nmatrix = 'm'":      "line 6: matrix: unknown key",
	grid + "[links.grid]\nmatrix = 'no'":     "line 6: matrix: cannot read the trace",
	grid + "[owners]\nseries = 'm.csv'":      "m.csv line 1: no header found",
	grid + "[owners]\nshare = '5%'":          "line 5: load: missing",
	grid + "[churn]\nup = '1s'\ndown='1s'":   "line 5: churn: there is no arrival period",
	grid + "[[stream]]\nwrok = '1s'":         "line 6: wrok: unknown key",
	grid + "[workload]\nutilization = '70%'": "line 6: utilization: jobs must arrive over a period",

	strings.Replace(grid, "'b', nodes", "'b', node", 1):                                            "line 4: node: unknown key",
	strings.Replace(grid, "'b'", "'a'", 1):                                                         `line 4: name: the site has a cluster named "a" already`,
	strings.Replace(grid, "nodes = 2", "nodes = 200000", 1):                                        "line 2: count: too large a grid",
	grid + "[[site]]\nname = 'site1'\ncluster.nodes = 1":                                           `line 6: name: there is a site named "site1" already`,
	grid + "name = 'z'\n[links.grid]\nmatrix = 'm.csv'":                                            `line 5: name: the site "z1" is not among`,
	grid + "[[links.pair]]\nbetween = ['site1', 'x']":                                              `line 6: between: no site is named "x"`,
	grid + "[[links.pair]]\nbetween = ['site1', 'site1']":                                          "line 6: between: name two different sites",
	grid + "[[stream]]\nwork = '1s'\norigins = ['site1-a-3']":                                      `line 7: origins: nothing is named "site1-a-3"`,
	grid + "[[stream]]\nwork = '1s'\norigins = 9":                                                  "line 7: origins: 9 is outside the limits, 1 to 8",
	grid + "[[stream]]\nwork = '1s'\nburst = 9":                                                    "line 7: burst: has no effect",
	grid + "[[stream]]\nwork = '1s'\njobs = 99\ntasks = 1e6":                                       "line 5: the jobs have over 16777216 tasks",
	grid + "slots = 0\n[[stream]]\nwork = '1s'":                                                    "line 6: no node has a slot",
	grid + "[[fault]]\nat = '1s'\nkind = 'thaw'\nnodes = 'site1'":                                  "line 8: nodes: cannot thaw them at 1s: one of them is not frozen",
	grid + "[[fault]]\nat = '1s'\nkind = 'melt'\nnodes = 'site1'":                                  `line 7: kind: "melt" is not one of kill, stop`,
	grid + "[churn]\nup = '1ms'\ndown = '1ms'\nuntil = '1h'":                                       "line 5: churn: nodes come and go over",
	grid + "[workload]\nutilization = '1%'\nscale = 'tasks'\n[[stream]]\nwork = '1s'\nover = '1s'": "line 6: utilization: scaling tasks ends at 12.5%",
}

func TestMistakesNameFileLineAndCause(t *testing.T) {
	for text, cause := range mistakes {
		s, err := load(t, text, "m.csv", "from,x,y\nx,0,1\ny,1,0\n")
		if err == nil {
			_, err = s.Build(1)
		}
		if err == nil || !strings.Contains(err.Error(), "s.toml line ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s\ngot %v, want %q", text, err, cause)
		}
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	if w := world(t, "\ufeff"+strings.ReplaceAll(grid, "\n", "\r\n")); w.Name != "s" || len(w.Nodes) != 8 {
		t.Errorf("got %q with %d nodes", w.Name, len(w.Nodes))
	}
}

func TestTheDocumentedExampleBuilds(t *testing.T) {
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/scenarios.md"))), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	if w := world(t, example); len(w.Jobs) == 0 || len(w.Faults) == 0 {
		t.Errorf("%d jobs and %d faults", len(w.Jobs), len(w.Faults))
	}
}

func FuzzParse(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	f.Add(everything)
	namesALine := regexp.MustCompile(`^s line [1-9]\d*: `)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "..") || strings.Contains(text, `\`) || strings.Contains(text, `'/`) || strings.Contains(text, `"/`) {
			t.Skip("it might name a trace outside the test's folder")
		}
		s, err := Parse("s", []byte(text), dir)
		if err == nil && s.layout.nodes < 100 {
			_, err = s.Build(1)
		}
		if err != nil && !namesALine.MatchString(err.Error()) {
			t.Fatal(err)
		}
	})
}
