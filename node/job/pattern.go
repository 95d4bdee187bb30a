package job

import (
	"strconv"
	"strings"
)

// A pattern is text with holes: text[0], holes[0], text[1], and so on.
type pattern struct {
	text  []string // one more than holes
	holes []hole
}

type hole struct {
	placeholder
	quoting quoting // in a shell line only
}

// wholeValue returns the pattern that is one of a task's values, from 1.
func wholeValue(value int) pattern {
	return pattern{text: []string{"", ""}, holes: []hole{{value: value}}}
}

// bare reports whether p is one hole and nothing else.
func (p pattern) bare() bool { return len(p.holes) == 1 && p.text[0] == "" && p.text[1] == "" }

func (f *finder) parseArgument(arg string) pattern {
	var p pattern
	start := 0
	for at := 0; at < len(arg); at++ {
		if found, ok := f.at(arg, at); ok {
			p.text = append(p.text, arg[start:at])
			p.holes = append(p.holes, hole{placeholder: found})
			start = at + len(found.text)
		}
	}
	p.text = append(p.text, arg[start:])
	return p
}

// Pattern is a word that may differ from task to task. Its methods append to dst, so
// that one slice can serve a million tasks. It is safe for concurrent use.
type Pattern struct {
	pattern
	template *Template
	wild     bool
}

// Pattern parses text as an argument of the job's command: it is for -i and -o.
func (t *Template) Pattern(text string) Pattern {
	return Pattern{pattern: (&finder{off: t.off, columns: t.columns}).parseArgument(text), template: t}
}

// Words returns all that may name a task's files: the command's arguments or the shell
// line's words without their quotes, the program among them, and then each value.
func (t *Template) Words() []Pattern {
	words := t.shellWords
	if !t.shell {
		for _, arg := range t.args {
			words = append(words, Pattern{pattern: arg})
		}
	}
	var all []Pattern
	for _, w := range words {
		if !w.bare() || w.holes[0].edit != "" {
			w.template = t
			all = append(all, w)
		}
	}
	for k := range t.cells {
		all = append(all, Pattern{pattern: wholeValue(k + 1), template: t})
	}
	return all
}

// Varies reports whether p holds a placeholder. If not, it is the same for every task.
func (p Pattern) Varies() bool { return len(p.holes) > 0 }

// Wild reports whether p is a word that the shell expands as a glob.
func (p Pattern) Wild() bool { return p.wild }

// Fill appends what p is in task i: one word, but one for each value if p is just {}.
func (p Pattern) Fill(dst []string, i Index) []string {
	return p.template.fill(dst, p.pattern, i, nil)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// Globs is like Fill, but the values are escaped, so that path.Match takes them literally.
func (p Pattern) Globs(dst []string, i Index) []string {
	return p.template.fill(dst, p.pattern, i, globEscaper)
}

func (t *Template) fill(dst []string, p pattern, i Index, escaper *strings.Replacer) []string {
	if len(p.holes) == 0 {
		return append(dst, p.text[0])
	}
	first := len(dst)
	var word strings.Builder
	for k, h := range p.holes {
		dst = t.expand(dst[:first], h.placeholder, i)
		for n := first; escaper != nil && n < len(dst); n++ {
			dst[n] = escaper.Replace(dst[n])
		}
		if p.bare() {
			return dst
		}
		word.WriteString(p.text[k])
		word.WriteString(strings.Join(dst[first:], " "))
	}
	word.WriteString(p.text[len(p.holes)])
	return append(dst[:first], word.String())
}

// expand appends what p stands for in task i.
func (t *Template) expand(dst []string, p placeholder, i Index) []string {
	if p.edit == "#" {
		return append(dst, strconv.FormatUint(uint64(i), 10))
	}
	for _, c := range t.cellsOf(p) {
		dst = append(dst, p.apply(c.value(i)))
	}
	return dst
}

func (t *Template) cellsOf(p placeholder) []cell {
	if p.value > 0 {
		return t.cells[p.value-1 : p.value]
	}
	return t.cells
}

// A wordList gathers the words of a shell line.
type wordList struct {
	done []Pattern
	word Pattern // the one being read, up to its last hole
	text []byte  // and since
}

func (w *wordList) hole(p placeholder) {
	w.word.text = append(w.word.text, string(w.text))
	w.word.holes, w.text = append(w.word.holes, hole{placeholder: p}), w.text[:0]
}

func (w *wordList) end() {
	if len(w.text)+len(w.word.holes) > 0 {
		w.word.text = append(w.word.text, string(w.text))
		w.done = append(w.done, w.word)
	}
	w.word, w.text = Pattern{}, w.text[:0]
}
