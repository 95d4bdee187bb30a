package job

import (
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
)

// quoting is how the shell reads the place where a placeholder stands.
type quoting uint8

const (
	unquoted     quoting = iota
	singleQuoted         // '...'
	doubleQuoted         // "...", $((...)) or a here-document
	verbatim             // a here-document with a quoted delimiter, where nothing expands
)

// ShellQuote returns s as one literal word of a shell line.
func ShellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// shellLine fills the holes of a line. Values are assigned to variables ahead of
// the line, which only refers to them. The shell never parses what a variable
// holds, so a value cannot become syntax even if the line's quoting was misjudged.
func (t *Template) shellLine(p pattern, i Index) string {
	var assignments, line strings.Builder
	variables := map[string]string{}
	for k, h := range p.holes {
		line.WriteString(p.text[k])
		for n, value := range t.expand(nil, h.placeholder, i) {
			name, ok := variables[value]
			if !ok {
				name = "_grove" + strconv.Itoa(len(variables)+1)
				variables[value] = name
				assignments.WriteString(name + "=" + ShellQuote(value) + "; ")
			}
			line.WriteString(h.quoting.refer(name, n > 0))
		}
	}
	return assignments.String() + line.String() + p.text[len(p.holes)]
}

// refer returns the text that expands to the variable's value and nothing else.
func (q quoting) refer(variable string, spaced bool) string {
	ref := "${" + variable + "}"
	switch q {
	case unquoted:
		ref = `"` + ref + `"`
	case singleQuoted:
		ref = `'"` + ref + `"'`
	}
	if spaced {
		return " " + ref
	}
	return ref
}

// A shellScanner follows a line's nested quotes to find its placeholders and words.
type shellScanner struct {
	finder  *finder
	words   wordList
	line    string
	at      int
	start   int // of the text since the last hole
	found   pattern
	nesting []construct
	pending []hereDocument // their bodies start after the next newline
}

// A construct is an open quote or bracket.
type construct struct {
	closer  string
	quoting quoting
}

type hereDocument struct {
	delimiter string
	quoting   quoting
}

var hereDocumentPattern = lazy.Regexp(`^<<-?[ \t]*(['"\\]?)([\w.-]+)['"]?`)

func (f *finder) parseShellLine(line string) (pattern, []Pattern) {
	s := shellScanner{finder: f, line: line, nesting: []construct{{}}}
	for s.at < len(line) {
		s.step()
	}
	s.found.text = append(s.found.text, line[s.start:])
	s.words.end()
	return s.found, s.words.done
}

var endsCommand = lazy.Regexp(`(^|[^\\])[;&|(]\s*$|\n[ \t]+$`)

// takesArguments is false if a word after the line would run as a command, or be lost in a comment.
func (f *finder) takesArguments(line string) bool {
	line = strings.TrimRight(line, "\n")
	longer, _ := f.parseShellLine(line + " {}")
	return len(longer.holes) > 0 && !endsCommand().MatchString(line)
}

// step consumes at least one byte.
func (s *shellScanner) step() {
	inner, rest := s.nesting[len(s.nesting)-1], s.line[s.at:]
	switch {
	case s.hole(inner.quoting):
	case inner.closer != "" && strings.HasPrefix(rest, inner.closer):
		s.nesting = s.nesting[:len(s.nesting)-1]
		s.pass(inner.closer)
	case inner.quoting == singleQuoted:
		s.keep()
	case rest[0] == '\\':
		if s.at++; len(rest) > 1 && rest[1] != '\n' {
			s.keep()
		} else {
			s.at++
		}
	case s.open("$((", "))", doubleQuoted), s.open("$(", ")", unquoted), s.open("`", "`", unquoted):
	case strings.HasSuffix(inner.closer, ")") && s.open("(", ")", inner.quoting):
	case inner.quoting == doubleQuoted:
		s.keep()
	case s.open(`"`, `"`, doubleQuoted), s.open("'", "'", singleQuoted):
	default:
		s.stepUnquoted(rest)
	}
}

// keep consumes a byte that is part of a word.
func (s *shellScanner) keep() {
	s.words.text = append(s.words.text, s.line[s.at])
	s.at++
}

// pass consumes a quote, which a word goes on through, or a bracket, which ends it.
func (s *shellScanner) pass(sign string) {
	if sign != `"` && sign != "'" {
		s.words.end()
	}
	s.at += len(sign)
}

func (s *shellScanner) stepUnquoted(rest string) {
	blank := strings.IndexByte(" \t\n;&|<>()", rest[0]) >= 0
	if blank {
		s.words.end()
	}
	switch rest[0] {
	case '*', '?', '[':
		s.words.word.wild = true
	case '#':
		if s.at == 0 || strings.IndexByte(" \t\n;&|", s.line[s.at-1]) >= 0 {
			comment, _, _ := strings.Cut(rest, "\n")
			s.at += len(comment)
			return
		}
	case '<':
		if m := hereDocumentPattern().FindStringSubmatch(rest); m != nil && !strings.HasSuffix(s.line[:s.at], "<") {
			doc := hereDocument{delimiter: m[2], quoting: doubleQuoted}
			if m[1] != "" {
				doc.quoting = verbatim
			}
			s.pending = append(s.pending, doc)
			s.at += len(m[0])
			return
		}
	case '\n':
		s.at++
		for _, doc := range s.pending {
			s.body(doc)
		}
		s.pending = nil
		return
	}
	if blank {
		s.at++
	} else {
		s.keep()
	}
}

// body consumes a here-document and the line that ends it.
func (s *shellScanner) body(doc hereDocument) {
	depth := len(s.nesting)
	s.nesting = append(s.nesting, construct{quoting: doc.quoting})
	for s.at < len(s.line) {
		if s.line[s.at-1] == '\n' {
			if row, _, _ := strings.Cut(s.line[s.at:], "\n"); strings.TrimLeft(row, "\t") == doc.delimiter {
				s.at = min(s.at+len(row)+1, len(s.line))
				break
			}
		}
		switch {
		case doc.quoting != verbatim && s.line[s.at] != '\n':
			s.step()
		case !s.hole(doc.quoting):
			s.at++
		}
	}
	s.nesting = s.nesting[:depth]
	s.words.end()
}

func (s *shellScanner) open(opener, closer string, q quoting) bool {
	if !strings.HasPrefix(s.line[s.at:], opener) {
		return false
	}
	s.nesting = append(s.nesting, construct{closer, q})
	s.pass(opener)
	return true
}

// hole consumes a placeholder, if one comes next. A literal $ or \ just before it
// is escaped, or it would act on the reference that takes the placeholder's place.
func (s *shellScanner) hole(q quoting) bool {
	at, escaped := s.at, ""
	if c := s.line[at]; c == '$' && q != singleQuoted || c == '\\' && q == doubleQuoted {
		at, escaped = at+1, `\`+string(c)
	}
	p, ok := s.finder.at(s.line, at)
	if !ok {
		return false
	}
	s.found.text = append(s.found.text, s.line[s.start:s.at]+escaped)
	s.found.holes = append(s.found.holes, hole{p, q})
	s.words.text = append(s.words.text, s.line[s.at:at]...)
	s.words.hole(p)
	s.at = at + len(p.text)
	s.start = s.at
	return true
}
