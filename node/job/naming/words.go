package naming

import (
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// Words returns the words of a job's command that are the same in every task, with
// those of the line that it gives to a shell's -c.
func Words(spec *job.Spec) (fixed []string) {
	words, _ := commandWords(spec, job.NewTemplate(spec))
	for _, w := range words {
		if !w.Varies() {
			fixed = w.Fill(fixed, 1)
		}
	}
	return fixed
}

// ValuesRun reports whether a job's values may choose its program.
func ValuesRun(spec *job.Spec) bool {
	t := job.NewTemplate(spec)
	_, lines := commandWords(spec, t)
	return lines || t.Pattern(strings.Fields(spec.Args[0])[0]).Varies()
}

// commandWords also reports whether the values are whole lines for a shell.
func commandWords(spec *job.Spec, t *job.Template) (words []job.Pattern, lines bool) {
	words = t.Words()
	for k := 2; k <= len(spec.Args) && !spec.Shell; k++ {
		if flag := spec.Args[k-1]; !IsShell(spec.Args[k-2]) || !strings.HasPrefix(flag, "-") || !strings.HasSuffix(flag, "c") {
			continue
		}
		if k == len(spec.Args) || spec.Args[k] == "{}" {
			return words, true
		}
		words = append(words, job.NewTemplate(&job.Spec{Shell: true, Args: spec.Args[k : k+1], Axes: spec.Axes, Ranks: spec.Ranks}).Words()...)
	}
	return words, false
}

// command finds what the command and the values name.
func (f *finder) command(t *job.Template) {
	fixed := Words(f.spec)
	for k, word := range fixed {
		if l := languageOfProgram(word); l != nil {
			f.runs = append(f.runs, l)
		}
		if word == "-m" && k+1 < len(fixed) && slices.Contains(f.runs, python) {
			f.module(fixed[k+1])
		}
	}
	words, lines := commandWords(f.spec, t)
	if ValuesRun(f.spec) {
		f.runs = languages
	}
	for _, w := range words {
		for _, pieces := range w.Pieces() {
			f.word(pieces, w.Wild(), lines && w.Varies())
			if rest, ok := afterEquals(pieces); ok {
				f.word(rest, w.Wild(), false)
			}
		}
	}
}

// afterEquals returns the PATH of a word like --flag=PATH.
func afterEquals(pieces []job.Piece) ([]job.Piece, bool) {
	for k, p := range pieces {
		if _, rest, ok := strings.Cut(p.Text, "="); ok {
			return append([]job.Piece{{Text: rest}}, pieces[k+1:]...), true
		}
	}
	return nil, false
}

// word finds what one word names. If line is set, it is a whole shell line.
func (f *finder) word(pieces []job.Piece, wild, line bool) {
	if len(pieces) == 0 {
		return
	}
	// A search may never fill a word in full, so the folder that it starts with is for every task.
	start, common := pieces[0].Text, ""
	if wild {
		start, _ = stem(start)
	}
	if len(pieces) > 1 {
		common = f.leadTo(start, everyTask)
	}
	s := search{tree: f.tree, pieces: pieces, wild: wild, visit: func(word string, whole bool, c choice) {
		switch {
		case !whole:
			f.path(word[:strings.LastIndexByte(word, '/')+1]+"*", common, c)
		case line:
			for _, w := range job.NewTemplate(&job.Spec{Shell: true, Args: []string{word}}).Words() {
				f.filled(w.Fill(nil, 1)[0], w.Wild(), common, c)
			}
		default:
			f.filled(word, wild, common, c)
		}
	}}
	s.from(0, "", everyTask)
}

func (f *finder) filled(word string, wild bool, common string, c choice) {
	if _, rest, ok := strings.Cut(word, "="); ok {
		f.filled(rest, wild, common, c)
	}
	if clean := path.Clean(word); wild && !path.IsAbs(clean) && !outside(clean) {
		expand(f.tree, ".", negations.Replace(clean), func(match string) { f.path(match, common, c) })
	}
	f.path(word, common, c)
}

// path notes what a word names. Every task has the folder common already.
func (f *finder) path(word, common string, c choice) {
	if word == "" {
		return
	}
	switch p := path.Clean(word); {
	case p == ".":
		f.Here = f.Here || len(c.fixed) == 0
	case path.IsAbs(p):
		f.Absolute = append(f.Absolute, p)
	case outside(p):
		if len(f.Outside) < maxOutside {
			f.Outside = append(f.Outside, strings.TrimSuffix(p, "*"))
		}
	default:
		kind := f.tree.Kind(p)
		if kind != Absent {
			f.add(f.name(p, Named), c)
		} else if k := strings.LastIndexByte(p, '/'); k > 0 && p[:k] != common {
			f.leadTo(p, c)
		}
		if kind == File {
			f.script(p, c)
		}
	}
}

// leadTo gives tasks the deepest folder there is on the way to a file, and returns the file's own.
func (f *finder) leadTo(file string, c choice) string {
	folder := path.Dir(file)
	for p := folder; p != "." && !path.IsAbs(p) && !outside(p); p = path.Dir(p) {
		if f.tree.Kind(p) == Folder {
			f.add(f.name(p, Bare), c)
			break
		}
	}
	return folder
}

// script notes a file if it is run. One from the values is mere data, unless the
// command has its interpreter.
func (f *finder) script(file string, c choice) {
	fixed := len(c.fixed) == 0
	if !fixed && len(f.runs) == 0 {
		return
	}
	l := languageOfFile(file)
	if l == nil && fixed {
		l = languageOfProgram(f.tree.Interpreter(file))
	}
	if l != nil && (fixed || slices.Contains(f.runs, l)) {
		f.bring(scriptFolder{path.Dir(file), l}, c)
	}
}

// module notes the script that python -m names.
func (f *finder) module(name string) {
	file := strings.ReplaceAll(name, ".", "/")
	for _, p := range []string{file + ".py", file + "/__main__.py"} {
		if p = path.Clean(p); !path.IsAbs(p) && f.tree.Kind(p) == File {
			f.path(p, "", everyTask)
			f.bring(scriptFolder{".", python}, everyTask)
		}
	}
}

func (f *finder) bring(folder scriptFolder, c choice) {
	if f.spec.Volunteers {
		return
	}
	k, ok := f.beside[folder]
	if !ok {
		k = len(f.scripts)
		f.beside[folder] = k
		f.scripts = append(f.scripts, scripts{scriptFolder: folder})
	}
	f.add(&f.scripts[k].tasks, c)
}
