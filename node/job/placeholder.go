package job

import (
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
)

// A placeholder is {} or one of its relatives, with GNU parallel's meanings.
type placeholder struct {
	text  string // as written
	value int    // which of the task's values, from 1; 0 stands for them all
	edit  string // "" or one of pathEdits; or "#" for the task's index
}

// pathEdits lists each edit before those that it ends with.
var pathEdits = []string{"//", "/.", "/", "."}

var numberedPattern = lazy.Regexp(`^([1-9][0-9]{0,3})?(\.|/|//|/\.)?$`)

// A finder finds the placeholders of one job.
type finder struct {
	off     bool // the job has no values, so all braces are text
	columns columns
	strays  []string // the first words in braces that were not placeholders
}

// maxStrays bounds the time spent on comparing words with columns.
const maxStrays = 256

// at reports whether a placeholder starts at s[at]. The shell's own ${1}, ${#} and
// ${name} are not placeholders.
func (f *finder) at(s string, at int) (placeholder, bool) {
	if f.off || at >= len(s) || s[at] != '{' {
		return placeholder{}, false
	}
	end := at + 1 + strings.IndexAny(s[at+1:], "{}")
	if s[end] != '}' {
		return placeholder{}, false
	}
	p, word := placeholder{text: s[at : end+1]}, s[at+1:end]
	dollar := at > 0 && s[at-1] == '$'
	if word == "#" {
		p.edit = word
		return p, !dollar
	}
	m := numberedPattern().FindStringSubmatch(word)
	if m == nil || m[1] != "" {
		if p.value, p.edit = f.columns.find(word); p.value > 0 {
			return p, !dollar || p.edit != ""
		}
	}
	if m == nil {
		if !dollar && len(f.strays) < maxStrays {
			f.strays = append(f.strays, word)
		}
		return placeholder{}, false
	}
	p.value, _ = strconv.Atoi(m[1]) // the pattern admits only small numbers, and none is 0
	p.edit = m[2]
	return p, !dollar || p.value == 0 || p.edit != ""
}

func (p placeholder) apply(v string) string {
	switch p.edit {
	case ".":
		return withoutExtension(v)
	case "/":
		return baseName(v)
	case "//":
		return dirName(v)
	case "/.":
		return withoutExtension(baseName(v))
	}
	return v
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
