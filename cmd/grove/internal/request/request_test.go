package request

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/job"
)

func TestLinesHoweverTheyWereSaved(t *testing.T) {
	want := []string{"a b ", "é"}
	for name, text := range map[string]string{
		"plain":            "a b \né\n",
		"no final newline": "a b \né",
		"CRLF and a BOM":   "\ufeffa b \r\né\r\n",
		"CR":               "a b \ré\r",
		"blank rows":       "\na b \n \t\n\r\né\n\n",
		"UTF-16 LE":        "\xff\xfea\x00 \x00b\x00 \x00\r\x00\n\x00\xe9\x00",
		"UTF-16 BE":        "\xfe\xff\x00a\x00 \x00b\x00 \x00\n\x00\xe9",
	} {
		if got, err := readLines(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLinesThatCannotBeValues(t *testing.T) {
	for text, want := range map[string]string{
		"\n \n":            "no values",
		"a\r\n\r\nb\x00\n": "line 3 holds a NUL",
		"a\n" + strings.Repeat("x", job.MaxWordBytes): "line 2 has 131072 bytes",
		strings.Repeat("x\n", job.MaxValueBytes/2+1):  "over 64 MiB",
	} {
		if _, err := readLines(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "caf\xe9", "\xff\xfea", "\ufeff\xe9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := readLines(strings.NewReader(text))
		if err != nil {
			return
		}
		wide := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
		for _, v := range values {
			if v == "" || strings.ContainsAny(v, "\r\n\x00") || !wide && !strings.Contains(text, v) {
				t.Errorf("%q gave the value %q", text, v)
			}
		}
	})
}

func TestArray(t *testing.T) {
	for text, want := range map[string]job.Axis{
		"1-1":         {First: 1, Step: 1, Count: 1},
		"0-10:3":      {First: 0, Step: 3, Count: 4},
		"-5--1:2":     {First: -5, Step: 2, Count: 3},
		"08-10":       {First: 8, Step: 1, Count: 3},
		"1-100000000": {First: 1, Step: 1, Count: job.MaxTasks},
		"-9223372036854775808-9223372036854775807:9223372036854775807": {First: math.MinInt64, Step: math.MaxInt64, Count: 3},
	} {
		if got, err := parseArray(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func FuzzArray(f *testing.F) {
	for _, seed := range []string{"1-10:3", "-9223372036854775808-9223372036854775807", "5-1", "1-2:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if axis, err := parseArray(text); err == nil {
			if err := (&job.Spec{Args: []string{"p"}, Axes: []job.Axis{axis}}).Validate(); err != nil {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}

func needShell(t *testing.T) {
	if _, err := os.Stat(job.ShellPath); err != nil {
		t.Skip(err)
	}
}

func TestSpec(t *testing.T) {
	needShell(t)
	bin := t.TempDir()
	link := filepath.Join(bin, "python")
	if err := os.Symlink(job.ShellPath, link); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("MINE", "a=b")
	got, err := Request{
		Args:    []string{"python", "-x", ":::", "a", "-b", ":::", ""},
		Sources: []Source{Lines("-"), Array("1-2")},
		Env:     []string{"A=1", "MINE", "A=2"},
	}.Spec(strings.NewReader("l\n"))
	here, _ := os.Getwd()
	want := &job.Spec{
		Delivery: job.Delivery{Dir: here},
		Program:  link, Args: []string{"python", "-x"}, Path: bin, Env: []string{"MINE=a=b", "A=2"},
		Axes: []job.Axis{{List: []string{"l"}}, {First: 1, Step: 1, Count: 2}, {List: []string{"a", "-b"}}, {List: []string{""}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOnlyAPlainlyMistypedShellLineIsRefused(t *testing.T) {
	needShell(t)
	for line, refused := range map[string]bool{
		"nosuch": true, " nosuch {} | wc": true, "nosuch;": true, "/no/such -x": true,
		"cd /": false, "for i in 1; do :; done": false, "A=1 nosuch": false, "f() { :; }; f": false, "f  () { :; }; f": false,
		"nosuch || true": false, "{} x": false, "tool{} x": false, "$CC x": false, "2>&1 true": false, "(true)": false,
	} {
		if err := checkShellLine(line, t.TempDir()); (err != nil) != refused {
			t.Errorf("%q: %v", line, err)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("echo {} ::: a b ::: c")
	f.Add("::: ::::")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		rebuilt, groups, err := split(args)
		for _, g := range groups {
			rebuilt = slices.Concat(rebuilt, []string{separator}, g.List)
		}
		if err == nil && !slices.Equal(rebuilt, args) {
			t.Errorf("%q was read as %q", args, rebuilt)
		}
	})
}
