package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/grovegrid/grove/balancer/lazy"
)

// columns finds the columns of a job's tables by name.
type columns struct {
	list []column
	// These give a column's place among a task's values, or 0 if several have the name.
	exact, folded map[string]int
}

type column struct {
	name  string
	value int
}

func (c *columns) add(name string, value int) {
	if name == "" {
		return
	}
	if c.list == nil {
		c.exact, c.folded = map[string]int{}, map[string]int{}
	}
	c.list = append(c.list, column{name, value})
	claim := func(places map[string]int, key string) {
		if _, taken := places[key]; taken || key == "" {
			places[key] = 0
		} else {
			places[key] = value
		}
	}
	claim(c.exact, name)
	claim(c.folded, fold(name))
}

// fold makes "Learning Rate" and "learning_rate" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsSpace(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, name)
}

// find returns the value and the edit that a word in braces stands for, or 0.
func (c *columns) find(word string) (value int, edit string) {
	if c.list == nil {
		return 0, ""
	}
	named := func(name string) int { return cmp.Or(c.exact[name], c.folded[fold(name)]) }
	if value := named(word); value > 0 {
		return value, ""
	}
	for _, edit := range pathEdits {
		if name, ok := strings.CutSuffix(word, edit); ok && named(name) > 0 {
			return named(name), edit
		}
	}
	return 0, ""
}

// namePattern tells what may be meant as a name from a program's own code.
var namePattern = lazy.Regexp(`^[\pN _-]*\pL[^$;,:"'=|\\\n]*$`)

// checkStray refuses a word in braces that found no column, but was surely meant to.
func (c *columns) checkStray(word string) error {
	if len(word) > 2*MaxColumnBytes {
		return nil
	}
	var same []string
	for _, col := range c.list {
		if fold(col.name) == fold(word) || fold(col.name) == fold(strings.TrimRight(word, "./")) {
			same = append(same, fmt.Sprintf("{%d}", col.value))
		}
	}
	if len(same) > 1 {
		return fmt.Errorf("{%s} could be any of %d columns: rename them, or write one of %.80s", word, len(same), strings.Join(same, " "))
	}
	if !namePattern().MatchString(word) {
		return nil
	}
	typed := letters(word)
	for _, col := range c.list {
		withoutUnit, _, _ := strings.Cut(col.name, "(")
		if nearly(typed, letters(col.name)) || slices.Equal(typed, letters(withoutUnit)) {
			return fmt.Errorf("{%s} is not a column of the table: did you mean {%s}? Or %s", word, col.name, ownBraces)
		}
	}
	return nil
}

// checkUnusedTable refuses a name in braces where nothing else takes a value from a
// table: the name is wrong, or the table's header was not where it seemed to be.
func (t *Template) checkUnusedTable(patterns []pattern) error {
	if t.columns.list == nil {
		return nil
	}
	k := slices.IndexFunc(t.strays, namePattern().MatchString)
	if k < 0 {
		return nil
	}
	for _, p := range patterns {
		for _, h := range p.holes {
			if h.edit != "#" && (h.value == 0 || h.value > len(t.cells) || len(t.cells[h.value-1].axis.Columns) > 0) {
				return nil
			}
		}
	}
	names := make([]string, len(t.columns.list))
	for n, col := range t.columns.list {
		names[n] = "{" + col.name + "}"
	}
	return fmt.Errorf("{%.80s} is not a column of the table, whose columns are %.200q; %s", t.strays[k], strings.Join(names, " "), ownBraces)
}

// UnknownColumn returns the first word in braces that stays as it is, though the job has a
// table and the word could be a column's name. It returns "" if there is none.
func (t *Template) UnknownColumn() string {
	if t.columns.list == nil {
		return ""
	}
	if k := slices.IndexFunc(t.strays, identifierPattern().MatchString); k >= 0 {
		return t.strays[k]
	}
	return ""
}

var identifierPattern = lazy.Regexp(`^\pL[\pL\pN_-]*$`)

func letters(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// nearly reports whether at most one slip of the hand turns a into b. Of names as
// short as {i} and {n}, any would be near any other, so they may only be transposed.
func nearly(a, b []rune) bool {
	short := max(len(a), len(b)) < 3
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	transposed := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return transposed || len(a)+len(b) == 0 || !short && len(a) <= 1 && len(b) <= 1
}
