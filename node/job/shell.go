package job

import (
	"regexp"
	"strconv"
	"strings"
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
func (p pattern) shellLine(i Index, values []string) string {
	var assignments, line strings.Builder
	variables := map[string]string{}
	for k, h := range p.holes {
		line.WriteString(p.text[k])
		for n, value := range h.expand(i, values) {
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

// A shellScanner follows a line's nested quotes to find its placeholders.
type shellScanner struct {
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

var hereDocumentPattern = regexp.MustCompile(`^<<-?[ \t]*(['"\\]?)([\w.-]+)['"]?`)

func parseShellLine(line string) pattern {
	s := shellScanner{line: line, nesting: []construct{{}}}
	for s.at < len(line) {
		s.step()
	}
	s.found.text = append(s.found.text, line[s.start:])
	return s.found
}

// step consumes at least one byte.
func (s *shellScanner) step() {
	inner, rest := s.nesting[len(s.nesting)-1], s.line[s.at:]
	switch {
	case s.hole(inner.quoting):
	case inner.closer != "" && strings.HasPrefix(rest, inner.closer):
		s.nesting = s.nesting[:len(s.nesting)-1]
		s.at += len(inner.closer)
	case inner.quoting == singleQuoted:
		s.at++
	case rest[0] == '\\':
		s.at += 2
	case s.open("$((", "))", doubleQuoted), s.open("$(", ")", unquoted), s.open("`", "`", unquoted):
	case strings.HasSuffix(inner.closer, ")") && s.open("(", ")", inner.quoting):
	case inner.quoting == doubleQuoted:
		s.at++
	case s.open(`"`, `"`, doubleQuoted), s.open("'", "'", singleQuoted):
	default:
		s.stepUnquoted(rest)
	}
}

func (s *shellScanner) stepUnquoted(rest string) {
	switch rest[0] {
	case '#':
		if s.at == 0 || strings.IndexByte(" \t\n;&|", s.line[s.at-1]) >= 0 {
			comment, _, _ := strings.Cut(rest, "\n")
			s.at += len(comment)
			return
		}
	case '<':
		if m := hereDocumentPattern.FindStringSubmatch(rest); m != nil && !strings.HasSuffix(s.line[:s.at], "<") {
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
	s.at++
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
}

func (s *shellScanner) open(opener, closer string, q quoting) bool {
	if !strings.HasPrefix(s.line[s.at:], opener) {
		return false
	}
	s.nesting = append(s.nesting, construct{closer, q})
	s.at += len(opener)
	return true
}

// hole consumes a placeholder, if one comes next. A literal $ or \ just before it
// is escaped, or it would act on the reference that takes the placeholder's place.
func (s *shellScanner) hole(q quoting) bool {
	at, escaped := s.at, ""
	if c := s.line[at]; c == '$' && q != singleQuoted || c == '\\' && q == doubleQuoted {
		at, escaped = at+1, `\`+string(c)
	}
	p, ok := placeholderAt(s.line, at)
	if !ok {
		return false
	}
	s.found.text = append(s.found.text, s.line[s.start:s.at]+escaped)
	s.found.holes = append(s.found.holes, hole{p, q})
	s.at = at + len(p.text)
	s.start = s.at
	return true
}
