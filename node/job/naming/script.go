package naming

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
)

// A language is one whose scripts read their neighbours when they run.
type language struct {
	extensions   []string // in lower case
	interpreters []string // without a version
	// marker is the file that makes a folder beside a script a package of its sources.
	marker string
}

var (
	python = &language{[]string{".py"}, []string{"python", "pypy", "ipython", "pytest", "uv", "torchrun"}, "__init__.py"}
	shell  = &language{[]string{".sh", ".bash", ".zsh"}, []string{"sh", "bash", "dash", "ksh", "zsh"}, ""}

	languages = []*language{
		python, shell,
		{[]string{".r"}, []string{"Rscript", "R"}, ""},
		{[]string{".jl"}, []string{"julia"}, ""},
		{[]string{".m"}, []string{"octave", "octave-cli", "matlab"}, ""},
		{[]string{".pl", ".pm"}, []string{"perl"}, ""},
		{[]string{".rb"}, []string{"ruby"}, ""},
		{[]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}, []string{"node", "nodejs", "deno", "bun", "tsx"}, ""},
		{[]string{".lua"}, []string{"lua", "luajit"}, ""},
		{[]string{".php"}, []string{"php"}, ""},
		{[]string{".tcl"}, []string{"tclsh"}, ""},
	}
)

func languageOfFile(name string) *language {
	extension := strings.ToLower(path.Ext(name))
	for _, l := range languages {
		if slices.Contains(l.extensions, extension) {
			return l
		}
	}
	return nil
}

func languageOfProgram(program string) *language {
	name := strings.TrimRight(path.Base(program), "0123456789.")
	for _, l := range languages {
		if slices.Contains(l.interpreters, name) {
			return l
		}
	}
	return nil
}

// IsShell reports whether a program is a shell.
func IsShell(program string) bool { return languageOfProgram(program) == shell }

// maxPackageDepth ends a descent that links would make endless.
const maxPackageDepth = 16

// sources calls visit for a language's files in a folder, and in the packages there.
func (l *language) sources(t Tree, folder string, visit func(path string)) {
	s := sourceSearch{l, t, visit, map[string]bool{}, nil}
	s.walk(folder, 0, false)
	// A folder without a marker is a package only if it is imported: it may as well be data, or another project.
	for k := 0; k < len(s.unmarked); k++ {
		if p := s.unmarked[k]; s.imported[path.Base(p)] {
			s.unmarked, k = slices.Delete(s.unmarked, k, k+1), -1
			s.walk(p, 1, true)
		}
	}
}

type sourceSearch struct {
	*language
	tree     Tree
	visit    func(path string)
	imported map[string]bool // the names in the import statements so far
	unmarked []string
}

// importPattern matches the modules in Python's import statements.
var importPattern = lazy.Regexp(`(?m)^[ \t]*(?:from[ \t]+([\pL\d_.]+)[ \t]+)?import[ \t]+([\pL\d_., \t]*)`)

func (s *sourceSearch) walk(folder string, depth int, inPackage bool) {
	for _, name := range s.tree.List(folder) {
		if Hidden(name) {
			continue
		}
		switch p := join(folder, name); s.tree.Kind(p) {
		case File:
			if languageOfFile(name) == s.language {
				s.visit(p)
				s.read(p)
			}
		case Folder:
			switch {
			case s.marker == "" || depth >= maxPackageDepth:
			case inPackage || s.tree.Kind(join(p, s.marker)) == File:
				s.walk(p, depth+1, true)
			default:
				s.unmarked = append(s.unmarked, p)
			}
		}
	}
}

func (s *sourceSearch) read(file string) {
	if s.marker == "" {
		return
	}
	for _, m := range importPattern().FindAllStringSubmatch(s.tree.Head(file), -1) {
		for module := range strings.SplitSeq(cmp.Or(strings.Trim(m[1], "."), m[2]), ",") {
			top, _, _ := strings.Cut(strings.TrimSpace(module), " ")
			top, _, _ = strings.Cut(top, ".")
			s.imported[top] = true
		}
	}
}
