package job

import (
	"slices"
	"strings"
	"testing"
)

func table(header string, cells ...string) Axis {
	return Axis{Columns: strings.Split(header, ","), List: cells}
}

var runs = table("Input File,lr,N,n,Time (s),No.,2020,", "d/a.txt", "0.1", "big", "small", "5", "7", "y", "z", "b", "0.2", "", "", "", "", "", "")

func TestColumns(t *testing.T) {
	for args, want := range map[string]string{
		"{Input File}|{input file}|{INPUT_FILE}|{input-file}": "d/a.txt|d/a.txt|d/a.txt|d/a.txt",
		"{input file/.}|{input_file//}|{input_file/}":         "a|d|a.txt",
		"--lr={LR}|{N}|{n}|{time (s)}|{No.}|{2020}":           "--lr=0.1|big|small|5|7|y",
		"{2}|{8}|{9}|{#}": "0.1|z|v|1",
		"{lr}|{print}|${lr}|{i}|{a,b}|{print $1}|{1..3}": "0.1|{print}|${lr}|{i}|{a,b}|{print $1}|{1..3}",
		"-v": "-v|v",
	} {
		spec := &Spec{Args: strings.Split(args, "|"), Axes: []Axis{runs, list("v")}}
		if err := spec.Validate(); err != nil {
			t.Errorf("%s: %v", args, err)
		} else if got := strings.Join(NewTemplate(spec).Argv(1), "|"); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestAMistypedColumnIsAnError(t *testing.T) {
	for arg, want := range map[string]string{
		"{lr}{inptu file}": "did you mean {Input File}?",
		"{lr}{inputfile/}": "did you mean {Input File}?",
		"{n}{lrr}":         "did you mean {lr}?",
		"{n}{rl}":          "did you mean {lr}?",
		"{n}{ lr }":        "did you mean {lr}?",
		"{n}{time}":        "did you mean {Time (s)}?",
		"{#}{rate}":        `whose columns are "{Input File} {lr}`,
		"{n}{DOSE}":        "could be any of 2 columns: rename them, or write one of {9} {10}",
	} {
		spec := &Spec{Args: []string{"p", arg}, Axes: []Axis{runs, table("Dose,dose", "1", "2")}}
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestTheRanksOfAGangHaveTheSameValues(t *testing.T) {
	spec := &Spec{Args: []string{"{x}{y}{3}"}, Ranks: 2, Axes: []Axis{table("x,y", "a", "b", "c", "d"), {First: 1, Step: 1, Count: 2}}}
	var got []string
	for i := range Span(1, Index(spec.Total())).All() {
		got = append(got, NewTemplate(spec).Argv(i)...)
	}
	if want := strings.Fields("ab1 ab1 ab2 ab2 cd1 cd1 cd2 cd2"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzColumns(f *testing.F) {
	f.Add("a b,c.", "{A_B/.} '{c.}' {ab}", true)
	f.Add("1,,#", "{1}{}{#}{", false)
	f.Fuzz(func(t *testing.T, header, arg string, shell bool) {
		axis := table(header, slices.Repeat([]string{"v"}, strings.Count(header, ",")+1)...)
		spec := &Spec{Args: []string{"p", arg}, Shell: shell, Axes: []Axis{axis}}
		if spec.Validate() != nil {
			return
		}
		template := NewTemplate(spec)
		if argv := template.Argv(1); !shell && !template.Pattern(arg).Varies() && !slices.Equal(argv, spec.Args) {
			t.Errorf("%q became %q", spec.Args, argv)
		}
		for _, word := range template.Words() {
			if got := word.Fill(nil, 1); !strings.HasPrefix(got[0], word.text[0]) {
				t.Errorf("%q does not start with %q", got, word.text[0])
			}
		}
	})
}
