package naming

import (
	"path"
	"slices"
	"strings"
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
func (l *language) sources(t Tree, folder string, depth int, visit func(path string)) {
	for _, name := range t.List(folder) {
		if Hidden(name) {
			continue
		}
		switch p := join(folder, name); t.Kind(p) {
		case File:
			if languageOfFile(name) == l {
				visit(p)
			}
		case Folder:
			if l.marker != "" && depth < maxPackageDepth && t.Kind(join(p, l.marker)) == File {
				l.sources(t, p, depth+1, visit)
			}
		}
	}
}
