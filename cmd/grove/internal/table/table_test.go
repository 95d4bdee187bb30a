package table

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/job"
)

func read(text string) (job.Axis, error) { return Read("-", strings.NewReader(text)) }

func TestATableReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "name,Learning Rate,note\na,0.1,\"x, y\nz\"\né,2,\n"
	want := job.Axis{Columns: []string{"name", "Learning Rate", "note"}, List: []string{"a", "0.1", "x, y\nz", "é", "2", ""}}
	const tabs = "name\tLearning Rate\tnote\r\na\t0.1\t\"x, y\nz\"\r\né\t2\t\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tabs)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		clean, tabs, wide, strings.TrimSpace(clean),
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"name;Learning Rate;note\na;0.1;\"x, y\nz\"\né;2;\n",
		"sep=|\nname|Learning Rate|note\na|0.1|\"x, y\nz\"\né|2|\n",
		"Runs\n" + clean, "Runs,,\n,,\n" + clean, "Runs; spring\nBy:,Ann\n\n" + clean, "\n\n" + clean + ",,\n \n",
		",Runs,,,\n,name,Learning Rate,note,\n,a,0.1,\"x, y\nz\",\n,,,,\n,é,2,,\n",
		"name , \"Learning\nRate\", note\n a, 0.1, \"x, y\nz\"\né , 2, \n",
		clean + "name,Learning Rate,note\n",
	} {
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q %q, %v", text, got.Columns, got.List, err)
		}
	}
}

func TestCellsStayText(t *testing.T) {
	for text, want := range map[string]string{
		"lr;n\n0,1;007\n":               `["lr" "n"] ["0,1" "007"]`,
		"id,cmd\n1,a;b;c\n2,d;e;f\n":    `["id" "cmd"] ["1" "a;b;c" "2" "d;e;f"]`,
		"a\tb\n5\" disk\t{\"k\":1}\n":   `["a" "b"] ["5\" disk" "{\"k\":1}"]`,
		"a,b\n\" \",# x\n":              `["a" "b"] [" " "# x"]`,
		",x\n0,a\n":                     `["" "x"] ["0" "a"]`,
		"file\nfile\n\n\"a,b\"\n":       `["file"] ["file" "a,b"]`,
		"lr;;\n0,1;;\n":                 `["lr"] ["0,1"]`,
		"a,b\nx,\"\ty\n\tz\"\n":         `["a" "b"] ["x" "\ty\n\tz"]`,
		"a,b\nx,\"y\tz\ny\tz\ny\tz\"\n": `["a" "b"] ["x" "y\tz\ny\tz\ny\tz"]`,
		"op,n\nmin,1\nmax,1\nsum,1\n":   `["op" "n"] ["min" "1" "max" "1" "sum" "1"]`,
	} {
		if got, err := read(text); err != nil || fmt.Sprintf("%q %q", got.Columns, got.List) != want {
			t.Errorf("%q: got %q %q, %v", text, got.Columns, got.List, err)
		}
	}
}

func TestErrorsNameTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "line 1: the table is empty",
		"Runs\na,b\n":                  "line 2: no rows follow",
		"sep=;\na;b;a\n1;2;3\n":        `line 2: columns 1 and 3 are both named "a"`,
		"a,b\n\"1\n\",2\n\n1,2,3\n4,5": "line 5: 3 cells, but the header on line 1 has 2",
		"a,b\nx,y,z\nx,y,z\n":          "line 2: 3 cells",
		"a,b,c\n1,2,3\n1,2\n":          "line 3: the row ends after 2 of the 3",
		"a,b\n1,2\n3,\"4\n5,6\n":       "line 3: a cell starts with a quote",
		"a,b\n1,2\n3,4\n,\nSource,\n":  `line 5: "Source" stands alone`,
		"a,b\nx,2\ny,4\nTotal,6\n\n":   "line 4: the last row looks like a total",
		"a,b\n(s),-\n1,2\n":            "line 2: this row looks like the columns' units",
		"1,2\n3,4\n":                   "line 1: \"1,2\" holds numbers",
		"x.txt,0.5\ny.txt,0.7\n":       "holds numbers",
		"lr\n0,1\n0,2\n":               "line 2: \"0,1\" holds numbers",
		"a,b\n1,caf\xe9\n":             "line 2: this is not UTF-8",
		"a\x00,\x00b\x00":              "line 1: this is not UTF-8",
		"PK\x03\x04\x00":               "workbook",
		strings.Repeat("a,", 1025):     "1025 columns",
		strings.Repeat("a", 257):       "257 bytes",
		"a\n" + strings.Repeat("x", job.MaxWordBytes): "line 2: a cell is over",
		strings.Repeat("x\n", job.MaxValueBytes/2+1):  "over 64 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnErrorNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.csv")
	for range 2 { // missing, and then empty
		if _, err := Read(path, nil); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v", err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnyCellsComeBack(t *testing.T) {
	cell := rapid.StringMatching(`[x",;][x ",;\t\n]{0,4}[x",;]`)
	property.Check(t, func(t *rapid.T) {
		want := job.Axis{Columns: []string{"a", "b", "c"}[:rapid.IntRange(2, 3).Draw(t, "width")]}
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, len(want.Columns), len(want.Columns)), 1, 5).Draw(t, "rows")
		for _, row := range rows {
			want.List = append(want.List, row...)
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(append([][]string{want.Columns}, rows...)); err != nil {
			t.Fatal(err)
		}
		if got, err := read(text.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q %q, %v", text.String(), got.Columns, got.List, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"T\n\na,b\n1, \"2\"\"\n\"\n", "sep=;\r\n;a;\r\n;1;", "\xff\xfea\x00\n\x00b\x00", "a\tb\n\"\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := read(text)
		if err != nil {
			if !strings.Contains(err.Error(), ": line ") && !strings.Contains(err.Error(), "workbook") {
				t.Errorf("no line in %v", err)
			}
			return
		}
		if err := (&job.Spec{Args: []string{"p", "{1}"}, Axes: []job.Axis{axis}}).Validate(); err != nil || len(axis.Columns) == 0 {
			t.Errorf("%q %q: %v", axis.Columns, axis.List, err)
		}
	})
}

func BenchmarkAMillionRows(b *testing.B) {
	var text strings.Builder
	text.WriteString("id,lr,file,note\r\n")
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "%d,0.%03d,data/%d.txt,\"a, b\"\r\n", i, i%1000, i)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		if _, err := read(text.String()); err != nil {
			b.Fatal(err)
		}
	}
}
