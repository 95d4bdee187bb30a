package trace

import (
	"reflect"
	"strings"
	"testing"
)

func TestPatternsAsPeopleSaveThem(t *testing.T) {
	ab := []string{"a", "b"}
	for text, classes := range map[string][]string{
		"1.5,2\n3,4\n":                                  nil,
		"x,y\n1.5,2\n\n3,4":                             nil,
		"# made by hand\n 1.5   2\n 3     4\n":          nil,
		"1.5,2,a\n3,4,b\n":                              ab,
		"Flowers\nkind;x;y\na;1,5;2\nb;3;4\n":           ab,
		",x,y,Class\n0,1.5,2,7\n1,3,4,8\n":              {"7", "8"},
		"Id\tx\ty\tSpecies\n1\t1.5\t2\ta\n2\t3\t4\tb\n": ab,
	} {
		got, err := parsePatterns(text)
		if want := (&Patterns{[][]float64{{1.5, 2}, {3, 4}}, classes}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMistakesInPatternsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "line 1: no row has two or more numbers",
		"x,y\n1,2\n3,-4\n":    `line 3: y is "-4"`,
		"1,2\n3,NaN\n":        `line 2: column 2 is "NaN"`,
		"1,2\n3\n":            "line 2: column 2 is empty",
		"1,2\n3,4,5\n":        "line 2: 3 cells",
		"1,oops,3\n4,5,6\n":   `line 2: column 2 is the number 5 here, but "oops"`,
		"id,x,class\n1,2,a\n": "line 2: fewer than two columns",
	} {
		if _, err := parsePatterns(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	fuzz(f, "x,y,class\n1,2,a\n3,4,b\n", parsePatterns, func(p *Patterns) bool {
		return len(p.Rows[0]) >= 2 && len(p.Rows[0]) == len(p.Rows[len(p.Rows)-1]) && (p.Classes == nil || len(p.Classes) == len(p.Rows))
	})
}
