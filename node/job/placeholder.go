package job

import (
	"regexp"
	"strconv"
	"strings"
)

// A placeholder is {} or one of its relatives, with GNU parallel's meanings.
type placeholder struct {
	text string // as written
	axis int    // from 1; 0 stands for every axis
	edit string // "", ".", "/", "//" or "/."; or "#" for the task's index
}

var placeholderPattern = regexp.MustCompile(`^\{(?:#|([1-9][0-9]{0,3})?(\.|/|//|/\.)?)\}`)

// placeholderAt reports whether a placeholder starts at s[at]. The shell's own
// ${1} and ${#} are not placeholders.
func placeholderAt(s string, at int) (placeholder, bool) {
	if at >= len(s) || s[at] != '{' {
		return placeholder{}, false
	}
	m := placeholderPattern.FindStringSubmatch(s[at:])
	if m == nil {
		return placeholder{}, false
	}
	p := placeholder{text: m[0], edit: m[2]}
	if m[1] != "" {
		p.axis, _ = strconv.Atoi(m[1]) // the pattern admits only small numbers
	}
	if p.text == "{#}" {
		p.edit = "#"
	}
	shellParameter := at > 0 && s[at-1] == '$' && (p.edit == "#" || p.axis > 0 && p.edit == "")
	return p, !shellParameter
}

// HasPlaceholder reports whether a job with values would replace part of arg.
func HasPlaceholder(arg string) bool {
	return len(parseArgument(arg).holes) > 0
}

// expand returns what p stands for in task i, which has these values.
func (p placeholder) expand(i Index, values []string) []string {
	if p.edit == "#" {
		return []string{strconv.FormatUint(uint64(i), 10)}
	}
	if p.axis > 0 {
		values = values[p.axis-1 : p.axis]
	}
	edited := make([]string, len(values))
	for k, v := range values {
		switch p.edit {
		case ".":
			v = withoutExtension(v)
		case "/":
			v = baseName(v)
		case "//":
			v = dirName(v)
		case "/.":
			v = withoutExtension(baseName(v))
		}
		edited[k] = v
	}
	return edited
}

// Package path is of no use below: it cleans paths, and a value may be a URL.

func withoutExtension(v string) string {
	if k := strings.LastIndexAny(v, "./"); k >= 0 && v[k] == '.' {
		return v[:k]
	}
	return v
}

func baseName(v string) string { return v[strings.LastIndexByte(v, '/')+1:] }

func dirName(v string) string {
	dir := strings.TrimRight(v, "/")
	dir = strings.TrimRight(strings.TrimSuffix(dir, baseName(dir)), "/")
	switch {
	case dir != "":
		return dir
	case strings.HasPrefix(v, "/"):
		return "/"
	}
	return "."
}
