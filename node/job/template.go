package job

import (
	"slices"
	"strconv"
	"strings"
)

// ShellPath is the shell that runs a Spec's shell line.
const ShellPath = "/bin/sh"

// Template gives the command of any of a job's tasks without expanding the
// others. It is safe for concurrent use.
type Template struct {
	finder
	cells      []cell
	shell      bool
	args       []pattern // with shell, just one: the line
	shellWords []Pattern
	appended   bool // the command has no placeholder, so values were added to its end
}

// A cell is the source of one of each task's values: an axis, or a column of one.
type cell struct {
	axis   *Axis
	column int
	stride int // how many consecutive tasks have the same value
}

// width returns how many values the axis gives each task.
func (a *Axis) width() int { return max(len(a.Columns), 1) }

func (c cell) value(i Index) string {
	at := int(i-1) / c.stride % c.axis.Len()
	if c.axis.List == nil {
		return strconv.FormatInt(c.axis.First+int64(at)*c.axis.Step, 10)
	}
	return c.axis.List[at*c.axis.width()+c.column]
}

// NewTemplate prepares a valid Spec, which must not change afterwards.
func NewTemplate(s *Spec) *Template {
	t := &Template{shell: s.Shell}
	stride := s.Total()
	for k := range s.Axes {
		axis := &s.Axes[k]
		stride /= axis.Len()
		for column := range axis.width() {
			t.cells = append(t.cells, cell{axis, column, stride})
			if column < len(axis.Columns) {
				t.columns.add(axis.Columns[column], len(t.cells))
			}
		}
	}
	t.off = len(t.cells) == 0
	if s.Shell {
		line, words := t.parseShellLine(strings.Join(s.Args, " "))
		t.args, t.shellWords = []pattern{line}, words
	} else {
		for _, arg := range s.Args {
			t.args = append(t.args, t.parseArgument(arg))
		}
	}
	if !slices.ContainsFunc(t.args, func(p pattern) bool { return len(p.holes) > 0 }) {
		t.appendListed()
	}
	return t
}

// appendListed ends the command with the task's listed values. An array's
// numbers and a table's cells are left out: such a program reads GROVE_INDEX.
func (t *Template) appendListed() {
	for k, c := range t.cells {
		if c.axis.List == nil || len(c.axis.Columns) > 0 {
			continue
		}
		t.appended = true
		value := wholeValue(k + 1)
		if !t.shell {
			t.args = append(t.args, value)
			continue
		}
		line := &t.args[0]
		end := &line.text[len(line.text)-1]
		*end = strings.TrimRight(*end, "\n") + " "
		line.text, line.holes = append(line.text, ""), append(line.holes, value.holes...)
	}
}

// Values returns task i's value on each axis, or for a table the cells of its row.
// All the ranks of a gang have the same values.
func (t *Template) Values(i Index) []string {
	return t.expand(make([]string, 0, len(t.cells)), placeholder{}, i)
}

// Argv returns task i's command. Its first word is as the submitter typed it;
// Spec.Program, if set, is the file to run. A shell line gives ShellPath -c LINE.
//
// Where a task has several values, {} alone is one argument for each, and within
// an argument it is the values with spaces between them.
func (t *Template) Argv(i Index) []string {
	if t.shell {
		return []string{ShellPath, "-c", t.shellLine(t.args[0], i)}
	}
	argv := make([]string, 0, len(t.args))
	for _, p := range t.args {
		argv = t.fill(argv, p, i, nil)
	}
	return argv
}
