package job

import (
	"strconv"
	"strings"
)

// ShellPath is the shell that runs a Spec's shell line.
const ShellPath = "/bin/sh"

// Template gives the command of any of a job's tasks without expanding the
// others. It is safe for concurrent use.
type Template struct {
	axes  []Axis
	shell bool
	args  []pattern // with shell, just one: the line
}

// A pattern is text with holes: text[0], holes[0], text[1], and so on.
type pattern struct {
	text  []string // one more than holes
	holes []hole
}

type hole struct {
	placeholder
	quoting quoting // in a shell line only
}

func literal(s string) pattern { return pattern{text: []string{s}} }

func parseArgument(arg string) pattern {
	var p pattern
	start := 0
	for at := 0; at < len(arg); at++ {
		if found, ok := placeholderAt(arg, at); ok {
			p.text = append(p.text, arg[start:at])
			p.holes = append(p.holes, hole{placeholder: found})
			start = at + len(found.text)
		}
	}
	p.text = append(p.text, arg[start:])
	return p
}

// NewTemplate prepares a valid Spec, which must not change afterwards.
func NewTemplate(s *Spec) *Template {
	t := &Template{axes: s.Axes, shell: s.Shell}
	args, parse := s.Args, parseArgument
	if s.Shell {
		args, parse = []string{strings.Join(s.Args, " ")}, parseShellLine
	}
	if len(s.Axes) == 0 {
		parse = literal
	}
	holes := 0
	for _, arg := range args {
		p := parse(arg)
		t.args = append(t.args, p)
		holes += len(p.holes)
	}
	if holes == 0 {
		t.appendListed()
	}
	return t
}

// appendListed ends the command with the task's listed values. An array's
// numbers are left out: such a program reads GROVE_INDEX.
func (t *Template) appendListed() {
	for k, axis := range t.axes {
		if axis.List == nil {
			continue
		}
		h := hole{placeholder: placeholder{axis: k + 1}}
		if !t.shell {
			t.args = append(t.args, pattern{text: []string{"", ""}, holes: []hole{h}})
			continue
		}
		line := &t.args[0]
		end := &line.text[len(line.text)-1]
		*end = strings.TrimRight(*end, "\n") + " "
		line.text, line.holes = append(line.text, ""), append(line.holes, h)
	}
}

// Values returns task i's value on each axis.
func (t *Template) Values(i Index) []string {
	values := make([]string, len(t.axes))
	rest := int(i) - 1
	for k := len(t.axes) - 1; k >= 0; k-- {
		axis := t.axes[k]
		at := rest % axis.Len()
		rest /= axis.Len()
		if axis.List != nil {
			values[k] = axis.List[at]
		} else {
			values[k] = strconv.FormatInt(axis.First+int64(at)*axis.Step, 10)
		}
	}
	return values
}

// Argv returns task i's command. Its first word is as the submitter typed it;
// Spec.Program, if set, is the file to run. A shell line gives ShellPath -c LINE.
//
// In a job with several axes, {} alone is one argument for each axis, and within
// an argument it is the values with spaces between them.
func (t *Template) Argv(i Index) []string {
	values := t.Values(i)
	if t.shell {
		return []string{ShellPath, "-c", t.args[0].shellLine(i, values)}
	}
	argv := make([]string, 0, len(t.args))
	for _, p := range t.args {
		if len(p.holes) == 1 && p.text[0] == "" && p.text[1] == "" {
			argv = append(argv, p.holes[0].expand(i, values)...)
			continue
		}
		var arg strings.Builder
		for k, h := range p.holes {
			arg.WriteString(p.text[k])
			arg.WriteString(strings.Join(h.expand(i, values), " "))
		}
		argv = append(argv, arg.String()+p.text[len(p.holes)])
	}
	return argv
}
